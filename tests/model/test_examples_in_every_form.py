"""Negative examples, texts with no words, Turkish capitals, and scikit-learn's X and y."""

import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import classmark
from classmark import Document, InputError, SettingError
from classmark.analysis.document import Batch
from classmark.analysis.tokens import tokenise
from classmark.index.intake import has_words
from classmark.sklearn import TextClassifier

CUES = {"rude": ["fool", "idiot", "stupid"], "spam": ["buy", "cheap", "offer"]}


def comments(count, seed):
    """Half have no label, and none has two."""
    draw, documents = random.Random(seed), []
    for _ in range(count):
        labels = draw.choice([(), (), ("rude",), ("spam",)])
        words = [f"w{n}" for n in draw.sample(range(100), 6)]
        words += [cue for label in labels for cue in draw.sample(CUES[label], 2)]
        draw.shuffle(words)
        documents.append(Document(" ".join(words), labels, negative=not labels))
    return documents


TRAIN, TEST = comments(300, 0), comments(100, 1)


def share_right(predictions):
    pairs = zip(predictions, TEST, strict=True)
    return np.mean([tuple(s.label for s in labels) == d.labels for labels, d in pairs])


@pytest.mark.parametrize("method", ["auto", "knn", "nb", "rocchio", "linear", "gis"])
def test_negative_examples_teach_that_no_label_applies(method, tmp_path):
    classmark.train(TRAIN, method, output=tmp_path / "m")
    model = classmark.load(tmp_path / "m")
    right, result = share_right(model.predict(TEST)), classmark.evaluate(model, TEST)
    assert right > 0.85
    assert (result["documents"], result["unlabelled"]) == (100, 0)
    assert result["accuracy"] == pytest.approx(right)
    assert share_right(model.export(tmp_path / "e").predict(TEST)) > 0.8


def test_a_label_given_to_a_negative_example_is_wrong(tmp_path):
    model = classmark.train([d for d in TRAIN if d.labels], "nb")
    result = classmark.evaluate(model, TEST)
    assert result["micro_precision"] == pytest.approx(np.mean([bool(d.labels) for d in TEST]))
    assert result["micro_recall"] == result["ndcg@10"] == 1
    result.write_report(tmp_path / "report.html")
    assert classmark.evaluate(model, [d for d in TEST if d.negative])["accuracy"] == 0


def test_negative_examples_in_tuning_and_estimators():
    tuned = classmark.tune(TRAIN, "linear", folds=2, cost=[1, 2])
    assert tuned.metric == "micro_f1"
    flags = np.array([[label in d.labels for label in CUES] for d in TRAIN + TEST], int)
    estimator = TextClassifier(method="linear").fit([d.text for d in TRAIN], flags[:300])
    assert estimator.score([d.text for d in TEST], flags[300:]) > 0.9


def test_a_correction_can_take_every_label_away_and_give_one_back():
    model, wrong = classmark.train(TRAIN), next(d for d in TRAIN if d.labels)
    assert model.add([Document(wrong.text, negative=True)]).replaced == 1
    assert model.predict([wrong.text]) == [[]]
    stored = list(model.documents())
    assert sum(d.negative for d in stored) == 1 + sum(d.negative for d in TRAIN)
    assert model.add([wrong]).replaced == 1
    assert [s.label for s in model.predict([wrong.text])[0]] == list(wrong.labels)


def test_only_negative_examples_teach_nothing():
    with pytest.raises(InputError, match="No label applies to any record"):
        classmark.train([d for d in TRAIN if d.negative])


def test_a_document_with_no_words_is_counted_and_left_out():
    model = classmark.train([Document("owl", ("a",), "1"), Document(" ?! ", ("b",))], "knn")
    assert [d.id for d in model.documents()] == ["1"]
    change = model.add([Document("", ("b",), "1"), Document("“hen”", ("b",))], replace=True)
    assert (change.added, change.empty, change.kept, change.removed) == (1, 1, 1, 0)
    with pytest.raises(InputError, match="no words"):
        model.add([Document("...", ("b",))])


