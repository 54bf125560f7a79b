import numpy as np
import pytest
from scipy.stats import binomtest

import classmark
from classmark.arrays.rows import Rows
from classmark.rankers.calibration import learn_curve, learn_probabilities, lower_bound
from classmark.rankers.decision import HeldOut
from classmark.settings.methods import METHODS


def noisy_topics(count, seed):
    """Each text has a few words of its topic among many that are anyone's."""
    random = np.random.default_rng(seed)
    for topic in random.integers(4, size=count):
        words = np.where(random.random(12) < 0.25, 20 * topic, 20 * random.integers(4, size=12))
        yield " ".join(f"w{word}" for word in words + random.integers(20, size=12)), f"t{topic}"


TRAIN, TEST = list(noisy_topics(2000, 0)), list(noisy_topics(2000, 1))


def held(scores, right):
    ranking = Rows(np.arange(len(scores) + 1), np.zeros(len(scores)), scores, 2)
    return HeldOut(ranking, Rows.one_each(np.where(right, 0, 1), 2))


def test_the_curve_counts_what_each_cut_accepts():
    random = np.random.default_rng(0)
    scores, right = random.integers(30, size=200), random.random(200) < 0.6
    curve = learn_curve(held(scores, right), multilabel=False)
    assert curve["cuts"].tolist() == sorted(set(scores), reverse=True)
    assert curve["accepted"].tolist() == [(scores >= cut).sum() for cut in curve["cuts"]]
    assert curve["right"].tolist() == [right[scores >= cut].sum() for cut in curve["cuts"]]


def test_the_map_rises_and_finds_the_true_chance():
    random = np.random.default_rng(0)
    scores = random.random(20_000)
    knots = learn_probabilities(held(scores, random.random(20_000) < scores**2))
    assert (np.diff(knots["raw"]) > 0).all() and (np.diff(knots["probabilities"]) >= 0).all()
    grid = np.linspace(0.05, 0.95, 10)
    assert np.interp(grid, knots["raw"], knots["probabilities"]) == pytest.approx(grid**2, abs=0.04)


@pytest.mark.parametrize(("right", "total"), [(3, 3), (45, 50), (900, 1000)])
def test_the_margin_is_wilsons(right, total):
    interval = binomtest(right, total, alternative="greater").proportion_ci(method="wilson")
    assert lower_bound(np.array(right), np.array(total)) == pytest.approx(interval.low, abs=1e-4)


@pytest.mark.parametrize("method", ["knn", "complement", "rocchio"])
def test_calibration_mends_scores_and_keeps_the_order(method, tmp_path):
    plain = classmark.train(TRAIN, method)
    classmark.train(TRAIN, method, calibrate=True, output=tmp_path / "model")
    calibrated = classmark.load(tmp_path / "model")
    assert {"curve", "probabilities"} <= set(calibrated.classifier.parameters)
    before, after = (classmark.evaluate(model, TEST) for model in (plain, calibrated))
    assert after["calibration_error"] < min(0.04, before["calibration_error"])
    assert after["map"] == before["map"]


@pytest.mark.parametrize("method", [method for method in METHODS if method != "categorical"])
def test_a_wanted_precision_holds_on_new_documents(method):
    model = classmark.train(TRAIN, method)
    assert ("curve" in model.classifier.parameters) == (method == "auto")
    result = classmark.evaluate(model, TEST, precision=0.85)
    asked = result["at_precision"]
    assert asked["precision"] > 0.83 > result["accuracy"]
    assert asked["recall"] == pytest.approx(model.operating_point(0.85).recall, abs=0.1)
    predictions = model.predict([text for text, _ in TEST], precision=0.85)
    assert min(s.score for prediction in predictions for s in prediction) >= asked["threshold"]
    assert "sure enough" in next(p.reason for p in predictions if not p)


def test_a_few_right_answers_promise_little():
    model = classmark.train([(f"{word} {n}", word) for word in "ab" for n in range(4)], "nb")
    with pytest.raises(classmark.SettingError, match=r"cannot reach a precision of 0\.9.* 0\.74"):
        model.predict(["a"], precision=0.9)
    assert model.operating_point(0.74).recall == 1


def test_nothing_held_out_is_ranked():
    model = classmark.train([("soccer", "a"), ("trade", "b")], "knn", calibrate=True)
    assert model.predict(["soccer"])[0][0].score == 0.5
    with pytest.raises(classmark.SettingError, match="Train on more documents"):
        model.operating_point(0.5)


@pytest.mark.parametrize("bad", [{"precision": 90}, {"precision": 0.9, "threshold": 0.5}])
def test_a_bad_request_is_refused(bad):
    with pytest.raises(classmark.SettingError, match="precision"):
        classmark.train(TRAIN[:9], "knn").predict(["w1"], **bad)
