import numpy as np
import pytest
from method_reference import accuracy, random_counts, scores_of, texts_of, trained
from scipy.stats import chi2_contingency
from sklearn.metrics import mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

import classmark
from classmark.analysis.selection import feature_scores
from classmark.index.feature_weights import fit_weighting
from classmark.index.matrix import checked_rows

REFERENCES = {
    "df": lambda term, _: term.sum(),
    "chi2": lambda *both: chi2_contingency(contingency_matrix(*both), correction=False).statistic,
    "mi": lambda *both: mutual_info_score(*both) / np.log(2),
}


def reference(measure, counts, members):
    score = REFERENCES[measure]
    return [max(score(t, label) for label in members.T if (t & label).any()) for t in counts.T > 0]


@pytest.mark.parametrize("measure", REFERENCES)
def test_scores(measure):
    counts, members = random_counts(0, multilabel=True)
    found = feature_scores(measure, checked_rows(counts), checked_rows(members))
    assert found == pytest.approx(reference(measure, counts, members))


@pytest.mark.parametrize("method", ["knn", "nb", "bernoulli", "rocchio"])
def test_selection_and_zero_weights_equal_leaving_the_terms_out(method):
    (counts, members), queries = random_counts(3), texts_of(random_counts(1)[0])
    dropped = np.argsort(reference("mi", counts, members))[:4]
    shorter = counts * ~np.isin(np.arange(12), dropped)
    expected = scores_of(trained(shorter, members, method), queries)
    for settings in ({"select": "mi", "features": 8}, {"weights": {f"W{t}": 0 for t in dropped}}):
        found = scores_of(trained(counts, members, method, **settings), queries)
        assert found == pytest.approx(expected, abs=1e-5)


def test_selection_stays_until_a_refit_and_each_fold_makes_its_own():
    model = classmark.train([("apple x", "a"), ("apple y", "b")], "knn", select="df", features=1)
    model.add([(f"pear {n}", "c") for n in range(3)])
    assert [bool(p) for p in model.predict(["apple", "pear"])] == [True, False]
    fold = model.index.subset(np.array([text != "apple x" for text in stored_texts(model)]))
    fold = fit_weighting(fold)
    assert [fold.terms[term] for term in np.flatnonzero(fold.weighting.scales)] == ["pear"]
    model.refit()
    assert [bool(p) for p in model.predict(["apple", "pear"])] == [False, True]


def stored_texts(model):
    return model.index.strings("text", np.arange(len(model.index)))


RULES = {
    "sum": lambda points: points[:, 17] + points[:, 60] > 1,
    "exclusive or": lambda points: (points[:, 17] > 0.5) ^ (points[:, 60] > 0.5),
}


@pytest.mark.parametrize("rule", RULES)
def test_chosen_weights_find_the_two_features_in_a_hundred(rule):
    points, later = np.random.default_rng(0).random((2, 500, 100))
    labels, truth = RULES[rule](points) * 1, RULES[rule](later) * 1
    pairs = list(zip(points, labels, strict=True))
    alone = classmark.train(zip(points[:, [17, 60]], labels, strict=True), "knn")
    chosen = classmark.train(pairs, "knn", weights="cv")
    assert accuracy(classmark.train(pairs, "knn"), later, truth) < 0.75
    assert accuracy(chosen, later, truth) > accuracy(alone, later[:, [17, 60]], truth) - 0.03
    assert np.flatnonzero(chosen.index.fitted["factors"]["factors"][:-1] > 0.3).tolist() == [17, 60]
    if rule == "sum":
        selected = classmark.train(pairs, "knn", features=2)
        assert np.flatnonzero(selected.index.fitted["factors"]["factors"]).tolist() == [17, 60]


def test_chosen_weights_on_text_favour_telling_words():
    counts, members = random_counts(0, documents=150, terms=60)
    counts[:, :3] = members
    model = trained(counts, members, "knn", weights="cv")
    heaviest = np.argsort(-model.index.fitted["factors"]["factors"])[:3]
    assert {model.index.terms[term] for term in heaviest} == {"w0", "w1", "w2"}
