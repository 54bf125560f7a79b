"""scikit-learn's `y` as rows of label numbers, and rankings as `y` again."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from classmark.arrays.ranking import Ranking
from classmark.arrays.rows import Rows
from classmark.index.matrix import checked_rows
from classmark.runtime.arrays import Array
from classmark.runtime.errors import InputError


class Targets:
    """One class a row, or an indicator matrix with a column for each label."""

    def __init__(self, y: Any) -> None:
        if y is None:
            raise InputError("This classifier requires y to be passed, but the target y is None.")
        plain = _plain_classes(y)
        kind = None if plain is not None else type_of_target(y, input_name="y", raise_unknown=True)
        self.multilabel = kind == "multilabel-indicator"
        if self.multilabel:
            y = check_array(y, accept_sparse="csr", dtype=None)
            self.classes, self._dtype = np.arange(y.shape[1]), y.dtype
            marked = checked_rows(y > 0, "target")
            # The index keeps only labelled rows, so the rest get a label that is never shown.
            spare = np.where(marked.lengths == 0, marked.width, -1)
            rows = Rows.beside([marked, Rows.one_each(spare, marked.width + 1)])
            self.rows = rows.with_values(None)
        else:
            if plain is None:
                check_classification_targets(y := column_or_1d(y, warn=True))
            self.classes, numbers = plain or np.unique(y, return_inverse=True)
            self.rows = Rows.one_each(numbers, len(self.classes))
        self.shares = self.rows.column_counts()[: len(self.classes)] / max(1, len(self.rows))

    def marked(self, chosen: Ranking) -> Array:
        """Return a (rows, classes) indicator matrix, from rows of class numbers."""
        marks = np.zeros((len(chosen), len(self.classes)), self._dtype)
        marks[chosen.row_of_entries(), chosen.ids] = 1
        return marks

    def named(self, numbers: Array) -> Array:
        """Return the classes with these numbers. A row with -1 gets the commonest."""
        return self.classes.take(np.where(numbers < 0, self.shares.argmax(), numbers))


def _plain_classes(y: Any) -> tuple[Array, Array] | None:
    """Return the classes and each row's number, or None if `y` needs scikit-learn's checks.

    Those cost more than a small fit: they sort `y` several times.
    """
    if getattr(getattr(y, "dtype", None), "kind", "") in ("b", "i", "u", "U"):
        if not isinstance(y, np.ndarray) or y.ndim != 1:
            return None
    elif not (isinstance(y, list) and set(map(type, y)) in ({str}, {int})):
        return None
    classes, numbers = np.unique(y, return_inverse=True)
    return (classes, numbers) if 0 < 2 * len(classes) <= len(numbers) else None
