"""Rocchio and the generalized instance set."""

import numpy as np
import pytest
from method_reference import accuracy, random_counts, scores_of, texts_of, trained, unit

import classmark
from classmark.analysis.document import Batch, Document
from classmark.index.folds import shuffled_keys

PLAIN = {"tf": "raw", "idf": "none"}


@pytest.mark.parametrize("clip", [False, True])
@pytest.mark.parametrize("multilabel", [False, True])
def test_rocchio_formula(multilabel, clip):
    (counts, members), (queries, _) = random_counts(0, multilabel=multilabel), random_counts(1)
    model = trained(counts, members, "rocchio", alpha=2, beta=1.5, clip=clip, **PLAIN)
    rows = unit(counts)
    prototypes = np.array(
        [2 * rows[m].mean(axis=0) - 1.5 * rows[~m].mean(axis=0) for m in members.T]
    )
    expected = unit(queries) @ unit(np.maximum(prototypes, 0) if clip else prototypes).T
    assert scores_of(model, texts_of(queries)) == pytest.approx(expected.clip(0), abs=1e-5)


def test_with_equal_weights_the_prototype_is_the_optimal_query():
    counts, members = random_counts(0)
    model = trained(counts, members, "rocchio", alpha=1, beta=1, clip=False, **PLAIN)
    weights = {term["term"]: term["weight"] for term in model.profile("c0")["terms"]}
    prototype = unit(np.array([weights[f"w{term}"] for term in range(12)]))

    def separation(directions):
        cosines = unit(counts) @ unit(directions).T
        return cosines[members[:, 0]].mean(axis=0) - cosines[~members[:, 0]].mean(axis=0)

    steps = (
        np.random.default_rng(0).normal(size=(600, 12)) * np.repeat([0.01, 0.1, 9], 200)[:, None]
    )
    assert separation(prototype + steps).max() < separation(prototype)


def generalized_instances(rows, positive, seeds, k, eta, form, clip):
    """Yields each prototype with its Assoc."""
    remaining = np.ones(len(rows), bool)

    def nearest(vector, among):
        scores = (rows @ vector).astype(np.float32)
        return [i for i in np.argsort(-scores, kind="stable") if among[i] and scores[i] > 0][:k]

    def rep(vector):
        return sum(k - rank for rank, i in enumerate(nearest(vector, remaining)) if positive[i])

    def generalised(vector):
        near = np.array(nearest(vector, remaining))
        if form == "rocchio":
            others = rows[near[~positive[near]]]
            vector = rows[near[positive[near]]].mean(axis=0)
            vector = vector - eta * others.mean(axis=0) if len(others) else vector
        else:
            for i in near:
                vector = vector - 2 * eta * (vector @ rows[i] - positive[i]) * rows[i]
        return np.maximum(vector, 0) if clip else vector

    for seed in seeds:
        if positive[seed] and remaining[seed]:
            vector = rows[seed]
            while rep(following := generalised(vector)) > rep(vector):
                vector = following
            yield (
                vector,
                max(1, positive[nearest(vector, np.ones(len(rows)))].sum()) / positive.sum(),
            )
            remaining[[seed, *nearest(vector, remaining)]] = False


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("clip", [False, True])
@pytest.mark.parametrize(("form", "eta"), [("rocchio", 0.7), ("widrow-hoff", 0.3)])
def test_gis_formula(form, eta, clip, seed):
    counts, members = random_counts(seed, terms=40, multilabel=True)
    queries = random_counts(7, terms=40)[0]
    settings = {"k": 6, "eta": eta, "form": form, "clip": clip}
    model = trained(counts, members, "gis", tf="raw", idf="smooth", **settings)
    idf = np.log(41 / (1 + (counts > 0).sum(axis=0))) + 1
    seeds = np.argsort(shuffled_keys(model.index.fingerprints, 0), kind="stable")
    expected = np.zeros((len(queries), 3))
    for label, positive in enumerate(members.T):
        found = list(generalized_instances(unit(counts * idf), positive, seeds, **settings))
        if clip:
            found = [(sum(unit(vector) * assoc for vector, assoc in found), 1)]
        for vector, assoc in found:
            expected[:, label] += np.maximum(unit(queries * idf) @ unit(vector), 0) * assoc
    assert scores_of(model, texts_of(queries)) == pytest.approx(expected.clip(0, 1), abs=1e-5)


def blobs(seed, centres):
    rng = np.random.default_rng(seed)
    places = np.arange(60 * len(centres)) % len(centres)
    return np.array(centres)[places] + rng.normal(0, 0.12, (len(places), 2)), places % 2


@pytest.mark.parametrize("form", ["rocchio", "widrow-hoff"])
@pytest.mark.parametrize(
    "centres",
    [[(0, 0), (0, 1), (1, 1), (1, 0)], [(0, 0), (1, 1), (2, 2)]],
    ids=["exclusive or", "sandwich"],
)
def test_gis_separates_what_rocchio_cannot(centres, form):
    pairs, (points, labels) = list(zip(*blobs(0, centres), strict=True)), blobs(1, centres)
    assert accuracy(classmark.train(pairs, "rocchio"), points, labels) < 0.75
    assert accuracy(classmark.train(pairs, "gis", form=form), points, labels) > 0.95


def test_prototypes_outlive_updates(tmp_path):
    counts, members = random_counts(0)
    model = trained(counts, members, "gis")
    before = model.classifier.parameters["gis"]
    model.add(Batch.of([Document("quite new words", ("c3",), "new")]))
    assert model.classifier.parameters["gis"] is before
    model.remove([f"{at:04}" for at in np.flatnonzero(members[:, 1])])
    model.save(tmp_path / "model")
    scores = scores_of(classmark.load(tmp_path / "model"), ["new words", *texts_of(counts)], 4)
    assert scores[0].argmax() == 3
    assert not scores[:, 1].any()
    assert scores[1:, 0].any()
