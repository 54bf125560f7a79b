"""A user's matrix as `Rows`. Kernels trust what comes from here, so nothing in it is trusted."""

from __future__ import annotations

from typing import Any

import numpy as np

from classmark.arrays.rows import Rows, outputs
from classmark.kernels import matrices as kernels
from classmark.runtime.arrays import Array, frozen
from classmark.runtime.errors import InputError


def checked_rows(
    matrix: Any, name: str = "matrix", *, keep: bool = False, counts_for: str | None = None
) -> Rows:
    """A sparse or dense matrix in single precision, with no zeros and no column twice in a row.

    The rows may share its memory, unless they are to `keep` while its owner may change it.
    `counts_for` names a method that can take no negative value.
    """
    sparse = hasattr(matrix, "tocsr")
    rows = _of_sparse(matrix, name, keep) if sparse else _of_dense(matrix, name)
    found = _survey(rows, name)
    if found & kernels.UNSORTED and _repeats_a_column(rows):
        found = _survey(rows := rows.merged(), name)
    if found & kernels.NOT_FINITE:
        raise InputError(
            f"There are NaN or infinite values in the {name}, or ones too large for single "
            "precision. Replace them first."
        )
    if counts_for and found & kernels.NEGATIVE:
        # scikit-learn's checks look for the first four words.
        raise InputError(f"Negative values in data: {counts_for} takes counts.")
    return rows.where(rows.values != 0) if found & kernels.ZEROS else rows


def _of_sparse(matrix: Any, name: str, keep: bool) -> Rows:
    _require_real_table(matrix, name)
    matrix, copy = matrix.tocsr(), keep or None
    (count, width), offsets = matrix.shape, matrix.indptr.astype(np.int64)
    if offsets.shape != (count + 1,) or matrix.indices.shape != matrix.data.shape:
        raise _malformed(name)
    ids, values = matrix.indices[: offsets[-1]], matrix.data[: offsets[-1]]
    # Seen as unsigned, a negative id is past any width. Longer ids could wrap into range.
    if ids.dtype == np.int32 and width <= 2**31:
        ids = ids.view(np.uint32)
    elif ids.min(initial=0) < 0 or ids.max(initial=0) >= 2**32:
        raise _malformed(name)
    return Rows(offsets, np.array(ids, np.uint32, copy=copy), _single(values, copy), width)


def _of_dense(matrix: Any, name: str) -> Rows:
    _require_real_table(block := np.asarray(matrix), name)
    block = frozen(_single(block, None))
    offsets, ids, values = outputs(len(block), int(np.count_nonzero(block != 0)))
    kernels.keep_filled(block, offsets, ids, values)
    return Rows(offsets, ids[:-1], values[:-1], block.shape[1])


def _require_real_table(matrix: Any, name: str) -> None:
    if matrix.dtype.kind == "c":
        raise InputError(f"There are complex values in the {name}. Only real ones can be ranked.")
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"The {name} must be a two-dimensional matrix of numbers.")


def _single(values: Array, copy: bool | None) -> Array:
    if values.dtype == np.float32:
        return np.array(values, copy=copy)
    with np.errstate(over="ignore"):
        return values.astype(np.float32, order="C")


def _survey(rows: Rows, name: str) -> int:
    found: int = kernels.survey(rows.offsets, rows.ids, rows.values.view(np.uint32), rows.width)
    if found & kernels.MALFORMED:
        raise _malformed(name)
    return found


def _repeats_a_column(rows: Rows) -> bool:
    """Or may: a few rows of a wide matrix are merged sooner than a mark is made for each column."""
    if len(rows.ids) < rows.width // 16:
        return True
    return bool(kernels.repeats_a_column(rows.offsets, rows.ids, np.zeros(rows.width, np.uint32)))


def _malformed(name: str) -> InputError:
    return InputError(
        f"The {name} is not a valid sparse matrix: its indices or indptr do not fit its shape."
    )
