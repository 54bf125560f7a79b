"""`linear`: a discriminative sparse prototype for each label."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from classmark.arrays import blockwise
from classmark.arrays.axes import Axes, Axis, Shape
from classmark.arrays.bundle import Parameters
from classmark.arrays.rows import Rows
from classmark.index.folds import content_order
from classmark.index.index import Index
from classmark.rankers.negatives import approximate_neighbours, mine_examples
from classmark.rankers.ranker import TableRanker, TermWeights, logistic
from classmark.rankers.svm import SvmParams, train_svm
from classmark.rankers.weights import weighted_sums
from classmark.runtime.arrays import Array


class Linear(TableRanker):
    """The raw score is a margin. A label that came after training has none until a refit."""

    AXES: ClassVar[Axes] = {
        "linear": {
            "weights": Shape(Axis.TERM, Axis.LABEL),
            "biases": Shape(Axis.LABEL, fill=-np.inf),
        }
    }

    def __init__(self, index: Index, parameters: Parameters) -> None:
        super().__init__(index, parameters)
        self.prototypes = parameters["linear"]
        biases = self.prototypes["biases"]
        self._biases = np.append(biases, np.full(len(index.labels) - len(biases), -np.inf))

    @classmethod
    def fit(cls, index: Index) -> Parameters:
        order, cost, neighbours = content_order(index), index.settings.cost, None
        vectors, labels = (
            blockwise.concat_spilling(blockwise.reordered(rows, order))
            for rows in (index.vectors(), index.label_rows)
        )
        svm = SvmParams(cost, contrast=0, own_terms=False, epochs=50, smallest=0)
        if index.settings.kind == "text":
            svm = SvmParams.for_text(int(np.count_nonzero(index.label_counts)), cost)
            neighbours = approximate_neighbours(vectors, labels, index.terms.strings())
        weights, biases = train_svm(vectors, mine_examples(vectors, labels, neighbours), svm)
        arrays = blockwise.transposed(weights).arrays("weights") | {"biases": biases}
        return {"linear": index.keep(arrays)}

    @classmethod
    def update(cls, parameters: Parameters, before: Index, after: Index) -> Parameters:
        return {}

    def _scores(self, queries: Rows) -> Array:
        return weighted_sums(queries, self.prototypes, "weights", self._biases)

    def bounded(self, raw: Array) -> Array:
        return logistic(raw)

    def profile(self, label: int) -> TermWeights:
        table = Rows.stored(self.prototypes, "weights", len(self._biases))
        weights = table.where(table.ids == label).row_sums()
        return TermWeights.of("weight", np.pad(weights, (0, len(self.index.terms) - len(weights))))
