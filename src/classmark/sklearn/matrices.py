"""Classifiers over dense or sparse matrices, whose values they take as they stand."""

from __future__ import annotations

from typing import Any, ClassVar, cast

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from classmark.analysis.analyzer import Features
from classmark.arrays.ranking import padded
from classmark.index.index import Index
from classmark.index.matrix import index_of_matrix, matrix_features
from classmark.rankers.knn import Knn
from classmark.runtime import pool
from classmark.runtime.arrays import Array
from classmark.settings.settings import BAYES, Settings, used_by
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


@parameters
class _OverMatrix(Weights, Classifier):
    _method: ClassVar[str]

    def _settings(self) -> Settings:
        return Settings.of({"method": self._method, **self._given()})

    def _checked(self, X: Any, reset: bool) -> Any:
        """scikit-learn's checks of form. `checked_rows` checks the values, and converts them."""
        if issparse(X) and X.ndim == 2 and X.dtype.kind in "biuf" and all(X.shape):
            as_fitted = not reset and X.shape[1] == self.n_features_in_
            if as_fitted and not hasattr(self, "feature_names_in_"):
                return X
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=np.float32, ensure_all_finite=False
        )

    def _index(self, X: Any, targets: Targets) -> tuple[Index, Array]:
        X = self._checked(X, reset=True)
        if X.shape[0] != len(targets.rows):
            check_consistent_length(X, targets.rows.lengths)
        index = index_of_matrix(X, targets.rows, self._settings())
        settings = index.settings
        clip_is_open = "clip" in used_by(settings.method) and "clip" not in settings.given
        if clip_is_open and any(s.counts().values.min(initial=0) < 0 for s in index.segments):
            # Clipping suits weights of words. Here it would erase a class that lies below 0.
            settings = settings.changed({"clip": False})
        sized = settings.for_size(len(index), len(targets.rows.ids))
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
