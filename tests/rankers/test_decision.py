import numpy as np
import pytest
from method_reference import random_counts, trained
from sklearn.metrics import f1_score

import classmark
from classmark.arrays.bundle import Bundle
from classmark.arrays.ranking import top_k
from classmark.arrays.rows import Rows
from classmark.index.folds import assign_folds
from classmark.rankers.decision import Decision, HeldOut, _own_cuts, best_cut, learn_rule


def test_the_best_cut_is_the_best_of_all_cuts():
    rng = np.random.default_rng(0)
    margins = rng.integers(30, size=200) / 30
    right = rng.random(200) < margins
    score, cut = best_cut(margins, right, right.sum())
    assert score == pytest.approx(max(f1_score(right, margins >= m) for m in np.unique(margins)))
    assert score == pytest.approx(f1_score(right, margins >= cut))


@pytest.mark.parametrize("seed", range(5))
def test_each_labels_cut_is_its_best(seed):
    rng = np.random.default_rng(seed)
    labels, margins = rng.integers(20, size=150), rng.integers(8, size=150) / 8
    order = np.lexsort((-margins, labels))
    labels, margins, gains = labels[order], margins[order], rng.choice([-400, 600], 150)
    for label, cut in enumerate(_own_cuts(labels, margins, gains, 0.45, 21)):
        worths = [gains[(labels == label) & (margins >= c)].sum() for c in np.arange(9) / 8]
        assert gains[(labels == label) & (margins >= cut)].sum() == max(worths)


def biased(seed):
    """Label 0 scores 0.4 too high, and label 3 is rare."""
    rng = np.random.default_rng(seed)
    truth = rng.random((2000, 4)) < [0.3, 0.3, 0.3, 0.001]
    scores = 0.4 * truth + rng.normal(0, 0.05, truth.shape) + [0.4, 0, 0, 0]
    return HeldOut(top_k(scores, 4), Rows.of(map(np.flatnonzero, truth), 4))


def decision(thresholds):
    index = trained(*random_counts(0, multilabel=True), "rocchio", thresholds=thresholds).index
    return Decision(index, Bundle(learn_rule(index, biased(0))))


def test_a_label_gets_its_own_threshold_and_a_later_one_the_global():
    held, by_label, common = biased(1), decision("label"), decision("global")
    given = [rule.apply(held.ranking) for rule in (by_label, common)]
    f1 = [2 * held.truth.contains(g).sum() / (len(g.ids) + len(held.truth.ids)) for g in given]
    assert f1[0] > f1[1] + 0.05
    thresholds = by_label.thresholds(np.array([0, 1, 9]))
    assert thresholds[0] - thresholds[1] == pytest.approx(0.4, abs=0.15)
    assert thresholds[2] == by_label.threshold
    assert len(set(common.thresholds(np.arange(4)))) == 1


def test_naive_bayes_decides_alike_for_a_title_and_a_long_text():
    topics = {"a": "apple", "b": "boat", "c": "cloud", "d": "drum", "e": "eagle"}
    pairs = [(x, y) for x in topics for y in topics if x < y] * 4
    corpus = [
        (f"{topics[x]} {topics[y]} " * 40 + f"n{n}", [x, y]) for n, (x, y) in enumerate(pairs)
    ]
    model = classmark.train(corpus, "nb")
    for prediction in model.predict(["apple boat", "apple boat " * 40]):
        assert {s.label for s in prediction} == {"a", "b"}


def test_nothing_above_a_threshold_is_an_empty_list():
    model = trained(*random_counts(0, multilabel=True), "rocchio")
    assert model.predict(["w1 w2"], threshold=0.999) == [[]]


def test_duplicate_texts_share_a_fold():
    corpus = [(f"text {n % 10}", f"c{n % 3}") for n in range(40)]
    folds = assign_folds(classmark.train(corpus, "knn").index, 5).reshape(4, 10)
    assert (folds == folds[0]).all()
    assert set(folds[0]) == set(range(5))
