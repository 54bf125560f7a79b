"""Raw text as scikit-learn hands it over, and its conversion to a tf-idf matrix."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from classmark.analysis.analyzer import Terms
from classmark.analysis.document import Batch, Document
from classmark.analysis.language import stemmer
from classmark.analysis.tokens import tokenise
from classmark.analysis.weighting import Weighting
from classmark.arrays.lexicon import Lexicon
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings, Unencoded
from classmark.runtime import pool
from classmark.runtime.arrays import Array
from classmark.runtime.errors import InputError
from classmark.settings.settings import Settings
from classmark.sklearn.parameters import Analysis, Estimator, Weights, parameters


def _titles_and_texts(texts: Any) -> tuple[Strings, Unencoded]:
    """Return the titles and texts of strings or documents, ignoring ids and labels."""
    if isinstance(texts, str | bytes):
        raise InputError("Give a list of texts, and not one string.")
    if len(getattr(texts, "shape", ())) > 1:
        raise InputError(f"Give one column of texts, and not a table of shape {texts.shape}.")
    texts = list(texts)
    if set(map(type, texts)) <= {str}:
        return Strings.blank(len(texts)), Unencoded(texts)
    for row, text in enumerate(texts):
        if not isinstance(text, str | Document):
            raise InputError(
                f"Text {row} is {str(text)[:40]} ({type(text).__name__}), and not a string. "
                "Decode bytes first, and give '' for a missing text."
            )
    titles = Strings.of(text.title if isinstance(text, Document) else "" for text in texts)
    return titles, Unencoded([text.text if isinstance(text, Document) else text for text in texts])


def text_batch(X: Any) -> Batch:
    titles, texts = _titles_and_texts(X)
    blank, encoded = Strings.blank(len(titles)), texts.slice(slice(None))
    return Batch(blank, titles, encoded, Strings.blank(0), blank.offsets)


def for_text(tags: Any) -> Any:
    """Return an estimator's tags, changed to say that it takes raw text."""
    tags.input_tags.string, tags.input_tags.two_d_array = True, False
    return tags


def _terms(texts: Any, settings: Settings) -> Terms:
    return Terms(tokenise(*_titles_and_texts(texts), settings.language), settings)


def _matrix(rows: Rows) -> Any:
    """Return a CSR matrix that takes over the rows' arrays, which nothing else may hold."""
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
        """Return each column's term. A word pair starts with "+", and an n-gram with "#"."""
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
