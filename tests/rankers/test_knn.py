import numpy as np
import pytest
from method_reference import labels_of, random_counts, scores_of, texts_of, trained, unit
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

import classmark
from classmark.analysis.document import Batch, Document
from classmark.arrays.rows import Rows
from classmark.index.matrix import index_of_matrix, matrix_features
from classmark.index.spaces import ListedPoints, scanner
from classmark.rankers.knn import Knn, tally_votes
from classmark.settings.settings import Settings

VOTES = ["majority", "similarity", "inverse", "gaussian", "ridge"]


def alike(similarity, queries, rows):
    """Similarities and distances."""
    distances = np.linalg.norm(queries[:, None] - rows[None], axis=2)
    if similarity == "cosine":
        cosines = unit(queries) @ unit(rows).T
        return cosines, 1 - cosines
    return (queries @ rows.T if similarity == "dot" else 1 / (1 + distances)), distances


def voted(rows, members, queries, similarity, vote, k, shared_only=False):
    scores = []
    for near, far in zip(*alike(similarity, queries, rows), strict=True):
        order = np.argsort(-near.astype(np.float32), kind="stable")[:k]
        order = order[near[order] > 0] if shared_only else order
        near, far = near[order], far[order]
        if vote == "ridge":
            among = alike(similarity, rows[order], rows[order])[0]
            weights = np.linalg.solve(among + np.eye(len(order)), near)
        else:
            weights = {
                "majority": np.ones(len(order)),
                "similarity": np.maximum(near, 0) ** 2,
                "inverse": (far < 1e-7) if far.min() < 1e-7 else 1 / far,
                "gaussian": np.exp(-(far**2) / 2 / 1.5**2),
            }[vote]
            weights = weights / weights.sum()
        scores.append(np.clip(weights @ members[order], 0, 1))
    return np.array(scores)


@pytest.mark.parametrize("k", [5, "all"])
@pytest.mark.parametrize("vote", VOTES)
@pytest.mark.parametrize("similarity", ["cosine", "dot", "euclidean"])
@pytest.mark.parametrize("terms", [12, 400], ids=["dense", "sparse"])
def test_votes_on_text(terms, similarity, vote, k):
    counts, members = random_counts(0, terms=terms, multilabel=True)
    queries = np.vstack([counts[:3], random_counts(1, terms=terms)[0]])
    if terms > 12:
        kept = np.random.default_rng(0).random((83, terms)) < 0.1
        counts, queries = counts * kept[:40], queries * kept[40:] * (counts * kept[:40]).any(axis=0)
    settings = {"similarity": similarity, "vote": vote, "k": k, "sigma": 1.5}
    model = trained(counts, members, "knn", tf="raw", idf="none", norm="none", **settings)
    shared_only = similarity == "dot" and k != "all"
    expected = voted(counts, members, queries, similarity, vote, {"all": 40}.get(k, k), shared_only)
    assert scores_of(model, texts_of(queries)) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("vote", VOTES)
def test_votes_through_the_inverted_lists(vote):
    counts, members = random_counts(0, multilabel=True)
    queries = np.vstack([counts[:3], random_counts(1)[0]])
    model = trained(counts, members, "knn", tf="log", idf="smooth", vote=vote, k=7, sigma=1.5)
    idf = np.log(41 / (1 + (counts > 0).sum(axis=0))) + 1
    rows, points = ((np.log(np.maximum(c, 1)) + (c > 0)) * idf for c in (counts, queries))
    expected = voted(rows, members, points, "cosine", vote, 7, shared_only=True)
    assert scores_of(model, texts_of(queries)) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("vote", VOTES)
def test_weighted_euclidean_on_vectors(vote):
    rng, members = np.random.default_rng(0), random_counts(0)[1]
    rows, queries, weights = rng.normal(size=(40, 4)), rng.normal(size=(9, 4)), [2, 0, 1, 0.5]
    pairs = zip(rows, labels_of(members), strict=True)
    model = classmark.train(pairs, "knn", weights=weights, vote=vote, k=6, sigma=1.5)
    stretch = weights / np.ptp(rows, axis=0)
    expected = voted(rows * stretch, members, queries * stretch, "euclidean", vote, 6)
    assert scores_of(model, queries) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("vote", "weights"), [("majority", "uniform"), ("inverse", "distance")])
@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_neighbours_and_probabilities_are_scikit_learns(kind, vote, weights, metric):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(1800, 20))
    if kind == "sparse":
        matrix = sparse.random(1800, 300, 0.08, "csr", random_state=0)
    rows, queries, classes = matrix[:1500], matrix[1500:], rng.integers(3, size=1500)
    settings = Settings.of({"method": "knn", "similarity": metric, "vote": vote, "k": 9})
    knn = Knn(index_of_matrix(rows, Rows.one_each(classes, 3), settings), {})
    features = matrix_features(knn.index, queries)
    peer = KNeighborsClassifier(9, weights=weights, metric=metric).fit(rows, classes)
    assert knn.neighbours(features).ids.tolist() == peer.kneighbors(queries)[1].ravel().tolist()
    found = knn.raw_scores(features).to_scipy().toarray()
    assert found == pytest.approx(peer.predict_proba(queries), abs=1e-5)


