"""Random sequences of updates, against a dict of documents and a model built afresh from it."""

import itertools
from functools import partial
from random import Random

import pytest
from updating import assert_same_scores, random_row, random_text, scores

import classmark
from classmark.index import intake, updates
from classmark.model.update import Change

EXACT = [
    {"method": "knn", "k": 5},
    {"method": "knn", "k": 5, "tf": "bm25", "pairs": True},
    {"method": "knn", "k": "all", "similarity": "euclidean", "vote": "gaussian"},
    {"method": "nb"},
    {"method": "nb", "alpha": 0},
    {"method": "bernoulli"},
    {"method": "complement"},
    {"method": "rocchio"},
    {"method": "rocchio", "clip": False, "norm": "pivoted"},
]


@pytest.fixture(autouse=True)
def _small_segments(monkeypatch):
    monkeypatch.setattr(intake, "SEGMENT_DOCUMENTS", 16)
    monkeypatch.setattr(updates, "SEGMENT_DOCUMENTS", 16)
    monkeypatch.setattr(updates, "_ALWAYS_MERGED", 2)
    monkeypatch.setattr(updates, "_MERGE_RATIO", 2)


def walk(random, make, settings, folder, steps=18):
    """Yields the model and the documents that it should hold, every few steps."""
    ids = map(str, itertools.count())
    held = {identifier: make(identifier) for identifier in itertools.islice(ids, 30)}
    model = classmark.train(list(held.values()), output=folder, **settings)
    for step in range(1, steps + 1):
        known = random.sample(sorted(held), min(len(held) - 1, random.choice([0, 1, 1, 9])))
        if random.random() < 0.4:
            assert model.remove(known) == Change(removed=len(known))
            held = {identifier: held[identifier] for identifier in held if identifier not in known}
        else:
            new = list(itertools.islice(ids, random.choice([1, 1, 2, 20])))
            batch = {identifier: make(identifier) for identifier in new + known}
            assert model.add(list(batch.values()), replace=True) == Change(len(new), len(known))
            held |= batch
        if random.random() < 0.25:
            model.save()
            model = classmark.load(folder) if random.random() < 0.7 else model
        if step % 3 == 0:
            stored = {
                d.id: (d.title, d.text, set(d.labels), d.attributes) for d in model.documents()
            }
            assert stored == {
                d.id: (d.title, d.text, set(d.labels), d.attributes) for d in held.values()
            }
            yield model, list(held.values())


@pytest.mark.parametrize("most_labels", [1, 3])
@pytest.mark.parametrize("settings", EXACT, ids=str)
def test_an_updated_model_equals_a_rebuilt_one(settings, most_labels, tmp_path):
    random = Random(f"{settings}{most_labels}")
    make = partial(random_text, random, most_labels=most_labels)
    for model, held in walk(random, make, settings, tmp_path / "m"):
        rebuilt = classmark.train(held, **settings)
        assert_same_scores(model, rebuilt, [*map(make, [None] * 12), *held[:5]])
        for fact in ("documents", "labels", "terms", "multilabel"):
            assert model.info()[fact] == rebuilt.info()[fact]
    model.refit()
    assert_same_scores(model, rebuilt, held, limit=None)


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "knn", "scale": "none"},
        {"method": "rocchio", "scale": "none"},
        {"method": "nb"},
        {"method": "categorical"},
    ],
    ids=str,
)
def test_an_updated_table_model_equals_a_rebuilt_one(settings, tmp_path):
    random = Random(str(settings))
    make = partial(random_row, random, numeric=settings["method"] != "categorical")
    for model, held in walk(random, make, settings, tmp_path / "m"):
        assert_same_scores(model, classmark.train(held, **settings), list(map(make, [None] * 12)))


@pytest.mark.parametrize("most_labels", [1, 3])
@pytest.mark.parametrize("method", ["gis", "linear", "auto"])
def test_a_trained_method_gives_only_living_labels_and_refits_to_a_rebuild(
    method, most_labels, tmp_path
):
    random = Random(f"{method}{most_labels}")
    make = partial(random_text, random, most_labels=most_labels)
    for model, held in walk(random, make, {"method": method}, tmp_path / "m"):
        rows = scores(model, held, limit=1000)
        assert any(rows)
        assert set().union(*rows) <= {label for document in held for label in document.labels}
        assert all(0 <= score <= 1 for row in rows for score in row.values())
    model.refit()
    rebuilt = classmark.train(held, method)
    assert model.settings == rebuilt.settings
    best = [[row[0].label for row in each.predict(held, 1)] for each in (model, rebuilt)]
    assert sum(ours == theirs for ours, theirs in zip(*best, strict=True)) >= 0.9 * len(held)


def test_search_after_updates_equals_a_rebuild(tmp_path):
    random, settings = Random(0), {"method": "knn", "search_only": True}
    for model, held in walk(random, partial(random_text, random), settings, tmp_path / "m"):
        found = model.search("w1 w2 L0x1 t3").ids
        assert found
        assert found == classmark.train(held, **settings).search("w1 w2 L0x1 t3").ids


def test_single_additions_leave_few_segments(monkeypatch):
    monkeypatch.setattr(updates, "SEGMENT_DOCUMENTS", 64)
    random = Random(0)
    model = classmark.train([random_text(random, "first")], "knn")
    for number in range(300):
        model.add([random_text(random, str(number))])
        sizes = list(map(len, model.index.segments))
        assert max(sizes) <= 64
        assert len(sizes) <= number // 32 + 5
