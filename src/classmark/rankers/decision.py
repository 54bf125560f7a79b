"""The rule that turns a ranking into the labels that a model stands behind."""

from __future__ import annotations

import numpy as np

from classmark.arrays.ranking import Ranking, head, score_at
from classmark.index.index import Arrays, Index
from classmark.rankers.heldout import HeldOut, held_out
from classmark.rankers.ranker import CERTAIN
from classmark.rankers.thresholds import best_cut, label_thresholds, worth
from classmark.runtime import pool
from classmark.runtime.arrays import Array
from classmark.settings.settings import BAYES, Settings

_RELATIVE_CHOICES = np.linspace(0, 1, 21).tolist()
_SHARES_OF_RELATIVE = np.array([1, 2 / 3, 1 / 3, 0])
# New documents are less like the training set than its own held-out ones, and a lower F1 calls
# for lower thresholds. Where they are alike after all, F1 is nearly flat and little is lost.
_KEPT_ON_NEW_DOCUMENTS = 0.9
_LEAST_DEPTH = 10
#: The log-odds of a stored text's own labels, which pass any rule.
_AS_STORED = 2.9
#: With fewer documents than this share that have several labels, every text gets its best one.
_ROUTER_SHARE = 0.25


class Decision:
    """Single-label: the best label. Multi-label: score - relative x best score >= threshold."""

    def __init__(self, index: Index) -> None:
        self.multilabel, self._settings = index.multilabel, index.settings
        self.depth, self.relative, self.threshold = 1, 0.0, -np.inf
        self._by_label, self._keeps_best = np.zeros(0), True
        if self.multilabel:
            rule = index.learned("decision", lambda: _learn(index))
            depth, self.relative, self.threshold = rule["rule"].tolist()
            self.depth, self._by_label = int(depth), rule["thresholds"]
            self._keeps_best = bool(rule["keeps_best"][0])
        elif index.several_labels and index.settings.method == "auto":
            self.depth, self.threshold = _LEAST_DEPTH, np.inf

    def thresholds(self, labels: Array) -> Array:
        """A label that came after training takes the global threshold."""
        thresholds, known = np.full(len(labels), self.threshold), labels < len(self._by_label)
        thresholds[known] = self._by_label[labels[known]]
        return thresholds

    def apply(self, ranking: Ranking) -> Ranking:
        """`ranking` is `depth` deep."""
        if self.depth == 1:
            return ranking
        scores, tops = _levels(ranking, self._settings)
        stored = (scores >= _AS_STORED) & (self._settings.method == "auto")
        passes = scores - self.relative * tops >= self.thresholds(ranking.ids)
        passed = ranking.where(passes | stored)
        if not self._keeps_best:
            return passed
        fallback = ranking.per_entry(passed.lengths == 0) & (ranking.place_of_entries() == 0)
        return ranking.where(passed.contains(ranking) | fallback)


def _levels(ranking: Ranking, settings: Settings) -> tuple[Array, Array]:
    """Each entry's score, and the best of its row, on a scale that documents have in common."""
    if settings.method not in BAYES:
        scores = ranking.values.astype(np.float64)
        return scores, ranking.per_entry(score_at(ranking, 0).astype(np.float64))
    # Log-odds grow with the length of a text. Over the largest in the row they do not.
    doubtful = ranking.values < CERTAIN / 2
    rest = ranking.where(doubtful)
    scales = rest.with_values(np.abs(rest.values)).row_maxima(1).astype(np.float64)
    scores = np.where(doubtful, ranking.values / ranking.per_entry(scales), 4)
    return scores, ranking.per_entry(score_at(rest, 0) / scales)


def decision_depth(index: Index) -> int:
    return int(max(_LEAST_DEPTH, 2 * np.quantile(index.label_rows.lengths, 0.99)))


def _learn(index: Index) -> Arrays:
    depth = decision_depth(index)
    return learn_rule(index, held_out(index, depth), depth)


def learn_rule(index: Index, held: HeldOut, depth: int) -> Arrays:
    """The learned part "decision": the rule with the best micro-F1 on held-out documents."""
    held = HeldOut(head(held.ranking, depth), held.truth)
    score, relative, threshold = best_rule(held, index.settings)
    thresholds, right, wanted = np.zeros(0), held.right, len(held.truth.ids)
    scores, tops = _levels(held.ranking, index.settings)
    expected = score * _KEPT_ON_NEW_DOCUMENTS
    if score > 0:
        threshold = best_cut(scores - relative * tops, right, wanted, expected)[1]
    if score > 0 and index.settings.thresholds == "label":
        most = worth(right, expected)[scores - relative * tops >= threshold].sum()

        def by_label(share: float) -> tuple[float, float, int, Array]:
            margins = scores - share * tops
            common = best_cut(margins, right, wanted, expected)[1]
            return share, common, *label_thresholds(held, margins, common, expected)

        # Labels with thresholds of their own may have less need of the document's best score.
        shares = list(dict.fromkeys(relative * _SHARES_OF_RELATIVE))
        for share, common, gain, own in pool.parallel(by_label, shares):
            if gain > most:
                most, relative, threshold, thresholds = gain, share, common, own
    # Only `auto` has probabilities, by which even the best label can be ruled out.
    routes = index.several_labels < _ROUTER_SHARE * len(index)
    keeps_best = np.array([routes or index.settings.method != "auto"])
    rule = np.array([depth, relative, threshold])
    return {"rule": rule, "thresholds": thresholds, "keeps_best": keeps_best}


def best_rule(held: HeldOut, settings: Settings) -> tuple[float, float, float]:
    """The best micro-F1 on held-out documents, and the `relative` and `threshold` that reach it."""
    right, wanted = held.right, len(held.truth.ids)
    scores, tops = _levels(held.ranking, settings)
    rules = pool.parallel(
        lambda r: (*best_cut(scores - r * tops, right, wanted), r), _RELATIVE_CHOICES
    )
    score, threshold, relative = max(rules, key=lambda rule: rule[0])
    # Held-out documents that teach nothing leave the plain rule: the best label and its ties.
    return (score, relative, threshold) if score > 0 else (0.0, 1.0, 0.0)
