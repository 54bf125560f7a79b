"""Evidence from an encoder's vectors: dense neighbours, linear models and the labels' names.

A label's name counts as one more example of it. The neighbours vote by a local kernel ridge
regression, which discounts those that repeat each other and needs no training.
"""

from __future__ import annotations

from functools import partial
from typing import ClassVar

import numpy as np

from classmark.analysis.encoder import quantized
from classmark.arrays.axes import Axes, Axis, Shape
from classmark.arrays.bundle import Arrays, Bundle, Parameters
from classmark.arrays.ranking import padded, score_at, top_k
from classmark.arrays.rows import Rows
from classmark.index import embeddings
from classmark.index.embeddings import cosines, cosines_at, unit, vector_sums, vectors_of
from classmark.index.index import Index
from classmark.index.updates import texts_only_in
from classmark.rankers.auto.schema import (
    Columns,
    Queries,
    Source,
    Trainer,
    TrainingSet,
    gap,
    padded_to,
    pooled,
)
from classmark.runtime.arrays import Array
from classmark.runtime.blas import single_threaded

_NEIGHBOURS, _NAMES, _PROPOSALS = 48, 8, 12
#: The kernel is exp(_SHARPNESS x (cosine - 1)), with cosines rescaled so that the usual one is 0.
_SHARPNESS, _RIDGE = 1.6, 0.3
#: The covariance is taken from so many documents, and this many times its mean variance is added.
_SAMPLE, _SHRINKAGE = 20_000, 1.0
#: Between refits, a label with more documents than this keeps its linear models.
_FEW_DOCUMENTS = 2000
#: A softmax regression, fitted on draws of 2 to 10 examples a class from Banking77's training set.
_GUESS = {"ridge": 7.5, "nearest": 5, "sharp": -2, "prototype.gap": 7, "linear": -2.5}


def _names(index: Index) -> Array:
    assert index.label_vectors is not None
    return index.label_vectors["rows"]


def _linear_models(index: Index, space: Bundle, members: Rows, labels: Array) -> Arrays:
    """Return some labels' prototypes and ridge weights, from their rows of documents."""
    sums, sizes = vector_sums(index, members), members.lengths[:, None]
    shown = sizes >= index.settings.least_documents
    with single_threaded():
        weights = (sums / np.maximum(sizes, 1) - space["mean"]) @ space["precision"]
    prototypes = sums * shown + unit(_names(index)[labels])
    return {"prototypes": quantized(prototypes), "weights": quantized(weights * shown)}


def _fit(training: TrainingSet, space: Arrays, keep: Array) -> dict[str, Arrays]:
    index, rows = training.index, np.flatnonzero(keep)
    members = (
        training.labels.take(rows).transposed().renumbered(training.documents[rows], len(index))
    )
    return {
        "space": space,
        "models": _linear_models(index, Bundle(space), members, np.arange(len(members))),
    }


