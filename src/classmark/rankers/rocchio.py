"""Rocchio: one prototype a label, alpha x mean(its documents) - beta x mean(the others)."""

from __future__ import annotations

import numpy as np

from classmark.arrays import blockwise
from classmark.arrays.bundle import Parameters
from classmark.arrays.rows import Rows
from classmark.index.index import Index
from classmark.kernels.scores import weigh_sums
from classmark.rankers.ranker import TableRanker, TermWeights
from classmark.rankers.weights import label_sums, weighted_sums, weights_of
from classmark.runtime.arrays import Array, frozen


class Rocchio(TableRanker):
    """A prototype is its sparse `weights` plus `shares` times the `totals` of all documents."""

    def __init__(self, index: Index, parameters: Parameters) -> None:
        super().__init__(index, parameters)
        self.prototypes = parameters["rocchio"]

    @classmethod
    def fit(cls, index: Index) -> Parameters:
        sums, totals = label_sums(index)
        sizes = index.label_counts
        others = len(index) - sizes
        shares = -index.settings.beta / np.maximum(others, 1) * (others > 0)
        factors = index.settings.alpha / np.maximum(sizes, 1) - shares
        norms = np.zeros(sums.width)

        def weigh(block: Rows, terms: slice) -> Rows:
            weights, clip = np.empty(len(block.ids), np.float32), index.settings.clip
            columns = factors.astype(np.float32), shares.astype(np.float32)
            weigh_sums(*block.parts, frozen(totals[terms]), *columns, clip, weights, norms)
            block = block.with_values(weights)
            return block.where(weights > 0) if clip else block

        sums = blockwise.map_blocks(sums, weigh)
        if index.settings.clip:
            shares = np.zeros_like(shares)
        norms += shares**2 * (totals @ totals)
        arrays = {"shares": shares, "totals": totals, "norms": np.sqrt(np.maximum(norms, 0))}
        return {"rocchio": index.keep(sums.arrays("weights") | arrays)}

    def _scores(self, queries: Rows) -> Array:
        norms = self.prototypes["norms"]
        scores = weighted_sums(queries, self.prototypes, "weights", np.zeros(len(norms)))
        if not self.settings.clip:
            common = queries.with_values(queries.values * self.prototypes["totals"][queries.ids])
            scores += np.outer(common.row_sums(), self.prototypes["shares"])
        lengths = queries.row_norms()[:, None]
        if self.settings.similarity == "cosine":
            scores *= 1 / np.where(norms > 0, norms, 1)
            scores *= 1 / np.where(lengths > 0, lengths, 1)
        elif self.settings.similarity == "euclidean":
            squares = lengths**2 + norms**2 - 2 * scores
            # Stored weights have seven digits; below that, a difference is only rounding.
            scores = -np.sqrt(np.where(squares > 3e-7 * lengths**2, squares, 0))
        return scores

    def profile(self, label: int) -> TermWeights:
        shares = self.prototypes["shares"]
        weights = weights_of(self.prototypes, "weights", np.arange(len(shares)) == label)
        return TermWeights.of("weight", weights + shares[label] * self.prototypes["totals"])

    def bounded(self, raw: Array) -> Array:
        if self.settings.similarity == "euclidean":
            raw = 1 / (1 - raw)
        elif self.settings.similarity == "dot":
            raw = 1 - 1 / (1 + np.maximum(raw, 0))
        return np.clip(raw, 0, 1)
