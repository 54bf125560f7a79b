from dataclasses import replace
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from updating import EXAMPLES, TEXT_METHODS, all_bytes, assert_same_scores, examples, random_row

import classmark
from classmark import Document, ModelError
from classmark.values.strings import Strings

SETTINGS = [
    *({"method": method} for method in TEXT_METHODS),
    {"method": "knn", "k": 3, "similarity": "euclidean"},
    {"method": "knn", "features": 100, "calibrate": True},
    {"method": "nb", "alpha": 0, "pairs": True, "features": 900},
    {"method": "rocchio", "clip": False, "tf": "bm25"},
    {"method": "gis", "similarity": "euclidean"},
]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_an_export_predicts_the_same_and_holds_no_text(settings, tmp_path):
    documents = [replace(d, id=f"note of {d.title}") for d in examples("train")[::2]]
    model = classmark.train(documents, **settings)
    late = [Document(f"Antivenom for a viper's bite, case {n}", ("Bites",)) for n in range(3)]
    model.add(late)
    model.remove(documents[0].id)
    model.export(tmp_path / "x")
    shared, queries = classmark.load(tmp_path / "x"), examples("test") + documents[:9] + late
    for request in {"limit": 1000}, {"limit": None}, {"precision": 0.3}:
        assert_same_scores(shared, model, queries, **request)
    assert not shared.info()["holds_text"]
    content = all_bytes(tmp_path / "x")
    assert b"note of" not in content
    assert not any(d.text[:30].encode() in content for d in documents + late)
    assert not any(code.tobytes() in content for code in model.index.fingerprints)
    (prediction,) = shared.predict(documents[1:2], 2, explain=True)
    assert [each.evidence.documents for each in prediction] == [[]] * len(prediction) != []


@pytest.mark.parametrize("method", ["rocchio", "nb", "linear", "gis", "categorical"])
def test_a_table_export_predicts_the_same_without_its_rows(method, tmp_path):
    random = Random(0)
    rows = [random_row(random, str(n), method != "categorical") for n in range(60)]
    model = classmark.train(rows[:40], method)
    shared = model.export(tmp_path / "x")
    assert_same_scores(shared, model, rows)
    assert np.isnan(shared.index.counts().values).all()
    assert shared.predict(rows[:1], explain=True)[0][0].evidence.documents == []


def test_ties_fall_the_same_way(tmp_path):
    ids = ["b", "10", "é", "9", "B", "a b", "a", "z", "Z", "0", "_"]
    model = classmark.train([Document("same", (f"L{i}",), i) for i in ids], "knn", k=4)
    assert_same_scores(model.export(tmp_path / "x"), model, ["same"])


@pytest.mark.parametrize("method", ["knn", "auto", "nb"])
def test_an_export_does_not_show_the_order_of_words(method, folder_of, tmp_path):
    index = classmark.load(folder_of(method)).export(tmp_path / "x").index
    terms = [term.encode() for term in index.terms.strings()]
    assert terms == sorted(terms)
    counts = index.counts()
    assert bool(len(counts.ids)) == (method != "nb")
    assert all(a < b for row in range(len(counts)) for a, b in pairwise(counts.row(row)[0]))


def test_auto_keeps_no_pair_that_only_one_document_has(tmp_path):
    texts = ["alpha omega alpha omega", "red fox", "red fox runs", "blue hen"]
    model = classmark.train(list(zip(texts, "abba", strict=True)), stem=False)
    index = model.export(tmp_path / "x").index
    keys = Strings.stored(index.learned_parts["auto.extras"], "keys").used.view("<u8").tolist()
    assert [(index.terms[key >> 32], index.terms[key % 2**32]) for key in keys] == [("red", "fox")]


def test_an_export_says_what_it_cannot_do(folder_of, run, tmp_path):
    shared = tmp_path / "x"
    assert "still reveals" in run("export", folder_of("nb"), "-o", shared).err
    for words in (
        ("refit", shared),
        ("add", shared, EXAMPLES / "test.jsonl"),
        ("remove", shared, "000"),
        ("search", shared, "asthma"),
        ("documents", shared),
        ("info", shared, "--label", "Asthma"),
    ):
        assert "is an export" in run(*words).error()
    assert "no training documents" in run("predict", shared, "--text", "asthma", "--explain").err
    assert run("evaluate", shared, EXAMPLES / "test.jsonl").code == 0


def test_an_export_does_not_overwrite_a_whole_model(folder_of, run, tmp_path):
    folder, other = folder_of("knn"), folder_of("nb")
    assert "itself" in run("export", folder, "-o", folder, "--replace").error()
    assert "--replace" in run("export", folder, "-o", other).error()
    assert classmark.load(other).info()["holds_text"]
    assert run("export", folder, "-o", other, "--replace").code == 0
    assert run("export", folder, "-o", other).code == 0


def test_a_model_that_is_its_documents_is_not_exported(tmp_path):
    with pytest.raises(ModelError, match="sentences"):
        classmark.train([("a b", "x")], "knn", pairs=True).export(tmp_path / "x")
    with pytest.raises(ModelError, match="every row"):
        classmark.train([random_row(Random(0), "1")], "knn").export(tmp_path / "x")
    assert not (tmp_path / "x").exists()