class Embeddings(Source):
    AXES: ClassVar[Axes] = {"models": dict.fromkeys(("prototypes", "weights"), Shape(Axis.LABEL))}
    needs_encoder = True

    @classmethod
    def trainer(cls, training: TrainingSet) -> Trainer:
        index = training.index
        sample = unit(vectors_of(index, training.documents[:_SAMPLE]))
        # The names stand in while there are few documents. They are no secret of an export's.
        sample = (
            np.vstack([sample, unit(_names(index)[: _SAMPLE // 10])])
            if len(sample) < 100
            else sample
        )
        mean = sample.mean(axis=0)
        with single_threaded():
            covariance = (sample - mean).T @ (sample - mean) / len(sample)
            # An export keeps no covariance, whose directions could be those of single documents.
            covariance = covariance * index.holds_text
            shrunk = covariance + np.eye(len(mean)) * (
                _SHRINKAGE * covariance.diagonal().mean() + 1e-6
            )
            precision = np.linalg.inv(shrunk).astype(np.float32)
        return partial(_fit, training, {"mean": mean, "precision": precision})

    @classmethod
    def update(cls, parameters: Parameters, before: Index, after: Index) -> Parameters:
        """The labels of added and removed documents, and renamed labels, get new linear models."""
        sizes, names = after.label_counts, _names(after)
        due = sizes != padded_to(before.label_counts, len(sizes))
        for index, other in ((before, after), (after, before)):
            due[index.labels_of(texts_only_in(index, other)).ids] = True
        due = due & (sizes <= _FEW_DOCUMENTS) | (
            names != padded_to(_names(before), len(sizes))
        ).any(axis=1)
        labels = np.flatnonzero(due)
        members = after.label_rows.where(due[after.label_rows.ids]).transposed().take(labels)
        models = {
            k: padded_to(v, len(sizes)).copy() for k, v in parameters["models"].arrays().items()
        }
        for key, rows in _linear_models(after, parameters["space"], members, labels).items():
            models[key][labels] = rows
        return {"models": Bundle(models)} if len(labels) else {}

    def _vectors(self, queries: Queries) -> Array:
        batch = queries.batch
        if batch.vectors is not None:
            return batch.vectors
        return embeddings.encode(self.index, batch.fields)

    def _rescaled(self, similarities: Array) -> Array:
        """Return cosines on a scale where two unrelated texts of the corpus have 0."""
        mean = self.parameters["space"]["mean"]
        usual = min(float(np.square(mean).sum()), 0.95)
        return (similarities - usual) / (1 - usual)

    def _votes(self, queries: Queries) -> tuple[Rows, Rows, Array, Array]:
        """Return each text's neighbours, their labels, whose each is, and their weights."""
        index, vectors = self.index, queries.once(self._vectors)
        documents = (
            embeddings.nearest_documents(index, vectors, _NEIGHBOURS, queries.held)
            if index.holds_text
            else Rows.empty(len(vectors), len(index))
        )
        texts = index.fingerprints[documents.ids]
        documents = documents.where(
            (documents.place_of_entries() == 0) | (texts != np.roll(texts, 1))
        )
        names = top_k(cosines(vectors, _names(index)), _NAMES, index.labels.names, above=0)
        # Both kinds are numbered by their place in one table, after which comes a row of zeros.
        count = len(documents.ids)
        table = np.vstack(
            [vectors_of(index, documents.ids), _names(index)[names.ids], 0 * vectors[:1]]
        )
        labels = Rows.concatenate(
            [index.labels_of(documents.ids), Rows.one_each(names.ids, len(self.sizes))]
        )
        near = Rows.beside([
            Rows(documents.offsets, np.arange(count), documents.values, len(table)),
            Rows(names.offsets, count + np.arange(len(names.ids)), names.values, len(table)),
        ])  # fmt: skip
        scores, places = padded(near, _NEIGHBOURS + _NAMES)
        real, points = places >= 0, table[places].astype(np.float32)
        with single_threaded():
            products = points @ points.transpose(0, 2, 1)
            lengths = np.sqrt(np.maximum(np.einsum("qii->qi", products), 1))
            kernel = np.exp(
                _SHARPNESS * (self._rescaled(products / lengths[:, None] / lengths[..., None]) - 1)
            )
            kernel = kernel * (real[:, None] & real[..., None]) + _RIDGE * np.eye(
                real.shape[1], dtype=np.float32
            )
            targets = np.exp(_SHARPNESS * (self._rescaled(scores) - 1)) * real
            ridge = np.linalg.solve(kernel, targets[..., None])[..., 0][real]
        similarity = self._rescaled(near.values) * (near.ids < count)
        sharp = np.exp(12 * (near.values - near.per_entry(near.row_maxima()))) * (near.ids < count)
        sharp /= near.per_entry(near.with_values(sharp).row_sums()) + 1e-9
        voted = labels.take(near.ids)
        votes = Rows(voted.offsets[near.offsets], voted.ids, None, len(self.sizes))
        return documents, votes, voted.row_of_entries(), np.column_stack([ridge, sharp, similarity])

    def recognises(self, queries: Queries) -> Array:
        return np.asarray(queries.once(self._vectors).any(axis=1))

    def propose(self, queries: Queries, candidates: Rows) -> Rows:
        _, votes, voters, weights = queries.once(self._votes)
        voted = top_k(
            votes.with_values(weights[voters, 0]).merged(), _PROPOSALS, self.index.labels.names
        )
        proposals = [candidates, voted]
        # An export has no neighbours to propose the labels that its documents had.
        if not self.index.holds_text:
            alike = cosines(queries.once(self._vectors), self.parameters["models"]["prototypes"])
            proposals.append(top_k(alike, _PROPOSALS, self.index.labels.names))
        return Rows.beside(proposals).merged()

    def columns(self, queries: Queries, candidates: Rows) -> Columns:
        vectors = queries.once(self._vectors)
        documents, votes, voters, weights = queries.once(self._votes)
        ridge, sharp, nearest = pooled(candidates, votes, voters, weights, 2).T
        models, centred = (
            self.parameters["models"],
            quantized(unit(vectors) - self.parameters["space"]["mean"]),
        )
        columns = {
            "ridge": ridge,
            "nearest": nearest,
            "name": self._rescaled(cosines_at(vectors, _names(self.index), candidates)),
            "prototype": self._rescaled(cosines_at(vectors, models["prototypes"], candidates)),
            "linear": cosines_at(centred, models["weights"], candidates),
        }
        gaps = {f"{name}.gap": gap(candidates, column) for name, column in columns.items()}
        top = candidates.per_entry(self._rescaled(score_at(documents, 0)))
        return columns | gaps | {"sharp": np.sqrt(sharp), "top": top}

    def guess(self, columns: Columns, candidates: Rows) -> Array:
        guess: Array = np.sum([weight * columns[name] for name, weight in _GUESS.items()], axis=0)
        return guess
