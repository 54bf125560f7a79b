"""How `auto` scores while a model that began from names alone has too few documents to fit."""

from __future__ import annotations

import numpy as np

from classmark.arrays.bundle import Arrays
from classmark.arrays.rows import Rows
from classmark.index.index import Index
from classmark.rankers.auto.reranker import CandidateFeatures
from classmark.rankers.auto.schema import AnalyzedBatch, softmax_odds

#: The sources that need no training.
ROUGH_SOURCES = ("neighbours", "names", "priors", "embeddings")
_DEPTH, _THRESHOLD, _TITLE_WORDS = 30, -2.0, 20

#: Regressions with no negative weight, fitted on the training sets of Banking77 and MEDLINE with 0
#: to 280 documents. They are for one label a document and for several, and then with an encoder.
_CONSTANTS = (-2.0, -6.1, -2.3, -4.7)
_WEIGHTS = {
    "names.outermost": (0, 0.65, 0, 0.7),
    "names.weight": (0, 0.6, 0, 0.5),
    "names.alike.words": (0.5, 0, 0, 0),
    "in_text": (6.75, 1.7, 0.35, 1.4),
    "in_title": (0, 1.7, 0, 0.9),
    "neighbours.broad": (0, 5.65, 0, 5.7),
    "neighbours.first_ten": (0, 1.75, 0, 0),
    "neighbours.nearest": (8.5, 0.8, 1.15, 0),
    "priors.unused": (0.95, 0, 1.1, 0),
    "embeddings.ridge": (0, 0, 5.05, 3.3),
    "embeddings.name": (0, 0, 1.9, 1.35),
    "embeddings.prototype.gap": (0, 0, 8.2, 2.35),
}


def rough_odds(index: Index, batch: AnalyzedBatch, features: CandidateFeatures) -> Rows:
    """Return the candidates' log-odds by fixed weights."""
    case = 2 * (index.encoder is not None) + index.multilabel
    columns = dict(zip(features.table.columns, features.table.values.T, strict=True))
    # A synonym counts as the name itself, and a text as short as a title counts as one.
    found = columns["names.near"] > 0
    in_title = found & (columns["names.title_cover"] > 0.99)
    words = features.candidates.per_entry(np.diff(batch.tokens.rows.offsets[::2]))
    brevity = (_TITLE_WORDS / np.maximum(words, _TITLE_WORDS)) ** 2
    columns["in_text"] = np.maximum(columns["names.alike.letters"], found)
    columns["in_title"] = np.max(
        [columns["names.alike.title_letters"], in_title, brevity * columns["in_text"]], axis=0
    )
    terms = [by_case[case] * columns[name] for name, by_case in _WEIGHTS.items() if by_case[case]]
    scores = features.candidates.with_values(np.sum(terms, axis=0) + _CONSTANTS[case])
    return scores if index.multilabel else scores.with_values(softmax_odds(scores, 0))


def rough_rule(index: Index) -> Arrays:
    """Return a decision, as `learn_rule` does, that needs no held-out documents."""
    return {
        "rule": np.array([_DEPTH, 0, _THRESHOLD]), "thresholds": np.zeros(0),
        "keeps_best": np.array([False]), "floor": np.array([-np.inf]),
    }  # fmt: skip