@pytest.mark.parametrize("similarity", ["cosine", "dot"])
@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("k", [1, 12, 200])
def test_sparse_rows_with_no_positive_score_are_neighbours_too(similarity, signed, k):
    rng = np.random.default_rng(0)
    matrix = (rng.random((260, 60)) - signed / 2) * (rng.random((260, 60)) < 0.04)
    rows, queries = sparse.csr_array(matrix[:200]), sparse.csr_array(matrix[200:])
    settings = Settings.of({"method": "knn", "similarity": similarity, "k": k})
    knn = Knn(index_of_matrix(rows, Rows.one_each(np.zeros(200, int), 1), settings), {})
    features = matrix_features(knn.index, queries)
    scanned = scanner(knn.index.vectors(), knn.index.ids, similarity).search(features.counts, k)
    found = knn.neighbours(features)
    assert found.lengths.tolist() == [k] * 60
    assert found.ids.tolist() == scanned.ids.tolist()
    assert found.values == pytest.approx(scanned.values, abs=1e-6)


@pytest.mark.parametrize("k", [1, 12, 200])
def test_euclidean_neighbours_among_sparse_rows_of_like_length(k):
    rng = np.random.default_rng(0)
    matrix = unit(rng.random((260, 200)) * (rng.random((260, 200)) < 0.06))
    matrix = (matrix * rng.uniform(0.9, 1, (260, 1))).astype(np.float32)
    matrix[[5, 255]] = 0
    rows, queries = matrix[:200], matrix[190:]
    settings = Settings.of({"method": "knn", "similarity": "euclidean", "k": k})
    knn = Knn(index_of_matrix(rows, Rows.one_each(np.zeros(200, int), 1), settings), {})
    assert isinstance(knn.searcher, ListedPoints)
    distances = np.linalg.norm(queries[:, None].astype(float) - rows, axis=2)
    found = knn.neighbours(matrix_features(knn.index, queries))
    expected = np.sort(distances)[:, :k].ravel()
    assert -found.values == pytest.approx(expected, abs=1e-6)
    assert distances[found.row_of_entries(), found.ids] == pytest.approx(expected, abs=1e-6)


def test_dense_search_is_exact_where_float32_products_are_not():
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(3000, 3)) + rng.choice([-3e4, 3e4], (3000, 1))).astype(np.float32)
    settings = Settings.of({"method": "knn", "similarity": "euclidean", "k": 4})
    knn = Knn(index_of_matrix(rows, Rows.one_each(np.zeros(3000, int), 1), settings), {})
    distances = np.linalg.norm(rows[:300, None].astype(float) - rows, axis=2).astype(np.float32)
    expected = np.argsort(distances, kind="stable")[:, :4]
    found = knn.neighbours(matrix_features(knn.index, rows[:300]))
    assert found.ids.tolist() == expected.ravel().tolist()


def test_one_search_serves_every_k_and_vote():
    counts, members = random_counts(0)
    knn = Knn(trained(counts, members, "knn").index, {})
    features = knn.features(Batch.of([Document(text) for text in texts_of(random_counts(1)[0])]))
    neighbours = knn.neighbours(features, 20)
    for k, vote in zip([1, 3, 5, 10, 20], VOTES, strict=True):
        settings = knn.settings.changed({"k": k, "vote": vote})
        shared = tally_votes(knn.index, knn.votes(features, neighbours, settings))
        alone = Knn(knn.index.afresh(settings), {}).raw_scores(features)
        assert (shared.to_scipy() != alone.to_scipy()).nnz == 0


def test_with_k_all_a_document_with_no_shared_term_votes():
    corpus = [("apple", "c0"), ("pear", "c1"), ("plum", "c1")]
    for k, expected in [("all", [1 / 3, 2 / 3, 0]), (3, [1, 0, 0])]:
        model = classmark.train(corpus, "knn", k=k, vote="majority")
        assert scores_of(model, ["apple"])[0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("similarity", ["cosine", "dot", "euclidean"])
def test_exact_matches_decide_alone_under_inverse_distance(similarity):
    corpus = [("red apple pie", "c0"), ("red apple pie", "c1"), ("red apple", "c2")]
    model = classmark.train(corpus, "knn", vote="inverse", similarity=similarity)
    assert scores_of(model, ["red apple pie"]).tolist() == [[0.5, 0.5, 0]]


def test_bm25_on_two_documents_has_no_negative_idf():
    model = classmark.train([("apple pie", "a"), ("apple tart", "b")], "knn", tf="bm25", idf="bm25")
    assert (model.index.weighting.scales > 0).all()
    assert [s.label for s in model.predict(["apple"], limit=2)[0]] == ["a", "b"]
