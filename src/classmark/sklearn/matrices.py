"""Classifiers over dense or sparse matrices, whose values they take as they stand."""

from __future__ import annotations

from typing import Any, ClassVar, cast

import numpy as np
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    check_non_negative,
    validate_data,
)

from classmark.base import pool
from classmark.base.arrays import Array
from classmark.features.analyzer import Features
from classmark.index.matrix import index_of_matrix, matrix_features
from classmark.index.snapshot import Index
from classmark.rankers.knn import Knn
from classmark.sklearn.classifier import Classifier
from classmark.sklearn.parameters import (
    Centroids,
    Margins,
    Prototypes,
    Smoothing,
    Votes,
    Weights,
    parameters,
)
from classmark.sklearn.targets import Targets
from classmark.values.ranking import padded
from classmark.values.settings import BAYES, Settings, used_by


@parameters
class _OverMatrix(Weights, Classifier):
    _method: ClassVar[str]

    def _settings(self) -> Settings:
        return Settings.of({"method": self._method, **self._given()})

    def _checked(self, X: Any, reset: bool) -> Any:
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float32)
        if self._method in BAYES:
            check_non_negative(X, type(self).__name__)
        return X

    def _index(self, X: Any, targets: Targets) -> tuple[Index, Array]:
        X = self._checked(X, reset=True)
        check_consistent_length(X, targets.rows.lengths)
        settings = self._settings()
        if "clip" in used_by(settings.method) and "clip" not in settings.given and X.min() < 0:
            # Clipping suits weights of words. Here it would erase a class that lies below 0.
            settings = settings.changed({"clip": False})
        index = index_of_matrix(X, targets.rows, settings)
        sized = index.settings.for_size(len(index), len(targets.rows.ids))
        return index.afresh(sized), np.arange(len(targets.classes))

    def _features(self, X: Any) -> Features:
        return matrix_features(self.model_.index, self._checked(X, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        # Counts of words are a poor model of the clouds of points that scikit-learn's checks use.
        tags.input_tags.positive_only = tags.classifier_tags.poor_score = self._method in BAYES
        return tags


@parameters
class KnnClassifier(Votes, _OverMatrix):
    """Exact k nearest neighbours."""

    _method = "knn"

    def kneighbors(
        self, X: Any, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Array, Array] | Array:
        """Distances and training row numbers, nearest first.

        The distance is Euclidean, one minus the cosine, or minus the dot product.
        """
        check_is_fitted(self)
        settings = self.model_.settings
        k = settings.k if n_neighbors is None else settings.changed({"k": n_neighbors}).k
        with pool.using_threads(self.threads):
            found = cast(Knn, self.model_.classifier.ranker).neighbours(self._features(X), k)
        scores, rows = padded(found, min(k, len(self.model_.index)))
        if settings.similarity == "cosine":
            scores = np.minimum(scores, 1) - 1
        return (0 - scores.astype(np.float64), rows) if return_distance else rows


@parameters
class _Bayes(Smoothing, _OverMatrix):
    def predict_log_odds(self, X: Any) -> Array:
        """Shaped as `decision_function`. These still differ where probabilities have reached 1."""
        return self._margins(X)


@parameters
class MultinomialNB(_Bayes):
    """Naive Bayes over counts."""

    _method = "nb"


@parameters
class ComplementNB(_Bayes):
    """Naive Bayes that estimates each class from all the others."""

    _method = "complement"


@parameters
class BernoulliNB(_Bayes):
    """Naive Bayes over whether each value is above 0."""

    _method = "bernoulli"


@parameters
class RocchioClassifier(Centroids, _OverMatrix):
    """One prototype for each class."""

    _method = "rocchio"


@parameters
class GisClassifier(Prototypes, _OverMatrix):
    """The generalized instance set: several local prototypes for each class."""

    _method = "gis"


@parameters
class LinearClassifier(Margins, _OverMatrix):
    """A squared-hinge classifier for each class."""

    _method = "linear"
