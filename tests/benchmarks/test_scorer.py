import numpy as np
import pytest
from sklearn.metrics import f1_score, ndcg_score

from benchmarks import scorer


@pytest.fixture
def case():
    """True labels and scores, as matrices and in the scorer's form."""
    random = np.random.default_rng(0)
    true = random.random((40, 15)) < 0.2
    true[:, 0] |= ~true.any(axis=1)
    scores = random.random(true.shape) + 0.4 * true
    truth = [set(np.flatnonzero(row)) for row in true]
    rankings = [[(label, row[label]) for label in np.argsort(-row)] for row in scores]
    return true, scores, truth, rankings


def test_rank_metrics_agree_with_scikit_learn(case):
    true, scores, truth, rankings = case
    top_five = scores >= np.sort(scores)[:, [-5]]
    assert scorer.rank_metrics(truth, rankings) == pytest.approx(
        {
            "nDCG@10": ndcg_score(true, scores, k=10),
            "P@1": true[np.arange(len(true)), scores.argmax(axis=1)].mean(),
            "F1@5": f1_score(true, top_five, average="samples"),
        }
    )


def test_micro_f1_agrees_with_scikit_learn(case):
    true, scores, truth, rankings = case
    decisions = [[hit for hit in ranked if hit[1] > 0.8] for ranked in rankings]
    expected = f1_score(true, scores > 0.8, average="micro")
    assert scorer.micro_f1(truth, decisions) == pytest.approx(expected)


def test_the_best_threshold_never_splits_tied_scores(case):
    true, scores, truth, rankings = case
    scores = scores.round(1)
    rankings = [[(label, score.round(1)) for label, score in ranked] for ranked in rankings]
    expected = max(f1_score(true, scores >= cut, average="micro") for cut in np.unique(scores))
    assert scorer.best_micro_f1(truth, rankings) == pytest.approx(expected)


def test_no_answer_is_wrong_and_no_true_label_is_left_out():
    rankings = [[("a", 1.0)], [], [("a", 1.0)]]
    assert scorer.rank_metrics([{"a"}, {"b"}, set()], rankings) == {"accuracy": 0.5}


def test_calibration_error_weighs_bins_and_ignores_low_scores():
    rankings = [[("a", 1.0), ("b", 0.9), ("c", 0.25), ("d", 0.05)]]
    assert scorer.calibration_error([{"a", "d"}], rankings) == pytest.approx((0.9 + 0.25) / 3)
