"""`linear`: a discriminative sparse prototype for each label."""

from __future__ import annotations

import numpy as np

from classmark.arrays import blockwise
from classmark.arrays.rows import Rows
from classmark.index.folds import content_order
from classmark.index.index import Arrays, Index
from classmark.rankers.margins import Recipe, train_margins
from classmark.rankers.negatives import Miner
from classmark.rankers.ranker import TableRanker, TermWeights, logistic
from classmark.rankers.weights import weighted_sums
from classmark.runtime.arrays import Array


class Linear(TableRanker):
    """The raw score is a margin. A label that came after training has none until a refit."""

    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self.prototypes = index.learned("linear", self._train)
        biases = self.prototypes["biases"]
        self._biases = np.append(biases, np.full(len(index.labels) - len(biases), -np.inf))

    def _train(self) -> Arrays:
        index, order = self.index, content_order(self.index)
        vectors, labels = (
            blockwise.concat_spilling(blockwise.reordered(rows, order))
            for rows in (index.vectors(), index.label_rows)
        )
        text = self.settings.kind == "text"
        miner = Miner(vectors, labels, index.terms.strings() if text else None)
        recipe = Recipe.for_text(int(np.count_nonzero(index.label_counts)), self.settings.cost)
        if not text:
            recipe = Recipe(self.settings.cost, contrast=0, own_terms=False, epochs=50, smallest=0)
        weights, biases = train_margins(vectors, miner.examples(vectors), recipe)
        return blockwise.transposed(weights).arrays("weights") | {"biases": biases}

    def _scores(self, queries: Rows) -> Array:
        return weighted_sums(queries, self.prototypes, "weights", self._biases)

    def bounded(self, raw: Array) -> Array:
        return logistic(raw)

    def profile(self, label: int) -> TermWeights:
        table = Rows.stored(self.prototypes, "weights", len(self._biases))
        weights = table.where(table.ids == label).row_sums()
        return TermWeights.of("weight", np.pad(weights, (0, len(self.index.terms) - len(weights))))
