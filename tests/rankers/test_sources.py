"""A new source of evidence is one class and one registration, and its arrays follow their axes."""

from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tickets import tickets

import classmark
from classmark import Document
from classmark.arrays.axes import Axis, Shape, remap
from classmark.arrays.bundle import Bundle
from classmark.arrays.rows import Rows
from classmark.index.feature_weights import fit_weighting
from classmark.index.folds import assign_folds
from classmark.prediction.classifier import Classifier
from classmark.rankers.auto.ranker import Auto
from classmark.rankers.auto.schema import Source, padded_to
from classmark.rankers.auto.sources import SOURCES


class Exclamations(Source):
    """How near a text's number of exclamation marks is to that of a label's documents."""

    AXES: ClassVar = {"marks": {"means": Shape(Axis.LABEL)}}

    @classmethod
    def trainer(cls, training):
        marks = np.array([t.count("!") for t in training.index.strings("text", training.documents)])

        def fit(keep):
            labels = training.labels.take(np.flatnonzero(keep))
            sums = labels.with_values(labels.per_entry(marks[keep])).column_sums()
            return {"marks": {"means": sums / np.maximum(labels.column_counts(), 1)}}

        return fit

    def columns(self, queries, candidates):
        marks = np.array([text.count("!") for text in queries.batch.fields["text"]])
        means = padded_to(self.parameters["marks"]["means"], len(self.sizes))
        return {"distance": np.abs(means[candidates.ids] - candidates.per_entry(marks))}


def shouted(count, seed):
    """The words say nothing, and the punctuation, which no other source reads, says all."""
    noise = tickets(count, seed, labels=4, topical=0)
    return [Document(d.text + "!" * (n % 4 + 1), d.labels, str(n)) for n, d in enumerate(noise)]


def test_a_toy_source_follows_add_remove_and_export(monkeypatch, tmp_path):
    train, test = shouted(1200, 0), shouted(100, 1)
    monkeypatch.setitem(SOURCES, "toy", Exclamations)
    classmark.train(train, output=tmp_path / "m")
    with classmark.edit(tmp_path / "m") as model:
        model.add([("a brand new kind of ticket", "New")])
        model.remove([d.id for d in train if d.labels == ("L3",)])
    model, test = classmark.load(tmp_path / "m"), [d for d in test if d.labels != ("L3",)]
    assert model.classifier.parameters["auto.toy.marks"]["means"].tolist() == [1, 2, 3, 0]
    assert model.predict("a brand new kind of ticket")[0][0].label == "New"
    for each in model, model.export(tmp_path / "x"):
        assert classmark.evaluate(each, test)["accuracy"] > 0.95

    index = fit_weighting(model.index.afresh())
    without = classmark.Model(Classifier(index, Auto.fit(index, without=["toy"])))
    assert classmark.evaluate(without, test)["accuracy"] < 0.6
    monkeypatch.undo()
    with pytest.raises(classmark.ModelError, match="not there: toy"):
        classmark.load(tmp_path / "m").predict("anything")


@given(st.permutations(range(7)), st.sets(st.integers(0, 6)), st.integers(1, 7), st.booleans())
def test_a_remap_moves_dense_and_sparse_arrays_alike(order, erased, size, moves):
    numbers = np.array([-1 if n in erased else order[n] if moves else n for n in range(7)])
    table = np.arange(size * size, dtype=np.float32).reshape(size, size) % 3
    rows = Rows.of([range(size)] * size, size).with_values(table.ravel()).where(table.ravel() > 0)
    stored = {"b": Bundle(rows.arrays("table") | {"sums": table.sum(axis=1) + 1})}
    axes = {"b": {"table": Shape(Axis.LABEL, Axis.LABEL), "sums": Shape(Axis.LABEL)}}
    assert remap(stored, axes, Axis.TERM, numbers)["b"] is stored["b"]
    moved, move = remap(stored, axes, Axis.LABEL, numbers)["b"], np.eye(8)[numbers[:size], :7]
    sparse = Rows.stored(moved, "table", 7).to_scipy().toarray()
    assert np.array_equal(padded_to(sparse, 7), move.T @ table @ move)
    assert np.array_equal(padded_to(moved["sums"], 7), stored["b"]["sums"] @ move)


@pytest.mark.parametrize("method", ["auto", "linear", "gis"])
def test_a_label_that_loses_its_last_document_loses_its_weights(method):
    model = classmark.train([Document("a red kite", ("Birds",), "1"), *tickets(40, 0)], method)
    model.remove("1")
    tables = [b for b in model.classifier.parameters.values() if "weights.ids" in b]
    assert tables
    for table in tables:
        columns = table["weights.ids"]
        assert 0 not in (table["owners"][columns] if "owners" in table else columns)


@pytest.mark.parametrize("method", ["auto", "nb"])
def test_out_of_fold_scores_do_not_know_the_stored_labels(method):
    train = tickets(200, 0, topical=0.6)
    train[7] = Document(train[7].text, ("L0",))
    classifier = classmark.train(train, method).classifier
    masks = list(assign_folds(classifier.index, 5) == np.arange(5)[:, None])
    rows = np.concatenate([np.flatnonzero(mask) for mask in masks])
    best = classifier.ranker.out_of_fold(masks, 1).take(np.argsort(rows)).ids
    assert classifier.index.labels.names[best[7]] == "L7"
    assert np.mean(best == classifier.index.label_rows.ids) > 0.9
