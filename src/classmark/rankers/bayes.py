"""Naive Bayes: multinomial, Bernoulli, complement and categorical.

Multi-label is one label against the rest.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from classmark.analysis.analyzer import Features
from classmark.arrays import blockwise
from classmark.arrays.bundle import Arrays, Parameters
from classmark.arrays.rows import Rows
from classmark.index.index import Index
from classmark.rankers.likelihoods import (
    Bernoulli,
    Block,
    Categorical,
    Form,
    Multinomial,
    finite_log,
    is_zero,
)
from classmark.rankers.ranker import CERTAIN, TableRanker, TermWeights, logistic
from classmark.rankers.weights import label_sum, label_sums, weighted_sums
from classmark.runtime import spill
from classmark.runtime.arrays import Array


class NaiveBayes(TableRanker):
    """Raw scores are log-odds, which still differ where posteriors have rounded to 1."""

    def __init__(self, index: Index, parameters: Parameters) -> None:
        super().__init__(index, parameters)
        self._against_rest, self.tables = index.multilabel, parameters["bayes"]
        self.likelihood = _likelihood(index, self.tables["totals"])

    @classmethod
    def fit(cls, index: Index) -> Parameters:
        sums, totals = label_sums(index)
        likelihood, complement = _likelihood(index, totals), index.settings.method == "complement"
        uses_own, uses_rest = index.multilabel or not complement, index.multilabel or complement

        def odds(block: Block) -> Form:
            if not uses_rest:
                return likelihood.own(block, finite_log)
            rest = likelihood.rest(block, finite_log)
            return likelihood.own(block, finite_log) - rest if uses_own else -rest

        forms: dict[str, Callable[[Block], Form]] = {"odds": odds}
        if index.settings.alpha == 0 and uses_own:
            forms["own_zeros"] = lambda block: likelihood.own(block, is_zero)
        if index.settings.alpha == 0 and uses_rest:
            forms["rest_zeros"] = lambda block: likelihood.rest(block, is_zero)
        priors, others = finite_log(index.label_counts), index.documents - index.label_counts
        if index.multilabel:
            priors = np.where(others > 0, priors - finite_log(others), CERTAIN)
        whole = Block(sums, totals, likelihood.tokens(sums), first=True)
        arrays = {"totals": totals, "priors": priors * (not complement)}
        for name, form in forms.items():
            arrays |= _arrays(name, form, whole)
        return {"bayes": index.keep(arrays)}

    def _apply(self, name: str, documents: Rows, priors: Array | float = 0.0) -> Array:
        constant = self.tables[f"{name}.constant"] + priors
        per_length = self.tables[f"{name}.per_length"]
        if not isinstance(self.likelihood, Categorical):
            return weighted_sums(documents, self.tables, name, constant, per_length)
        scores = weighted_sums(documents, self.tables, name, constant)
        scores += self.likelihood.by_length(documents, per_length)
        return scores

    def _scores(self, documents: Rows) -> Array:
        """Log-odds if multi-label, or else log joint probabilities plus a document's constant."""
        scores = self._apply("odds", documents, self.tables["priors"])
        if self._against_rest:
            scores -= self.likelihood.rest_by_term(documents, finite_log)
        if "rest_zeros.constant" in self.tables:
            zeros = self._apply("rest_zeros", documents)
            scores[zeros + self.likelihood.rest_by_term(documents, is_zero) > 1e-4] = CERTAIN
        if "own_zeros.constant" in self.tables:
            scores[self._apply("own_zeros", documents) > 1e-4] = -np.inf
        return scores

    def raw_scores(self, features: Features) -> Array:
        scores = super().raw_scores(features)
        return scores if self._against_rest else odds_among(scores)

    def bounded(self, raw: Array) -> Array:
        return logistic(raw)

    def profile(self, label: int) -> TermWeights:
        """Terms are ordered by their part in the divergence between the label and the rest."""
        size, own = int(self.index.label_counts[label]), label_sum(self.index, label)
        inside = self.likelihood.probabilities(own, size)
        outside = self.likelihood.probabilities(
            np.maximum(self.tables["totals"] - own, 0), max(self.index.documents - size, 1)
        )
        telling = inside * np.log(np.maximum(inside, 1e-30) / np.maximum(outside, 1e-30))
        columns = {"probability": inside, "probability elsewhere": outside}
        return TermWeights(np.where(own > 0, telling, -np.inf), columns)


def _likelihood(index: Index, totals: Array) -> Multinomial:
    kinds = {"bernoulli": Bernoulli, "categorical": Categorical}
    return kinds.get(index.settings.method, Multinomial)(index, totals)


def _arrays(name: str, form_of: Callable[[Block], Form], whole: Block) -> Arrays:
    per_length, constant = f"{name}.per_length", f"{name}.constant"
    vectors: Arrays = {}

    def weigh(sums: Rows, terms: slice) -> Rows:
        spill.release()
        form = form_of(Block(sums, whole.totals[terms], whole.tokens, first=not vectors))
        vectors[per_length] = form.per_length
        vectors[constant] = vectors.get(constant, 0) + form.constant
        return sums.with_values(form.weights)

    return blockwise.map_blocks(whole.sums, weigh).arrays(name) | vectors


def odds_among(joint: Array) -> Array:
    """From log joint probabilities of exclusive labels to each one's log-odds against the rest."""
    rows, winners = np.arange(len(joint)), joint.argmax(axis=1)
    top = joint[rows, winners]
    odds: Array = joint - np.where(top > -np.inf, top, 0)[:, None]
    # The winner's rivals may all underflow beside it, so they are summed on their own scale.
    odds[rows, winners] = -np.inf
    second = np.maximum(odds[rows, odds.argmax(axis=1)], -CERTAIN)
    shares = np.exp(odds - second[:, None])
    rivals = shares.sum(axis=1)
    # Any other label is up against the winner, whose share is 1, and the other rivals.
    np.subtract(rivals[:, None], shares, out=shares)
    shares *= np.exp(second)[:, None]
    shares += 1
    odds -= np.log(shares, out=shares)
    odds[rows, winners] = np.where(top > -np.inf, -second - finite_log(rivals), -np.inf)
    return odds
