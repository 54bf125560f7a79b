"""Classifiers over what classmark reads itself: raw text, and rows of categories."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_consistent_length, validate_data

from classmark.analysis.analyzer import Features
from classmark.analysis.document import Batch
from classmark.arrays.strings import Strings
from classmark.index.index import Index
from classmark.index.segment import in_memory
from classmark.model.train import Vocabulary, build_index
from classmark.runtime.arrays import Array
from classmark.settings.settings import DEFAULT_METHOD, Settings
from classmark.sklearn.classifier import Classifier
from classmark.sklearn.parameters import (
    Analysis,
    Centroids,
    Margins,
    Prototypes,
    Smoothing,
    Votes,
    Weights,
    parameters,
)
from classmark.sklearn.targets import Targets
from classmark.sklearn.texts import for_text, text_batch

# Whole numbers stay as they are until they are copied by column.
_NUMBERS = [np.float64, np.float32, np.int64, np.int32]


def _names(targets: Targets) -> Strings:
    """Classes that are words keep them, since `auto` looks for names in the text."""
    if all(isinstance(name, str) and name.strip() for name in targets.classes):
        return Strings.of(targets.classes)
    width = targets.rows.width
    return Strings.of(f"#{number:0{len(str(width))}}" for number in range(width))


@parameters
class _OverDocuments(Classifier):
    @abstractmethod
    def _batch(self, X: Any, reset: bool) -> Batch: ...

    def _index(self, X: Any, targets: Targets) -> tuple[Index, Array]:
        batch, names, rows = self._batch(X, reset=True), _names(targets), targets.rows
        check_consistent_length(batch.label_counts, rows.lengths)
        batch = replace(batch, labels=names.take(rows.ids), label_offsets=rows.offsets)
        index = build_index(batch, self._settings(), getattr(self, "vocabulary", None), in_memory)
        return index, index.labels.find(names)[: len(targets.classes)]

    def _features(self, X: Any) -> Features:
        return self.model_.classifier.ranker.features(self._batch(X, reset=False))


@parameters
class TextClassifier(Analysis, Weights, Votes, Centroids, Prototypes, Margins, _OverDocuments):
    """Any method, from raw text. `model_` is a `classmark.Model`, which explains and saves."""

    method: str = DEFAULT_METHOD
    vocabulary: Vocabulary = None

    def _settings(self) -> Settings:
        return Settings.of({k: v for k, v in self._given().items() if k != "vocabulary"})

    def _batch(self, X: Any, reset: bool) -> Batch:
        return text_batch(X)

    def __sklearn_tags__(self) -> Any:
        return for_text(super().__sklearn_tags__())


@parameters
class CategoricalNB(Smoothing, _OverDocuments):
    """Naive Bayes over rows of categories, as numbers. NaN is a missing cell."""

    def _settings(self) -> Settings:
        return Settings.of({"method": "categorical", **self._given()})

    def _batch(self, X: Any, reset: bool) -> Batch:
        X = validate_data(self, X, reset=reset, dtype=_NUMBERS, ensure_all_finite="allow-nan")
        by_column = np.ascontiguousarray(X.T, np.float64)
        blank, columns = Strings.blank(len(X)), {str(n): c for n, c in enumerate(by_column)}
        return Batch(blank, blank, blank, Strings.blank(0), blank.offsets, attributes=columns)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags
