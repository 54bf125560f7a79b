"""What all the classifiers share: they differ only in how `X` becomes an index and features."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.base import ClassifierMixin
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from classmark.analysis.analyzer import Features
from classmark.arrays.ranking import padded
from classmark.arrays.rows import Rows
from classmark.index.index import Index
from classmark.model.model import Model
from classmark.prediction import classifier as prediction
from classmark.rankers.ranker import CERTAIN
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import Array
from classmark.settings.settings import Settings
from classmark.sklearn.parameters import Estimator, Learning, parameters
from classmark.sklearn.targets import Targets


def _has_probabilities(estimator: Classifier) -> bool:
    settings = estimator._settings()
    traits = settings.traits
    return settings.calibrate or traits.is_calibrated or traits.votes or traits.is_bayes


@parameters
class Classifier(ClassifierMixin, Learning, Estimator, ABC):  # type: ignore[misc]
    @abstractmethod
    def _settings(self) -> Settings: ...

    @abstractmethod
    def _index(self, X: Any, targets: Targets) -> tuple[Index, Array]:
        """The index, and the number that it has for each class; -1 for none."""

    @abstractmethod
    def _features(self, X: Any) -> Features: ...

    def fit(self, X: Any, y: Any) -> Self:
        """`y` has a class for each row, or is an indicator matrix."""
        targets = Targets(y)
        with pool.using_threads(self.threads):
            index, self._labels = self._index(X, targets)
            model = Model(prediction.Classifier.fit(index))
        self.model_, self._targets, self.classes_ = model, targets, targets.classes
        # A label's first class. One with none, and -1 for no label, lead to -1.
        self._class_of = np.full(len(index.labels) + 1, -1)
        labels, firsts = np.unique(self._labels, return_index=True)
        self._class_of[labels] = np.where(labels >= 0, firsts, -1)
        return self

    def predict(self, X: Any) -> Array:
        """The model's decision: the best class, or the labels that pass its learned thresholds."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        with pool.using_threads(self.threads):
            classifier, features = self.model_.classifier, self._features(X)
            if not self._targets.multilabel:
                best = padded(classifier.ranker.rank(features, 1), 1)[1][:, 0]
                return self._targets.named(self._class_of[best])
            chosen = classifier.choose(features, prediction.Request())
        classes = Rows.one_each(self._labels, len(classifier.index.labels)).transposed()
        return self._targets.marked(chosen.times(classes))

    # As in scikit-learn, whose checks give negative values to whatever has this method.
    @available_if(lambda self: not get_tags(self).input_tags.positive_only)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        """The method's raw scores. With two classes, the second one's lead over the first."""
        return self._margins(X)

    def _margins(self, X: Any) -> Array:
        scores = self._scores(X, lambda raw: raw, -np.inf)
        if not self._targets.multilabel:
            # With nothing to go on, the commonest class leads, as it does in `predict`.
            shares = self._targets.shares
            prior = logit(shares) if self.model_.settings.traits.is_bayes else shares
            scores[np.isinf(scores).all(axis=1)] = np.minimum(prior, CERTAIN)
        # Metrics take no infinities. A label without a vote has a share of 0.
        scores[np.isinf(scores)] = 0 if self.model_.settings.traits.votes else -CERTAIN
        if self._targets.multilabel or len(self.classes_) != 2:
            return scores
        lead: Array = scores[:, 1] - scores[:, 0]
        # Two log-odds that are each other's negative would count twice.
        return lead / 2 if self.model_.settings.traits.is_bayes else lead

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Rows x classes. With one class a row, each row sums to 1."""
        scores = self._scores(X, lambda raw: self.model_.classifier.bounded(raw), 0)
        if self._targets.multilabel:
            # scikit-learn requires these to lie strictly between 0 and 1.
            return scores.clip(np.finfo(float).tiny, 1 - np.finfo(float).epsneg)
        scores[~scores.any(axis=1)] = self._targets.shares
        scores /= scores.sum(axis=1, keepdims=True)
        return scores

    def _scores(self, X: Any, mapped: Callable[[Array], Array], unscored: float) -> Array:
        """Rows x classes, from raw scores that no ranking has cut to single precision."""
        check_is_fitted(self)

        def score(span: slice) -> None:
            raw = ranker.raw_scores(features.slice(span))
            # The last column is for classes that the index lacks.
            block = np.full((len(raw), len(ranker.index.labels) + 1), -np.inf)
            if isinstance(raw, Rows):
                block[raw.row_of_entries(), raw.ids] = raw.values
            else:
                block[:, :-1] = raw
            block = block[:, self._labels]
            scores[span][block > -np.inf] = mapped(block[block > -np.inf])

        with pool.using_threads(self.threads):
            ranker, features = self.model_.classifier.ranker, self._features(X)
            scores = np.full((len(features), len(self.classes_)), unscored, np.float64)
            pool.parallel(score, chunking.spans(len(features), ranker.chunk_size))
        return scores

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
