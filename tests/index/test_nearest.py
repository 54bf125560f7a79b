import pickle

import numpy as np
import pytest
from scipy import sparse

import classmark
from classmark import InputError, SettingError

GOOD = sparse.csr_matrix(np.eye(3))


def random_rows(count, seed):
    return sparse.random(count, 60, 0.15, "csr", random_state=seed)


def broken(indices, offsets):
    matrix = sparse.csr_matrix(np.eye(3))
    matrix.indices, matrix.indptr = np.array(indices, np.int32), np.array(offsets, np.int32)
    return matrix


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "form", [sparse.csr_matrix, sparse.csr_array, sparse.csc_matrix, sparse.coo_array]
)
def test_it_equals_the_dense_product(form, threads):
    queries, corpus = random_rows(60, 0), random_rows(500, 1)
    scores, ids = classmark.nearest(form(queries), form(corpus), 7, threads=threads)
    product = (queries @ corpus.T).toarray()
    assert ids.tolist() == np.argsort(-product)[:, :7].tolist()
    assert scores == pytest.approx(np.take_along_axis(product, ids, 1), rel=1e-6)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.float32])
def test_ties_go_to_the_lower_row_and_the_rest_is_padding(dtype):
    corpus = sparse.csr_matrix([[0, 1], [1, 0], [0, 0], [1, 1]], dtype=dtype)
    scores, ids = classmark.nearest(sparse.csr_matrix([[1, 0], [0, 0], [-1, 1]]), corpus, 5)
    assert ids.tolist() == [[1, 3, -1, -1, -1], [-1] * 5, [0, -1, -1, -1, -1]]
    assert scores.tolist() == [[1, 1, 0, 0, 0], [0] * 5, [1, 0, 0, 0, 0]]


@pytest.mark.parametrize(("queries", "documents"), [(0, 4), (4, 0), (0, 0), (4, 4)])
def test_empty_matrices(queries, documents):
    scores, ids = classmark.nearest(
        sparse.csr_matrix((queries, 3)), sparse.csr_matrix((documents, 3)), 2
    )
    assert scores.tolist() == [[0, 0]] * queries
    assert ids.tolist() == [[-1, -1]] * queries


def test_untidy_matrices_are_summed_and_left_as_they_were():
    values = np.array([1, 2, 3, 0, 5, -5, 1], np.float32)
    matrix = sparse.csr_matrix((values, [2, 0, 2, 1, 1, 1, 0], [0, 4, 7]), shape=(2, 3))
    before = pickle.dumps([matrix.data, matrix.indices, matrix.indptr])
    scores, ids = classmark.nearest(matrix, matrix, 2)
    assert (scores.tolist(), ids.tolist()) == ([[20, 2], [2, 1]], [[0, 1], [0, 1]])
    assert pickle.dumps([matrix.data, matrix.indices, matrix.indptr]) == before


def test_an_index_does_not_follow_later_changes_to_the_matrix():
    corpus = sparse.csr_matrix(np.eye(3, dtype=np.float32))
    index = classmark.Nearest(corpus)
    corpus.data *= 5
    assert index.search(GOOD, 1)[0].tolist() == [[1]] * 3


@pytest.mark.parametrize(
    "matrix",
    [
        broken([0, 1, 3], [0, 1, 2, 3]),
        broken([0, -1, 2], [0, 1, 2, 3]),
        broken([0, 1, 2], [0, 2, 1, 3]),
        broken([0, 1, 2], [0, 1, 2, 9]),
        sparse.csr_matrix([[np.nan, 0, 0]]),
        sparse.csr_matrix([[np.inf, 0, 0]]),
        sparse.csr_matrix([[1j, 0, 0]]),
        sparse.csr_matrix((3, 4)),
        np.ones(3),
        ["a text"],
        None,
    ],
)
def test_a_broken_matrix_is_refused(matrix):
    for pair in [(matrix, GOOD), (GOOD, matrix)]:
        with pytest.raises(InputError):
            classmark.nearest(*pair, 1)


@pytest.mark.parametrize(("k", "threads"), [(0, 1), (-1, 1), (2.5, 1), (1, 0)])
def test_bad_numbers_are_refused(k, threads):
    with pytest.raises(SettingError, match="1 or more"):
        classmark.nearest(GOOD, GOOD, k, threads=threads)
