"""Ranks stored documents by how likely their labels are wrong or missing.

Each document is scored by a model that saw neither it nor its near-duplicates. Suspicion is the
chance of a mistake by Bayes' rule, if mistakes fall on labels in proportion to their use.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from classmark.analysis.document import Document
from classmark.arrays.rows import Rows
from classmark.explain.results import Evidence
from classmark.index.folds import assign_folds
from classmark.model.documents import documents_at
from classmark.prediction.classifier import Classifier
from classmark.runtime import progress
from classmark.runtime.arrays import Array
from classmark.runtime.errors import InputError
from classmark.settings.parsing import require_whole
from classmark.settings.settings import Settings

if TYPE_CHECKING:
    from classmark.index.index import Index
    from classmark.model.model import Model

#: The odds of a mistake before any evidence. They scale all odds alike.
_PRIOR_ODDS = 0.05
#: With several labels a document, the evidence must multiply the odds by this for a finding.
_LEAST_RATIO = 4.0
_FOLDS, _SMALL_CORPUS, _DEPTH = 5, 5000, 100
#: The settings that shaped the stored counts.
_ANALYSIS = ("language", "stem", "stop_list", "title_weight", "pairs", "grams")
#: Keeps a score that was rounded to 0 or 1 from being a certainty.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Finding:
    """A stored document whose labels deserve a second look."""

    id: str
    #: In 0..1. It orders findings, and is no calibrated probability.
    suspicion: float
    labels: tuple[str, ...]
    #: One of `labels` that may be wrong.
    doubted: str | None
    #: A label that may be right, and its held-out score.
    suggested: str | None
    score: float | None
    #: The ids of near-duplicates that have other labels.
    duplicates: tuple[str, ...]
    title: str
    text: str
    #: For the suggested label.
    evidence: Evidence | None = None

    def as_dict(self) -> dict[str, Any]:
        record = {field.name: getattr(self, field.name) for field in fields(self)}
        return record | {"evidence": self.evidence and self.evidence.as_dict()}


def audit(model: Model, limit: int | None, explain: bool) -> list[Finding]:
    """See `Model.audit`."""
    if limit is not None:
        require_whole("limit", limit)
    index = model.index
    if index.settings.search_only:
        raise InputError("This model was made with --search-only, so it has no labels to audit.")
    if len(np.unique(index.groups)) < 2:
        raise InputError("An audit needs at least two different stored documents to compare.")
    scores, given = _held_out_scores(model), index.label_rows
    suggested, best_other = _row_best(scores.where(~given.contains(scores)))
    own = scores.at(given).astype(np.float64)
    ratios = _doubt_ratios(index, own, scores.contains(given), best_other)
    doubted, doubt = _row_best(given.with_values(ratios))
    if index.multilabel:
        omission = best_other / (1 - best_other + _ROUNDING)
        odds = _PRIOR_ODDS * np.maximum(doubt, omission)
        doubted[doubt < _LEAST_RATIO], suggested[omission < _LEAST_RATIO] = -1, -1
    else:
        odds, agreed = _PRIOR_ODDS * doubt, best_other <= _row_best(given.with_values(own))[1]
        doubted[agreed], suggested[agreed] = -1, -1

    listed, duplicates = (doubted >= 0) | (suggested >= 0), dict[int, Array]()
    for members in _disagreeing_groups(index):
        listed[members] = True
        # One of them is very likely wrong, whatever the model makes of the text.
        likeliest = members[np.argmax(odds[members])]
        odds[likeliest] = max(odds[likeliest], 1.0)
        duplicates |= dict.fromkeys(members.tolist(), members)
    numbers = np.flatnonzero(listed)
    numbers = numbers[np.lexsort([index.fingerprints[numbers], -odds[numbers]])][:limit]

    def name(label: int) -> str | None:
        return index.labels.spellings(np.array([label]))[0] if label >= 0 else None

    def differing(number: int) -> tuple[str, ...]:
        labels = _label_set(given, number)
        others = (n for n in duplicates.get(number, ()) if _label_set(given, n) != labels)
        return tuple(index.ids[other] for other in others)

    documents = list(documents_at(index, numbers))
    findings = [
        Finding(
            str(document.id), round(float(odds[n] / (1 + odds[n])), 6), document.labels,
            name(doubted[n]), name(suggested[n]),
            round(float(best_other[n]), 6) if suggested[n] >= 0 else None,
            differing(n), document.title, document.text,
        )
        for n, document in zip(numbers.tolist(), documents, strict=True)
    ]  # fmt: skip
    if explain:
        with progress.task("Finding evidence", len(findings)) as advance:
            for place, label in enumerate(suggested[numbers].tolist()):
                if label >= 0:
                    evidence = _evidence(model, documents[place], label)
                    findings[place] = replace(findings[place], evidence=evidence)
                advance(1)
    return findings


def _held_out_scores(model: Model) -> Rows:
    """Return each stored document's best labels with scores in 0..1, from the other folds."""
    classifier, index = model.classifier, model.index
    if (settings := index.settings).kind == "text":
        # Suspicion needs probabilities, and the default method's are the best to be had.
        if not settings.traits.is_calibrated:
            settings = Settings.of({name: getattr(settings, name) for name in _ANALYSIS})
        # Afresh, since an update leaves term weights that know nothing of its words.
        classifier = Classifier.fit(index.afresh(settings))
    folds = assign_folds(index, _FOLDS if len(index) > _SMALL_CORPUS else 2 * _FOLDS)
    ranking = classifier.ranker.out_of_fold([folds == fold for fold in np.unique(folds)], _DEPTH)
    ranking = ranking.take(np.argsort(np.argsort(folds, kind="stable")))
    return ranking.with_values(classifier.scores(ranking))


