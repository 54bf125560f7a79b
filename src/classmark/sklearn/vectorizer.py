"""Raw text to a tf-idf matrix."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from classmark.analysis.analyzer import Terms
from classmark.analysis.language import stemmer
from classmark.analysis.tokens import tokenise
from classmark.analysis.weighting import Weighting
from classmark.arrays.lexicon import Lexicon
from classmark.arrays.rows import Rows
from classmark.runtime import pool
from classmark.runtime.arrays import Array
from classmark.runtime.errors import InputError
from classmark.settings.settings import Settings
from classmark.sklearn.parameters import Analysis, Estimator, Weights, parameters
from classmark.sklearn.texts import for_text, titles_and_texts


def _terms(texts: Any, settings: Settings) -> Terms:
    return Terms(tokenise(*titles_and_texts(texts)), settings)


def _matrix(rows: Rows) -> Any:
    """Rows that nothing else holds, so that the matrix can take their arrays without a copy."""
    # Writable, since SciPy sorts them in place.
    rows.ids.setflags(write=True)
    rows.values.setflags(write=True)
    narrow = max(len(rows.ids), rows.width) < 2**31
    ids = rows.ids.view(np.int32) if narrow else rows.ids.astype(np.int64)
    return csr_matrix((rows.values, ids, rows.offsets.astype(ids.dtype)), (len(rows), rows.width))


@parameters
class Vectorizer(TransformerMixin, Analysis, Weights, Estimator, auto_wrap_output_keys=None):  # type: ignore[misc, call-arg]
    """Texts to a CSR matrix of float32, with the weights of `TfidfVectorizer` by default.

    Columns are in an order that the training texts settle, and not in that of the alphabet.
    """

    stem: bool | None = False
    tf: str | None = "raw"
    idf: str | None = "smooth"

    def fit(self, X: Any, y: Any = None) -> Self:
        with pool.using_threads(self.threads):
            self._learn(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        with pool.using_threads(self.threads):
            counts = self._learn(X)
            return _matrix(self.weighting_.documents(counts))

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        with pool.using_threads(self.threads):
            _, counts = _terms(X, self.weighting_.settings).count(self.terms_)
            return _matrix(self.weighting_.documents(counts))

    def _learn(self, texts: Any) -> Rows:
        settings = Settings.of({"method": "knn", **self._given()})
        stemmer(settings.language)  # An unknown language is refused even without stemming.
        terms, counts = _terms(texts, settings).count(Lexicon(), grow=True)
        if not len(terms):
            raise InputError("There are no terms: every text is empty, or has only stop words.")
        self.terms_, self.weighting_ = terms, Weighting.fit(settings, [counts], len(terms))
        self.__dict__.pop("vocabulary_", None)
        return counts

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Each column's term. A word pair starts with "+", and a character n-gram with "#"."""
        check_is_fitted(self)
        return np.array(self.terms_.strings().decoded(), object)

    @cached_property
    def vocabulary_(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.get_feature_names_out())}

    @property
    def idf_(self) -> Array:
        check_is_fitted(self)
        return self.weighting_.scales.astype(np.float64)

    def __sklearn_tags__(self) -> Any:
        return for_text(super().__sklearn_tags__())
