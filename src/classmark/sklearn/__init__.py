"""classmark as scikit-learn estimators. No other part of the package imports scikit-learn."""

from importlib.util import find_spec

if not find_spec("sklearn"):
    raise ImportError(
        "classmark.sklearn needs scikit-learn. Install it with: pip install 'classmark[sklearn]'"
    )

from classmark.sklearn.estimators import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GisClassifier,
    KnnClassifier,
    LinearClassifier,
    MultinomialNB,
    RocchioClassifier,
    TextClassifier,
)
from classmark.sklearn.vectorizer import Vectorizer

__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "GisClassifier",
    "KnnClassifier",
    "LinearClassifier",
    "MultinomialNB",
    "RocchioClassifier",
    "TextClassifier",
    "Vectorizer",
]
