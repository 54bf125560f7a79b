"""Which class serves which method."""

from __future__ import annotations

from importlib import import_module

from classmark.index.index import Index
from classmark.rankers.ranker import Ranker
from classmark.settings.settings import BAYES

# By name, so that a process imports only the method that it uses.
_RANKERS = {
    "auto": "auto.ranker.Auto",
    "gis": "gis.Gis",
    "knn": "knn.Knn",
    "linear": "linear.Linear",
    "rocchio": "rocchio.Rocchio",
    **dict.fromkeys(BAYES, "bayes.NaiveBayes"),
}


def ranker_for(index: Index) -> Ranker:
    module, _, name = _RANKERS[index.settings.method].rpartition(".")
    ranker: Ranker = getattr(import_module(f"classmark.rankers.{module}"), name)(index)
    return ranker
