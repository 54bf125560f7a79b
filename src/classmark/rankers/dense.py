"""kNN and Rocchio over an encoder's vectors, in place of terms."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.analysis.analyzer import Features
from classmark.analysis.document import Batch
from classmark.analysis.encoder import quantized
from classmark.arrays.bundle import Parameters
from classmark.arrays.ranking import Ranking
from classmark.index.embeddings import cosines, encode, nearest_documents, vector_sums, vectors_of
from classmark.index.index import Index
from classmark.rankers.knn import Knn
from classmark.rankers.ranker import Ranker
from classmark.runtime.arrays import Array


@dataclass
class Embedded(Features):
    vectors: Array

    def slice(self, span: slice) -> Embedded:
        return Embedded(self.counts.slice(span), self.vectors[span])


class _OverVectors(Ranker):
    def features(self, batch: Batch) -> Embedded:
        return Embedded(self.index.features(batch).counts, encode(self.index, batch.fields))

    def stored_features(self, index: Index, documents: Array) -> Embedded:
        return Embedded(index.counts(documents), vectors_of(index, documents))

    def bounded(self, raw: Array) -> Array:
        return np.clip(raw, 0, 1)


class DenseKnn(_OverVectors, Knn):
    def neighbours(self, features: Features, k: int | None = None) -> Ranking:
        assert isinstance(features, Embedded)
        return nearest_documents(self.index, features.vectors, k or self.k)


class DenseRocchio(_OverVectors):
    """A label's score is the cosine with the mean of its documents."""

    @classmethod
    def fit(cls, index: Index) -> Parameters:
        sums = vector_sums(index, index.label_rows.transposed())
        return {"centroids": index.keep({"rows": quantized(sums)})}

    def raw_scores(self, features: Features) -> Array:
        assert isinstance(features, Embedded)
        scores = cosines(features.vectors, self.parameters["centroids"]["rows"])
        usable = features.vectors.any(axis=1, keepdims=True) & (self.index.label_counts > 0)
        return np.where(usable, scores, -np.inf)
