"""Naive Bayes log-likelihoods, kept sparse although smoothing gives every term a probability.

Each is written once over a function `log`. With the logarithm it gives the likelihood; with a test
for zero it counts the factors that are zero, which maximum likelihood needs.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classmark.arrays.rows import Rows
from classmark.index.index import Index
from classmark.rankers.weights import times_table
from classmark.runtime.arrays import Array

Log = Callable[[Array | float], Array]


def finite_log(values: Array | float) -> Array:
    """The logarithm, with 0 for the factors that `is_zero` counts."""
    logs = np.where(np.asarray(values) > 0, values, 1.0)
    return np.log(logs, out=logs)


def is_zero(values: Array | float) -> Array:
    return (np.asarray(values) <= 0).astype(np.float32)


def smoothed(counts: Array, alpha: Array | float, log: Log = finite_log) -> Array:
    """Return each count's log-likelihood over that of a term which its label never saw."""
    ratios: Array = log(counts + alpha) - log(alpha).astype(np.float32)
    return ratios


@dataclass(frozen=True)
class Block:
    """Some terms' rows of the terms x labels sums."""

    sums: Rows
    #: Those terms' totals over all documents.
    totals: Array
    #: What `Multinomial.tokens` makes of the sums of all terms.
    tokens: Array
    #: Constants add up over the blocks, so only the first has the part that is not its terms' own.
    first: bool

    def total_of_entries(self) -> Array:
        return self.sums.per_entry(self.totals.astype(np.float32))


@dataclass(frozen=True)
class Form:
    """A score for each label: document . weights + document length x per_length + constant."""

    #: One for each entry of a block.
    weights: Array
    #: For a table's categories it has a row for each column, as each has a length of its own.
    per_length: Array
    constant: Array

    def __sub__(self, other: Form) -> Form:
        return Form(
            *(
                mine - theirs
                for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
            )
        )

    def __neg__(self) -> Form:
        return Form(-self.weights, -self.per_length, -self.constant)


class Multinomial:
    """P(t | c) = (count(t, c) + alpha) / (tokens(c) + alpha V)."""

    def __init__(self, index: Index, totals: Array) -> None:
        self.alpha, self.totals = index.settings.alpha, totals
        self.sizes, self.documents = index.label_counts, index.documents
        self.weighting = index.weighting

    @cached_property
    def known(self) -> Array:
        """Which terms the model has."""
        by_weight = self.weighting.settings.kind != "text"
        known: Array = (self.weighting.scales if by_weight else self.totals) != 0
        return known

    @cached_property
    def vocabulary_size(self) -> int:
        return int(np.count_nonzero(self.known))

    def probabilities(self, sums: Array, size: int) -> Array:
        """P(t | c) of every term, for a class of `size` documents with these sums of weights."""
        shares: Array = (sums + self.alpha) / (
            (sums.sum() + self.alpha * self.vocabulary_size) or 1
        )
        return shares

    def own(self, block: Block, log: Log) -> Form:
        """The likelihood under each label."""
        weights = smoothed(block.sums.values, self.alpha, log)
        per_length = log(self.alpha) - self._normaliser(block.tokens, log)
        return Form(weights, per_length, np.zeros(block.sums.width))

    def rest(self, block: Block, log: Log) -> Form:
        """The likelihood under all the other documents, short of `rest_by_term`."""
        weights = log(block.total_of_entries() - block.sums.values + self.alpha)
        weights -= block.sums.per_entry(log(block.totals + self.alpha).astype(np.float32))
        per_length = -self._normaliser(self._all_tokens() - block.tokens, log)
        return Form(weights, per_length, np.zeros(block.sums.width))

    def rest_by_term(self, documents: Rows, log: Log) -> Array:
        """What `rest` leaves out: each term's part for labels that never saw the term."""
        logs = documents.values * log(self.totals[documents.ids] + self.alpha)
        return documents.with_values(logs).row_sums()[:, None]

    def tokens(self, sums: Rows) -> Array:
        return sums.column_sums()

    def _all_tokens(self) -> Array:
        return np.array(self.totals.sum())

    def _smoothing(self) -> Array:
        return np.array(self.alpha * self.vocabulary_size)

    def _normaliser(self, tokens: Array, log: Log) -> Array:
        # A label with no tokens is impossible under maximum likelihood, not 0 / 0.
        logs: Array = finite_log(tokens + self._smoothing()) * (log is finite_log)
        return logs