@given(st.lists(st.text("a9 .-_\n“é中😀", max_size=3), min_size=1))
def test_having_words_is_what_the_tokeniser_says(texts):
    batches = [Batch.of([Document(text)]) for text in texts]
    expected = [tokenise(batch.titles, batch.texts).words.size > 0 for batch in batches]
    assert has_words(Batch.of(list(map(Document, texts)))).tolist() == expected


@pytest.mark.parametrize("method", ["auto", "knn"])
@pytest.mark.parametrize("language", ["tr", "tr-TR", "az"])
def test_turkish_capitals(method, language):
    pairs = [("kızlar ışık", "a"), ("ILIK", "b"), ("ilik", "c")]
    model = classmark.train(pairs, method, language=language)
    predictions = model.predict(["KIZLAR Işık", "ılık", "İLİK", "I\u0307LI\u0307K"], explain=True)
    assert [labels[0].label for labels in predictions] == ["a", "b", "c", "c"]
    assert {word.word for word in predictions[0][0].evidence.words} == {"KIZLAR", "Işık"}
    assert len(model.search("IŞIK")) == 1


TEXTS = ["the parcel is very late", "charged twice", "late and charged", "thanks"]
FLAGS = np.array([[1, 0], [0, 1], [1, 1], [0, 0]])
BY_PLACE = [("0",), ("1",), ("0", "1"), ()]
BY_NAME = [("a",), ("b",), ("a", "b"), ()]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (list("abab"), [("a",), ("b",)] * 2),
        (np.array([0, 1, 0, 1]), [("0",), ("1",)] * 2),
        (pd.Series(list("abab"), index=[9, 8, 7, 6], dtype="category"), [("a",), ("b",)] * 2),
        (pd.DataFrame({"y": [0, 1, 0, 1]}), [("0",), ("1",)] * 2),
        (pl.Series([["a"], ["b"], ["a", "b"], []]), BY_NAME),
        ([["a"], ("b",), {"a", "b"}, []], BY_NAME),
        (FLAGS, BY_PLACE),
        (FLAGS.tolist(), BY_PLACE),
        (sparse.csr_array(FLAGS), BY_PLACE),
        (pd.DataFrame(FLAGS.astype(bool), columns=["a", "b"]), BY_NAME),
        (pl.DataFrame(FLAGS, schema=["a", "b"]), BY_NAME),
    ],
)
@pytest.mark.parametrize("form", [list, iter, np.array, pd.Series, pd.DataFrame])
def test_texts_and_labels_apart(form, labels, expected):
    model = classmark.train(form(TEXTS), labels, method="knn", k=1)
    assert [(d.text, d.labels) for d in model.documents()] == list(
        zip(TEXTS, expected, strict=True)
    )
    assert classmark.evaluate(model, form(TEXTS), labels)["documents"] == 4
    assert model.predict(form(TEXTS), limit=1)[0][0].label == expected[0][0]


def test_attributes_and_labels_apart():
    rows = pd.DataFrame({"wind": [1.0, 9.0, 2.0], "rain": [0.0, 5.0, 0.0]})
    for table in rows, rows.to_numpy():
        model = classmark.train(table, ["calm", "storm", "calm"], method="knn", k=1)
        assert [labels[0].label for labels in model.predict(table)] == ["calm", "storm", "calm"]
    with pytest.raises(InputError, match="4 documents and labels for 2"):
        classmark.train(TEXTS, ["a", "b"])


def test_results_as_data_frames():
    model = classmark.train(TEXTS, list("abab"), method="knn", k=1)
    frame = model.predict([Document("parcel", id="7"), Document("unheard")]).to_frame()
    assert frame.loc[0, ["id", "label", "score", "labels"]].tolist() == ["7", "a", 1.0, ["a"]]
    assert frame.loc[1, "labels"] == [] and "no word" in frame.loc[1, "reason"]
    result = classmark.evaluate(model, TEXTS, list("abaa"))
    assert result.to_frame().set_index("label")["true"].to_dict() == {"a": 3, "b": 1}
    assert result.to_frame("overall").loc[0, "accuracy"] == 0.75
    with pytest.raises(SettingError, match="by_label"):
        result.to_frame("labels")
