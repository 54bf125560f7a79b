"""scikit-learn's `y` as rows of label numbers, and rankings as `y` again."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from classmark.base.arrays import Array
from classmark.base.errors import InputError
from classmark.values.ranking import Ranking
from classmark.values.rows import Rows


class Targets:
    """One class a row, or an indicator matrix with a column for each label."""

    def __init__(self, y: Any) -> None:
        if y is None:
            raise InputError("This classifier requires y to be passed, but the target y is None.")
        kind = type_of_target(y, input_name="y", raise_unknown=True)
        self.multilabel = kind == "multilabel-indicator"
        if self.multilabel:
            y = check_array(y, accept_sparse="csr", dtype=None)
            self.classes, self._dtype = np.arange(y.shape[1]), y.dtype
            marked = Rows.from_scipy(csr_array(y > 0))
            # The index keeps only labelled rows, so the rest get a label that is never shown.
            spare = np.where(marked.lengths == 0, marked.width, -1)
            rows = Rows.beside([marked, Rows.one_each(spare, marked.width + 1)])
            self.rows = rows.with_values(None)
        else:
            check_classification_targets(y := column_or_1d(y, warn=True))
            self.classes, numbers = np.unique(y, return_inverse=True)
            self.rows = Rows.one_each(numbers, len(self.classes))
        self.shares = self.rows.column_counts()[: len(self.classes)] / max(1, len(self.rows))

    def like_y(self, chosen: Ranking) -> Array:
        """`chosen` has class numbers. A row that needs a class and has none gets the commonest."""
        if self.multilabel:
            marks = np.zeros((len(chosen), len(self.classes)), self._dtype)
            marks[chosen.row_of_entries(), chosen.ids] = 1
            return marks
        numbers = np.full(len(chosen), self.shares.argmax())
        answered = np.flatnonzero(chosen.lengths)
        numbers[answered] = chosen.ids[chosen.offsets[answered]]
        return self.classes.take(numbers)