class Bernoulli(Multinomial):
    """P(t | c) = (documents(t, c) + alpha) / (N_c + 2 alpha), over present and absent terms."""

    def probabilities(self, sums: Array, size: int) -> Array:
        return (sums + self.alpha) / (size + 2 * self.alpha)

    def own(self, block: Block, log: Log) -> Form:
        alpha, sizes, sums = self.alpha, self.sizes, block.sums
        unseen_absent = log(sizes + alpha)
        absent = log(sizes.astype(np.float32)[sums.ids] - sums.values + alpha)
        absent -= unseen_absent.astype(np.float32)[sums.ids]
        weights = smoothed(sums.values, alpha, log) - absent
        constant = self.vocabulary_size * (unseen_absent - log(sizes + 2 * alpha))
        constant = constant * block.first + sums.with_values(absent).column_sums()
        return Form(weights, log(alpha) - unseen_absent, constant)

    def rest(self, block: Block, log: Log) -> Form:
        alpha, others, sums = self.alpha, self.documents - self.sizes, block.sums
        lacking = others.astype(np.float32)[sums.ids] - block.total_of_entries()
        absent = log(lacking + sums.values + alpha) - log(np.maximum(lacking, 0) + alpha)
        weights = super().rest(block, log).weights - absent
        constant = sums.with_values(absent).column_sums()
        if block.first:
            frequencies, terms = np.unique(self.totals[self.known], return_counts=True)
            unseen = self._by_size(lambda size: terms @ self._absent(frequencies, size, log))
            constant += unseen - self.vocabulary_size * log(others + 2 * alpha)
        return Form(weights, np.zeros(sums.width), constant)

    def rest_by_term(self, documents: Rows, log: Log) -> Array:
        def absent_sums(others: Array) -> Array:
            frequencies, places = np.unique(self.totals[documents.ids], return_inverse=True)
            uses = np.zeros((len(documents), len(frequencies)))
            np.add.at(uses, (documents.row_of_entries(), places), 1)
            sums: Array = uses @ self._absent(frequencies, others, log)
            return sums

        by_term: Array = super().rest_by_term(documents, log) - self._by_size(absent_sums)
        return by_term

    def _absent(self, frequencies: Array, others: Array, log: Log) -> Array:
        return log(np.maximum(others - frequencies[:, None], 0) + self.alpha)

    def _by_size(self, compute: Callable[[Array], Array]) -> Array:
        """Labels of one size share a value, and there are far fewer sizes than labels."""
        others, labels = self._distinct_sizes
        return compute(others)[..., labels]

    @cached_property
    def _distinct_sizes(self) -> tuple[Array, Array]:
        others, labels = np.unique(self.documents - self.sizes, return_inverse=True)
        return others, labels


class Categorical(Multinomial):
    """P(x | c) = (N(X_i = x, c) + alpha) / (N_c + alpha k_i): a multinomial for each column.

    A missing cell counts in neither N, and an unknown value is passed over like a missing one.
    """

    def by_length(self, documents: Rows, per_length: Array) -> Array:
        """The sum of `per_length` over each document's filled columns."""
        # Not by BLAS, whose sums change with the size of the batch.
        columns = self._columns.ids.take(documents.ids)
        filled = Rows(documents.offsets, columns, documents.values, len(per_length))
        return times_table(filled, per_length, np.zeros(per_length.shape[1]))

    def probabilities(self, sums: Array, size: int) -> Array:
        columns = self._columns.ids
        rows = np.bincount(columns, sums + self.alpha * self.known)[columns]
        shares: Array = (sums + self.alpha) / np.where(rows > 0, rows, 1)
        return shares

    @cached_property
    def _columns(self) -> Rows:
        width = len(self.weighting.settings.columns)
        return Rows.one_each(self.weighting.statistics["columns"], width)

    def tokens(self, sums: Rows) -> Array:
        return self._columns.transposed().times_dense(sums)

    def _all_tokens(self) -> Array:
        return self._columns.with_values(self.totals).column_sums()[:, None]

    def _smoothing(self) -> Array:
        return self.alpha * self._columns.with_values(self.known).column_sums()[:, None]