def _row_best(rows: Rows) -> tuple[Array, Array]:
    """Return each row's id of the highest value and that value, or -1 and 0 for an empty row."""
    order = np.lexsort([-rows.values, rows.row_of_entries()])
    ids, values, filled = np.full(len(rows), -1), np.zeros(len(rows)), rows.lengths > 0
    firsts = order[rows.offsets[:-1][filled]]
    ids[filled], values[filled] = rows.ids[firsts], rows.values[firsts]
    return ids, values


def _doubt_ratios(index: Index, scores: Array, ranked: Array, best_other: Array) -> Array:
    """Return the likelihood ratio of a mistake for each entry of `index.label_rows`.

    `scores` are those entries' held-out scores, and `ranked` says whether they had one at all.
    A low score says little of a label that the model often misses, as it does a rare one.
    """
    given, counts = index.label_rows, index.label_counts
    shares = counts[given.ids] / len(index)
    missed = ~ranked | (scores <= 0)
    missed_by_others = np.bincount(given.ids, missed)[given.ids] - missed
    # Smoothed so that a label of one document is always missed, and a common one seldom.
    smoothing = 1 / counts[given.ids]
    miss_rates = (missed_by_others + smoothing) / (counts[given.ids] - 1 + smoothing)
    against = 1 - scores if index.multilabel else best_other[given.row_of_entries()]
    ratios: Array = (against + _ROUNDING) / (scores / shares + miss_rates)
    return ratios


def _label_set(rows: Rows, number: int) -> frozenset[int]:
    return frozenset(rows.ids[rows.offsets[number] : rows.offsets[number + 1]].tolist())


def _disagreeing_groups(index: Index) -> list[Array]:
    """Return the numbers in each group of near-duplicates whose labels are not all the same."""
    if index.settings.kind != "text":  # Equal rows of a table are separate observations.
        return []
    _, groups, sizes = np.unique(index.groups, return_inverse=True, return_counts=True)
    members = defaultdict(list)
    for number in np.flatnonzero(sizes[groups] > 1).tolist():
        members[groups[number]].append(number)
    return [
        np.array(numbers)
        for numbers in members.values()
        if len({_label_set(index.label_rows, number) for number in numbers}) > 1
    ]


def _evidence(model: Model, document: Document, label: int) -> Evidence | None:
    spelling = model.index.labels.identifiers[label]
    # A few, since `within` lets narrower labels through as well.
    (prediction,) = model.predict([document], 3, within=[spelling], explain=True)
    return next((s.evidence for s in prediction if (s.uri or s.label) == spelling), None)
