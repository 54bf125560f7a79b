import numpy as np
import pytest
from scipy import sparse

from classmark.arrays.rows import Rows
from classmark.index.matrix import index_of_matrix
from classmark.settings.settings import Settings


def index_of(matrix):
    labels = Rows.one_each(np.zeros(matrix.shape[0], int), 1)
    return index_of_matrix(matrix, labels, Settings.of({"method": "knn"}))


@pytest.mark.parametrize("size", [1, 9, 10, 11, 100, 101, 1234])
def test_rows_and_columns_are_named_by_their_numbers(size):
    index = index_of(sparse.eye_array(size))
    assert list(index.terms.strings()) == [str(number) for number in range(size)]
    assert list(map(int, index.ids)) == list(range(size))
    assert list(index.ids) == sorted(index.ids)


def test_equal_rows_share_a_fingerprint_and_others_do_not():
    rows = np.random.default_rng(0).integers(3, size=(2000, 7))
    fingerprints = index_of(rows).fingerprints.tolist()
    pairs = set(zip(fingerprints, map(tuple, rows), strict=True))
    assert len(pairs) == len(set(fingerprints)) == len(np.unique(rows, axis=0))


def test_a_fingerprint_does_not_depend_on_the_order_of_a_row():
    matrix = sparse.csr_array(([1.0, 2, 2, 1, 1, 2], [0, 1, 1, 0, 1, 0], [0, 2, 4, 6]))
    first, reordered, swapped = index_of(matrix).fingerprints
    assert first == reordered != swapped
