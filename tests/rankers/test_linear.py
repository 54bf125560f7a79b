import numpy as np
import pytest
from sklearn.svm import LinearSVC

from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.matrix import checked_rows
from classmark.rankers import negatives
from classmark.rankers.negatives import approximate_neighbours, mine_examples
from classmark.rankers.svm import SvmParams, train_svm
from classmark.runtime.arrays import offsets_of


def corpus(seed, documents=80, terms=40, labels=4):
    random = np.random.default_rng(seed)
    own = random.integers(labels, size=documents)
    dense = random.random((documents, terms)) * (random.random((documents, terms)) < 0.15)
    dense[np.arange(documents), own % terms] += 0.7
    dense /= np.linalg.norm(dense, axis=1, keepdims=True)
    return dense, checked_rows(dense), Rows.one_each(own, labels)


def primal_solution(inputs, signs, cost):
    """Newton's method on the stated objective: the bias is drawn to -1, at a tenth of the rate."""
    inputs = np.column_stack([inputs, np.full(len(inputs), 0.1**0.5)])
    weights, targets = np.zeros(inputs.shape[1]), signs + 1
    for _ in range(50):
        active = signs * (inputs @ weights - 1) < 1
        matrix = np.eye(len(weights)) + 2 * cost * inputs[active].T @ inputs[active]
        weights = np.linalg.solve(matrix, 2 * cost * inputs[active].T @ targets[active])
    return weights[:-1], weights[-1] * 0.1**0.5 - 1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("contrast", "own_terms"), [(0, False), (0.5, False), (1, True)])
def test_the_solver_reaches_the_optimum(seed, contrast, own_terms):
    dense, vectors, labels = corpus(seed)
    recipe = SvmParams(0.5, contrast, own_terms, epochs=300, smallest=0)
    weights, biases = train_svm(vectors, mine_examples(vectors, labels, None), recipe)
    for label, found in enumerate(weights.to_scipy().toarray()):
        ours = labels.ids == label
        inside, outside = (dense[ours] > 0).sum(axis=0), (dense[~ours] > 0).sum(axis=0)
        odds = np.log((inside + 0.25) / (outside * ours.sum() / (~ours).sum() + 0.25))
        stretch = (0.5 + abs(odds)) ** contrast * ((inside > 0) | (not own_terms))
        wanted, bias = primal_solution(dense * stretch, np.where(ours, 1, -1), 0.5)
        assert dense @ found + biases[label] == pytest.approx(
            dense @ (wanted * stretch) + bias, abs=0.02
        )


def test_it_decides_as_a_linear_svm_does():
    dense, vectors, labels = corpus(7, documents=300)
    recipe = SvmParams(1, contrast=0, own_terms=False, epochs=20, smallest=0)
    weights, biases = train_svm(vectors, mine_examples(vectors, labels, None), recipe)
    fresh = corpus(8, documents=300)[0]
    ours = (fresh @ weights.to_scipy().T + biases).argmax(axis=1)
    assert (ours == LinearSVC().fit(dense, labels.ids).predict(fresh)).mean() > 0.97


def with_neighbours(documents, labels=60):
    _, vectors, rows = corpus(1, documents, terms=200, labels=labels)
    return approximate_neighbours(vectors, rows, Strings.of(map(str, range(200)))), vectors, rows


def test_negatives_for_each_document_do_not_grow_with_the_corpus():
    for documents in (1000, 8000):
        neighbours, vectors, labels = with_neighbours(documents, labels=500)
        examples = mine_examples(vectors, labels, neighbours)
        assert not labels.transposed().contains(examples.negatives).any()
        assert examples.negatives.lengths[labels.column_counts() > 0].all()
        # 25 neighbours each way, with one label each.
        assert 20 < len(examples.negatives.ids) / documents <= 50


def test_held_out_labels_have_no_say_in_the_examples():
    _, vectors, labels = with_neighbours(400)
    keep, terms = np.arange(400) % 4 > 0, Strings.of(map(str, range(200)))
    other = Rows(offsets_of(np.ones(400, int)), np.where(keep, labels.ids, 0), None, labels.width)
    one, two = (
        mine_examples(vectors, rows, approximate_neighbours(vectors, rows, terms), keep)
        for rows in (labels, other)
    )
    assert keep[one.negatives.ids].all()
    assert (one.negatives.to_scipy() != two.negatives.to_scipy()).nnz == 0
    assert (one.positives.to_scipy() != two.positives.to_scipy()).nnz == 0


def test_a_very_common_label_learns_from_a_sample_with_the_same_balance(monkeypatch):
    monkeypatch.setattr(negatives, "_MOST_EXAMPLES", 500)
    _, vectors, labels = corpus(2, documents=2000)
    examples = mine_examples(vectors, labels, None)
    assert (examples.positives.lengths + examples.negatives.lengths).max() <= 500
    assert examples.positives.lengths / 500 == pytest.approx(0.25, abs=0.06)
