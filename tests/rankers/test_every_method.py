"""What every method must do alike."""

import random

import numpy as np
import pytest
from method_reference import labels_of, random_counts, texts_of

import classmark
from classmark import Document
from classmark.settings.methods import METHODS

ON_TEXT = [(method, "text") for method in METHODS if method != "categorical"]
pytestmark = pytest.mark.parametrize(("method", "kind"), ON_TEXT + [(m, "table") for m in METHODS])


def documents(kind, seed, multilabel=True):
    counts, members = random_counts(seed, documents=60, multilabel=multilabel)
    counts[:, :3] += 4 * members
    labels = list(map(tuple, labels_of(members)))
    if kind == "text":
        return list(map(Document, texts_of(counts), labels))
    rows = [{"a": 1.0 * a, "b": 1.0 * b, "c": f"v{c}"} for a, b, c in counts[:, :3].tolist()]
    return [Document(labels=own, attributes=row) for row, own in zip(rows, labels, strict=True)]


def answers(model, queries, **options):
    both = model.predict(queries, **options) + model.predict(queries, limit=3, **options)
    return [[(s.label, s.score) for s in prediction] for prediction in both]


@pytest.mark.parametrize("multilabel", [False, True])
def test_results_depend_on_nothing_but_the_documents(method, kind, multilabel, tmp_path):
    corpus, queries = documents(kind, 0, multilabel), documents(kind, 1)
    model = classmark.train(corpus, method, threads=1)
    expected = answers(model, queries, threads=1)
    assert all(0 <= score <= 1 for row in expected for _, score in row)
    best = [row[0][0] for row in expected[len(queries) :]]
    assert np.mean([label in q.labels for label, q in zip(best, queries, strict=True)]) > 0.7

    assert answers(model, queries, threads=3) == expected
    assert [answers(model, [query])[1] for query in queries[:8]] == expected[len(queries) :][:8]
    model.save(tmp_path / "model")
    assert answers(classmark.load(tmp_path / "model"), queries) == expected

    shuffled = classmark.train(random.Random(0).sample(corpus, len(corpus)), method, threads=3)
    for mine, theirs in zip(answers(shuffled, queries), expected, strict=True):
        assert dict(mine) == pytest.approx(dict(theirs), abs=1e-5)


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("labels", [("only",), ("one", "two")])
def test_one_document_or_one_set_of_labels(method, kind, count, labels):
    corpus = [Document(d.text, labels, attributes=d.attributes) for d in documents(kind, 0)[:count]]
    (prediction,) = classmark.train(corpus, method).predict(corpus[:1])
    assert [s.label for s in prediction] == list(labels)


def test_an_empty_document_gets_a_reason_and_keeps_its_place(method, kind):
    corpus = documents(kind, 0)
    unknown = Document("zzz")
    if kind == "table":
        unknown = Document(attributes={"a": None, "b": None, "c": "zzz"})
    found = classmark.train(corpus, method).predict([Document(), corpus[0], unknown], limit=1)
    assert [len(prediction) for prediction in found] == [0, 1, 0]
    assert found[0].reason
    assert found[2].reason


def test_a_huge_document_has_finite_scores(method, kind):
    huge = Document("w0 w1 w5 w7 " * 25_000)
    if kind == "table":
        huge = Document(attributes={"a": 1e15, "b": 0.0, "c": "v0"})
    (prediction,) = classmark.train(documents(kind, 0), method).predict([huge], limit=3)
    assert all(0 <= s.score <= 1 for s in prediction)
    assert prediction


def test_a_label_on_one_document_and_later_labels(method, kind):
    first, second, *corpus = documents(kind, 0)
    corpus.append(Document(first.text, ("rare",), attributes=first.attributes))
    model = classmark.train(corpus, method)
    cells = {**second.attributes, "a": 9.0, "b": 9.0, "c": "new"} if kind == "table" else {}
    late = Document("" if cells else "novel words here", ("late",), attributes=cells)
    model.add([late])
    if method == "linear":
        model.refit()
    assert "late" in [s.label for s in model.predict([late], limit=5)[0]]
    assert model.predict([second])[0]


def test_a_label_has_a_profile(method, kind):
    profile = classmark.train(documents(kind, 0, False), method).profile("c0")
    assert profile["prior"] == pytest.approx(1 / 3)
    top = [term["term"] for term in profile["terms"][:3]]
    assert "w0" in top if kind == "text" else any(term.startswith("a") for term in top)
