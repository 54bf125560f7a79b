"""The one scorer for every tool: slow, obvious, and sharing no code with classmark."""

from collections.abc import Sequence
from itertools import groupby
from math import log2
from statistics import fmean

Ranked = Sequence[tuple[str, float]]
"""One document's labels and scores, best first."""
Truth = Sequence[set[str]]

CALIBRATED_FROM = 0.1
_CALIBRATION_BINS = 10


def rank_metrics(truth: Truth, rankings: Sequence[Ranked]) -> dict[str, float]:
    """Means over the documents that have a true label; accuracy where each has exactly one."""
    documents = [
        ([label in true for label, _ in ranked], len(true))
        for true, ranked in zip(truth, rankings, strict=True)
        if true
    ]
    first_right = fmean(any(hits[:1]) for hits, _ in documents)
    if all(size == 1 for _, size in documents):
        return {"accuracy": first_right}
    return {
        "nDCG@10": fmean(
            _dcg(hits[:10]) / _dcg([True] * min(size, 10)) for hits, size in documents
        ),
        "P@1": first_right,
        "F1@5": fmean(2 * sum(hits[:5]) / (5 + size) for hits, size in documents),
    }


def micro_f1(truth: Truth, decisions: Sequence[Ranked]) -> float:
    outcomes = _outcomes(truth, decisions)
    return 2 * sum(right for _, right in outcomes) / (len(outcomes) + sum(map(len, truth)))


def best_micro_f1(truth: Truth, rankings: Sequence[Ranked]) -> float:
    """Micro-F1 at the global threshold that is best on these very documents, which flatters."""
    wanted = sum(map(len, truth))
    best, given, right = 0.0, 0, 0
    by_score = sorted(_outcomes(truth, rankings), reverse=True)
    for _, tied in groupby(by_score, key=lambda outcome: outcome[0]):
        for _, is_right in tied:
            given += 1
            right += is_right
        best = max(best, 2 * right / (given + wanted))
    return best


def calibration_error(truth: Truth, rankings: Sequence[Ranked]) -> float:
    """The gap between score and share right, averaged over equal-width bins by their size."""
    scored = [outcome for outcome in _outcomes(truth, rankings) if outcome[0] >= CALIBRATED_FROM]
    gaps = [0.0] * _CALIBRATION_BINS
    for score, right in scored:
        gaps[min(int(score * _CALIBRATION_BINS), _CALIBRATION_BINS - 1)] += score - right
    return sum(map(abs, gaps)) / len(scored) if scored else float("nan")


def _outcomes(truth: Truth, rankings: Sequence[Ranked]) -> list[tuple[float, bool]]:
    return [
        (score, label in true)
        for true, ranked in zip(truth, rankings, strict=True)
        for label, score in ranked
    ]


def _dcg(hits: Sequence[bool]) -> float:
    return sum(hit / log2(rank + 2) for rank, hit in enumerate(hits))
