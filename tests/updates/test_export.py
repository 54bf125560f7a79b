from dataclasses import replace
from random import Random

import numpy as np
import pytest
from updating import EXAMPLES, TEXT_METHODS, all_bytes, assert_same_scores, examples, random_row

import classmark
from classmark import Document, ModelError
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.rankers.auto.schema import grams_of

SETTINGS = [
    *({"method": method} for method in TEXT_METHODS),
    {"method": "knn", "k": 3, "similarity": "euclidean"},
    {"method": "knn", "features": 100, "calibrate": True},
    {"method": "nb", "alpha": 0, "pairs": True, "features": 900},
    {"method": "rocchio", "clip": False, "tf": "bm25"},
    {"method": "gis", "similarity": "euclidean"},
]


TICKET = "Mrs Quuxwick says card 4929771 was charged twice at the Zorblatt garage on Monday"


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_an_export_is_nearly_as_good_and_holds_nothing_of_one_document(settings, tmp_path):
    documents = [replace(d, id=f"note of {d.title}") for d in examples("train")]
    model = classmark.train(documents, **settings)
    copies = [TICKET, TICKET.lower(), f"Re: {TICKET}", f"Fwd: Re: {TICKET}. Thanks, Vexqor"]
    model.add([Document(text, ("Asthma", "Xylo Case"), f"t{n}") for n, text in enumerate(copies)])
    in_memory = model.export(tmp_path / "x")
    shared, test = classmark.load(tmp_path / "x"), examples("test")
    assert_same_scores(shared, in_memory, test)
    theirs, ours = (classmark.evaluate(each, test)["ndcg@10"] for each in (model, shared))
    assert ours > theirs - 0.05
    assert not shared.index.segments and not shared.info()["holds_text"]
    content = all_bytes(tmp_path / "x").lower()
    traces = b"note of", b"quuxwick", b"4929771", b"zorblat", b"vexqor", b"xylo"
    assert [trace for trace in traces if trace in content] == []
    assert not any(code.tobytes() in all_bytes(tmp_path / "x") for code in model.index.fingerprints)
    terms = shared.index.terms.strings()
    assert list(terms) == sorted(terms, key=str.encode)
    assert model.index.counts().column_counts()[model.index.terms.find(terms)].min() >= 3
    (prediction,) = shared.predict(documents[1:2], 2, explain=True)
    assert [each.evidence.documents for each in prediction] == [[]] * len(prediction) != []


@pytest.mark.parametrize("method", ["rocchio", "nb", "linear", "gis", "knn", "categorical"])
def test_a_table_export_has_no_row_and_no_rare_category(method, tmp_path):
    random = Random(0)
    rows = [random_row(random, str(n), method != "categorical") for n in range(200)]
    rows[0] = replace(rows[0], attributes=rows[0].attributes | {"colour": "quuxwick"})
    model = classmark.train(rows[:150], method)
    shared = model.export(tmp_path / "x")
    theirs, ours = (classmark.evaluate(each, rows[150:])["accuracy"] for each in (model, shared))
    assert ours > min(theirs - 0.1, 0.6)
    assert not shared.index.segments and b"quuxwick" not in all_bytes(tmp_path / "x")
    assert shared.predict(rows[:1], explain=True)[0][0].evidence.documents == []


def test_auto_keeps_only_the_pairs_and_fragments_of_three_documents(tmp_path):
    texts = ["red fox hen", "red fox", "cub red fox", "hen cub hen cub", "hen cub 4929", "fox 4929"]
    model = classmark.train(list(zip(texts, "aaabbb", strict=True)), stem=False)
    shared = model.export(tmp_path / "x").classifier
    index = shared.index
    extras = shared.parameters["auto.linear.ngrams"]
    keys = Strings.stored(extras, "keys").used.view("<u8").tolist()
    assert [(index.terms[key >> 32], index.terms[key % 2**32]) for key in keys] == [("red", "fox")]
    common = grams_of(Strings.of(["red", "fox", "hen", "cub"])).ids
    assert sorted(extras["grams"]) == sorted(common)


def test_a_rare_label_of_the_vocabulary_has_no_weights(folder_of, tmp_path):
    model = classmark.load(folder_of("auto"))
    model.remove([document.id for document in model.documents(label="Asthma")][2:])
    shared = model.export(tmp_path / "x").classifier
    index = shared.index
    weights = Rows.stored(shared.parameters["auto.linear.trained.0"], "weights", len(index.labels))
    assert np.array_equal(weights.column_counts() > 0, index.label_counts >= 3)
    assert 2 in index.label_counts


def test_an_export_says_what_it_cannot_do(folder_of, run, tmp_path):
    shared = tmp_path / "x"
    assert "held-out micro-F1 is 0." in run("export", folder_of("nb"), "-o", shared).err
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


def test_a_model_of_too_few_documents_is_not_exported(tmp_path):
    with pytest.raises(ModelError, match="No label has 3 unrelated"):
        classmark.train([(TICKET, "x"), (f"Re: {TICKET}", "x"), ("c", "x")]).export(tmp_path / "x")
    with pytest.raises(ModelError, match="No word is in 3 unrelated"):
        classmark.train([(word, "x") for word in "abc"]).export(tmp_path / "x")
    assert not (tmp_path / "x").exists()
