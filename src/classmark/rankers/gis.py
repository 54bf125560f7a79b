"""The generalized instance set: several local prototypes a label."""

from __future__ import annotations

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.rows import Rows
from classmark.index.index import Arrays, Index
from classmark.rankers.prototypes import label_prototypes
from classmark.rankers.ranker import TableRanker, TermWeights
from classmark.rankers.weights import weighted_sums, weights_of
from classmark.runtime.arrays import Array

_CELLS_A_CHUNK = 1 << 20


class Gis(TableRanker):
    """A label's score is the sum over its prototypes of max(cosine, 0) x Assoc.

    Where they add up to one vector, it is the cosine with that.
    """

    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self._sphere = None
        if self.settings.similarity == "euclidean":
            self._sphere = index.learned("gis.sphere", lambda: _sphere(index.vectors()))
        self.tables = [index.learned("gis", self._learn)]
        newcomers = np.setdiff1d(np.flatnonzero(index.label_counts), self.tables[0]["labels"])
        if len(newcomers):
            self.tables.append(index.derived("gis.newcomers", lambda: self._means(newcomers)))

    def _unit(self, vectors: Rows) -> Rows:
        return vectors.unit() if self._sphere is None else _lifted(vectors, self._sphere)

    def _learn(self) -> Arrays:
        vectors = self._unit(self.index.vectors())
        # Where no cosine can be negative, a sum of cosines is one dot product.
        summed = self.settings.clip and vectors.values.min(initial=0) >= 0
        return _table(*label_prototypes(self.index, vectors, summed))

    def _means(self, labels: Array) -> Arrays:
        """Until a refit, a label that came after training has the mean of its documents."""
        members = self.index.label_rows.transposed().take(labels)
        vectors = self._unit(self.index.weighting.documents(self.index.counts(members.ids)))
        places = Rows(members.offsets, np.arange(len(vectors)), None, len(vectors))
        return _table(places.times(vectors).unit(), labels)

    @property
    def chunk_size(self) -> int:
        return min(super().chunk_size, 1 + _CELLS_A_CHUNK // self.tables[0].length("owners"))

    def _scores(self, queries: Rows) -> Array:
        points, scores = self._unit(queries), np.zeros((len(queries), len(self.index.labels)))
        for table in self.tables:
            parts = weighted_sums(points, table, "weights", np.zeros(table.length("owners")))
            np.maximum(parts, 0, out=parts)
            if table.length("labels") < table.length("owners"):
                parts = np.add.reduceat(parts, table["firsts"], axis=1)
            scores[:, table["labels"]] = parts
        return scores

    def bounded(self, raw: Array) -> Array:
        return np.clip(raw, 0, 1)

    def profile(self, label: int) -> TermWeights:
        """The label's prototypes, summed by their Assoc."""
        weights = np.zeros(len(self.index.terms))
        for table in self.tables:
            own = weights_of(table, "weights", table["owners"] == label)[self._sphere is not None :]
            weights[: len(own)] += own
        return TermWeights.of("weight", weights)


def _table(prototypes: Rows, owners: Array) -> Arrays:
    labels, firsts = np.unique(owners, return_index=True)
    arrays = {"owners": owners, "labels": labels, "firsts": firsts}
    return prototypes.transposed().arrays("weights") | arrays


def _sphere(vectors: Rows) -> Arrays:
    """The middle of the data on the axes that most rows use, and the rows' distance from it."""
    means = vectors.column_sums() / len(vectors)
    axes = np.flatnonzero(2 * vectors.column_counts() > len(vectors))
    radius = np.sqrt(max(vectors.squared_norms().mean() - means[axes] @ means[axes], 0)) or 1.0
    return {"axes": axes, "centre": means[axes], "radius": np.array([radius])}


def _lifted(vectors: Rows, sphere: Bundle) -> Rows:
    """Points as directions, by stereographic projection: near points get a high cosine.

    The new axis comes first, so that it stays put when terms are added.
    """
    count, axes, (radius,) = len(vectors), sphere["axes"], sphere["radius"]
    steps = np.arange(count + 1)
    back = Rows(steps * len(axes), np.tile(axes, count), np.tile(-sphere["centre"], count), 0)
    moved = Rows.beside([vectors, back]).merged()
    squares = moved.squared_norms()
    values = moved.values * moved.per_entry(2 * radius / (radius**2 + squares))
    heights = Rows(steps, np.zeros(count), (radius**2 - squares) / (radius**2 + squares), 1)
    return Rows.beside([heights, Rows(moved.offsets, moved.ids + 1, values, moved.width + 1)])
