import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from classmark.index.matrix import checked_rows
from classmark.runtime.errors import InputError

CELLS = st.tuples(st.integers(0, 5), st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.0, 1e-60]))


def csr(offsets, ids, values, width, index=np.int32, dtype=np.float32):
    """With none of SciPy's checks, and a cached flag that may be false."""
    matrix = sparse.csr_array((len(offsets) - 1, width), dtype=dtype)
    matrix.indptr, matrix.indices = np.array(offsets, index), np.array(ids, index)
    matrix.data, matrix.has_canonical_format = np.array(values, dtype), True
    return matrix


def entries(rows):
    return [
        sorted(zip(*map(np.ndarray.tolist, rows.row(n)), strict=True)) for n in range(len(rows))
    ]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.lists(CELLS, max_size=5), max_size=5),
    st.sampled_from([6, 1000]),
    st.sampled_from([np.int32, np.int64]),
    st.sampled_from([np.float32, np.float64]),
)
def test_rows_hold_each_filled_cell_once(rows, width, index, dtype):
    dense = np.zeros((len(rows), width), np.float32)
    for place, row in enumerate(rows):
        for column, value in row:
            dense[place, column] += np.float32(value)
    expected = [[(column, row[column]) for column in np.flatnonzero(row)] for row in dense]
    ids, values = ([cell[side] for row in rows for cell in row] for side in (0, 1))
    matrix = csr(np.cumsum([0, *map(len, rows)]), ids, values, width, index, dtype)
    for form in (matrix, dense, np.asfortranarray(dense, dtype), sparse.csc_array(dense)):
        assert entries(checked_rows(form)) == expected
        if dense.min(initial=0) < 0:
            with pytest.raises(InputError, match="Negative"):
                checked_rows(form, counts_for="nb")
    if min(values, default=0) >= 0:
        assert entries(checked_rows(matrix, counts_for="nb")) == expected
    assert matrix.indices.tolist() == ids


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize(
    ("offsets", "ids"),
    [
        ([0, 1, 3], [3, 1, 2]),
        ([0, 1, 3], [0, 1, 3]),
        ([0, 1, 3], [0, -1, 2]),
        ([1, 2, 3], [0, 1, 2]),
        ([0, 9, 3], [0, 1, 2]),
        ([0, -1, 3], [0, 1, 2]),
        ([0, 1, 9], [0, 1, 2]),
        ([0, 1, -1], [0, 1, 2]),
        ([0, 1, 2], [0, 1]),
    ],
)
def test_indices_that_do_not_fit_are_refused(offsets, ids, index):
    with pytest.raises(InputError, match="not a valid"):
        checked_rows(csr(offsets, ids, [1, 1, 1], 3, index))


def test_a_long_index_does_not_wrap_into_range():
    with pytest.raises(InputError, match="not a valid"):
        checked_rows(csr([0, 1], [2**32 + 1], [1], 3, np.int64))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf, -np.inf, 1e39])
@pytest.mark.parametrize("place", [0, 50, 98])
def test_values_must_be_finite_in_single_precision(form, value, place):
    with pytest.raises(InputError, match="NaN or infinite"):
        checked_rows(form(np.where(np.arange(99) == place, value, 1).reshape(9, 11)))


def test_repeated_cells_may_not_add_up_to_infinity():
    with pytest.raises(InputError, match="NaN or infinite"):
        checked_rows(csr([0, 2], [0, 0], [3e38, 3e38], 1))
