import invented
import numpy as np
import pytest
from scipy import sparse

import classmark
from classmark.analysis.document import Batch, Document
from classmark.arrays.bundle import Bundle
from classmark.arrays.ranking import padded
from classmark.arrays.rows import Rows
from classmark.index.checked import checked_rows
from classmark.index.matrix import index_of_matrix
from classmark.kernels.scores import pick_winners
from classmark.rankers.bayes import odds_among
from classmark.rankers.weights import label_sums, weighted_sums
from classmark.runtime import spill
from classmark.settings.settings import Settings


@pytest.mark.parametrize("method", ["nb", "bernoulli", "complement", "rocchio", "linear"])
def test_a_large_batch_scores_as_single_documents_do(method):
    corpus = invented.records(200, labels=9)
    model, texts = classmark.train(corpus, method), [record["text"] for record in corpus[:10]]
    alone = [model.predict([text], 9)[0] for text in texts]
    assert model.predict(texts * 60, 9, threads=1)[:10] == alone


@pytest.mark.parametrize("labels", [1, 8, 13, 200])
def test_sparse_full_and_partly_full_tables_give_the_same_product(labels):
    random = np.random.default_rng(labels)
    table = random.normal(size=(60, labels)).astype(np.float32)
    table *= random.random(table.shape) < np.linspace(0, 0.5, 60)[:, None]
    dense = random.normal(size=(150, 60)).astype(np.float32)
    dense *= random.random(dense.shape) < np.linspace(0, 1, 150)[:, None]
    documents, bundle = checked_rows(dense), Bundle(checked_rows(table).arrays("table"))
    constants, slopes = random.normal(size=(2, labels))
    alone = [
        weighted_sums(documents.slice(slice(n, n + 1)), bundle, "table", constants, slopes)[0]
        for n in range(150)
    ]
    assert (weighted_sums(documents, bundle, "table", constants, slopes) == alone).all()
    assert alone == pytest.approx(dense.astype(float) @ (table + slopes) + constants, abs=1e-12)


@pytest.mark.parametrize("budget", [spill.DEFAULT_BUDGET, 1 << 14])
def test_sums_by_label_are_the_same_within_any_budget(budget):
    random = np.random.default_rng(0)
    dense, classes = random.integers(-1, 2, (90, 30)), random.integers(5, size=90)
    settings = Settings.of({"method": "rocchio"})
    with spill.using(budget):
        index = index_of_matrix(sparse.csr_array(dense), Rows.one_each(classes, 6), settings)
        sums, totals = label_sums(index)
    assert (sums.to_scipy().toarray() == dense.T @ np.eye(6)[classes]).all()
    assert sums.values.all()
    assert (totals == dense.sum(axis=0)).all()


@pytest.mark.parametrize("width", [1, 2, 8, 77])
def test_the_winner_has_the_best_score_and_then_the_best_standing(width):
    random = np.random.default_rng(width)
    block = random.choice([-np.inf, -1e12, -1 - 1e-12, -1, -0.0, 0.0, 1e-9, 2], (900, width))
    block[block > random.choice([-np.inf, -1e9, -1, 0, 9], (900, 1))] = -np.inf
    labels, winners = random.permutation(width), np.empty(900, np.int64)
    mask = (1 << width.bit_length()) - 1
    pick_winners(block.view(np.int64), np.argsort(labels), labels, mask, winners)
    best = [max(labels[::-1], key=row.__getitem__) for row in block]
    assert (winners == np.where(block.max(axis=1) > -np.inf, best, -1)).all()


@pytest.mark.parametrize("method", ["nb", "bernoulli", "complement", "rocchio", "linear", "knn"])
def test_winners_head_the_ranking(method):
    texts = [record["text"] for record in invented.records(40, labels=9)]
    # Twin labels tie, and their numbers are not in the order of their names.
    corpus = [(text, f"{twin}{n % 5}") for twin in "ba" for n, text in enumerate(texts[:20])]
    ranker = classmark.train(corpus, method).classifier.ranker
    features = ranker.features(Batch.of([Document(text) for text in [*texts, ""]]))
    assert (ranker.winners(features) == padded(ranker.rank(features, 1), 1)[1][:, 0]).all()


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_odds_are_against_the_sum_of_all_other_labels(scale):
    joint = np.random.default_rng(0).normal(size=(50, 6)) * scale
    joint[::2, 0], joint[::3, 1] = -np.inf, joint[::3, 2]
    others = [np.logaddexp.reduce(np.delete(joint, n, axis=1), axis=1) for n in range(6)]
    assert odds_among(joint) == pytest.approx(joint - np.transpose(others), abs=1e-9)
