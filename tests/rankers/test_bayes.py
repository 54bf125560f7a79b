import numpy as np
import pytest
from method_reference import labels_of, random_counts, scores_of, texts_of, trained
from sklearn import naive_bayes

import classmark
from classmark.arrays.rows import Rows
from classmark.index.matrix import index_of_matrix, matrix_features
from classmark.rankers.ranker import fit_ranker
from classmark.settings.settings import Settings

PEERS = {
    "nb": naive_bayes.MultinomialNB,
    "bernoulli": naive_bayes.BernoulliNB,
    "complement": naive_bayes.ComplementNB,
}
RAW = {"complement": {"tf": "raw", "idf": "none", "norm": "none"}}


def likelihood(method, counts, query, alpha):
    """Of one query, under the class that has these rows of counts."""
    if method == "bernoulli":
        p = ((counts > 0).sum(axis=0) + alpha) / (len(counts) + 2 * alpha)
        return np.prod(np.where(query > 0, p, 1 - p))
    if method == "categorical":
        seen = (counts == query).sum(axis=0)
        return np.prod((seen + alpha) / (len(counts) + alpha * np.array([2, 3, 9])))
    return np.prod(((counts.sum(axis=0) + alpha) / (counts.sum() + alpha * len(query))) ** query)


def posteriors(method, counts, members, queries, alpha):
    def joint(inside):
        prior = 1 if method == "complement" else inside.mean()
        return [prior * likelihood(method, counts[inside], query, alpha) for query in queries]

    own = np.transpose([joint(inside) for inside in members.T])
    rest = np.transpose([joint(~inside) for inside in members.T])
    whole = own + rest if members.sum() > len(members) else own.sum(axis=1, keepdims=True)
    return own / np.where(whole > 0, whole, 1)


@pytest.mark.parametrize("method", PEERS)
@pytest.mark.parametrize("alpha", [1, 0.03])
def test_probabilities_are_scikit_learns(method, alpha):
    (counts, members), (queries, _) = random_counts(0), random_counts(1)
    model = trained(counts, members, method, alpha=alpha, **RAW.get(method, {}))
    expected = PEERS[method](alpha=alpha).fit(counts, members.argmax(axis=1)).predict_proba(queries)
    assert scores_of(model, texts_of(queries)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("method", PEERS)
def test_a_matrix_counts_its_empty_columns_and_rows_as_scikit_learn_does(method):
    (counts, members), (queries, _) = random_counts(0), random_counts(1)
    counts[:, 3] = queries[0] = 0
    classes = members.argmax(axis=1)
    settings = Settings.of({"method": method, "alpha": 1})
    ranker = fit_ranker(index_of_matrix(counts, Rows.one_each(classes, 3), settings))
    found = ranker.bounded(ranker.raw_scores(matrix_features(ranker.index, queries)))
    expected = PEERS[method](alpha=1).fit(counts, classes).predict_proba(queries)
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("alpha", [0, 0.5])
@pytest.mark.parametrize(
    ("method", "multilabel"),
    [("nb", False), ("nb", True), ("bernoulli", False), ("bernoulli", True), ("complement", True)],
)
def test_formula(method, multilabel, alpha, seed):
    counts, members = random_counts(seed, documents=12, multilabel=multilabel)
    queries = np.vstack([counts, random_counts(9)[0]])
    model = trained(counts, members, method, alpha=alpha, **RAW.get(method, {}))
    expected = posteriors(method, counts, members, queries, alpha)
    assert scores_of(model, texts_of(queries)) == pytest.approx(expected, abs=1e-5)


def attributes(seed, rows=30):
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.permutation(np.arange(rows) % values) for values in (2, 3, 9)])


@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("multilabel", [False, True])
def test_categorical_formula(multilabel, alpha):
    rows, queries = attributes(0), attributes(1)
    members = random_counts(0, documents=30, multilabel=multilabel)[1]
    model = classmark.train(zip(rows, labels_of(members), strict=True), "categorical", alpha=alpha)
    expected = posteriors("categorical", rows, members, queries, alpha)
    assert scores_of(model, queries) == pytest.approx(expected, abs=1e-5)
    if alpha and not multilabel:
        peer = naive_bayes.CategoricalNB(alpha=alpha).fit(rows, members.argmax(axis=1))
        assert expected == pytest.approx(peer.predict_proba(queries))


def test_categorical_passes_over_missing_and_unknown_cells():
    rows = [
        ("sun", "hot", "no"),
        ("sun", None, "no"),
        ("rain", "hot", "yes"),
        ("sun", "cold", "yes"),
    ]
    model = classmark.train([({"sky": a, "air": b}, c) for a, b, c in rows], "categorical")
    for sky in (None, "snow"):
        ((best, _),) = model.predict([{"sky": sky, "air": "hot"}], limit=2)
        assert (best.label, best.score) == (
            "no",
            pytest.approx((2 / 3) / (2 / 3 + 2 / 4), abs=1e-6),
        )
    terms = {term["term"]: term["probability"] for term in model.profile("no")["terms"]}
    assert terms == pytest.approx({"sky=sun": 3 / 4, "air=hot": 2 / 3}, abs=1e-6)


def test_maximum_likelihood_may_rule_out_every_label():
    model = classmark.train([("soccer", "sports"), ("trade", "politics")], "nb", alpha=0)
    impossible, certain = model.predict(["soccer trade", "soccer"])
    assert impossible == []
    assert "impossible" in impossible.reason
    assert [(s.label, s.score) for s in certain] == [("sports", 1)]
