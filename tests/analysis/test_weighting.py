from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfVectorizer

import classmark
from classmark.analysis import weighting
from classmark.analysis.weighting import Weighting
from classmark.index.matrix import checked_rows
from classmark.runtime import chunking, pool
from classmark.settings.settings import Settings


def rows(table):
    return checked_rows(csr_matrix(table))


def dense(found):
    return found.to_scipy().toarray()


def random_counts(seed, count):
    draw = np.random.default_rng(seed)
    table = draw.choice([0, 0, 0, 0, 0.5, 1, 1, 2, 7], (count, 25))
    table[:, 0], table[1] = 1, 0
    return table


def by_formula(training, table, settings):
    total, frequency = len(training), (training > 0).sum(0)
    df = np.maximum(frequency, 1)
    idf = (frequency > 0) * {
        "none": 1,
        "plain": np.log(total / df),
        "smooth": np.log((1 + total) / (1 + df)) + 1,
        "bm25": np.log(1 + (total - df + 0.5) / (df + 0.5)),
    }[settings.idf]

    def unnormalised(counts):
        k1, b, whole = settings.k1, settings.b, np.maximum(counts, 1)
        length = (counts @ (idf > 0) / (training @ (idf > 0)).mean())[:, None]
        return idf * {
            "raw": counts,
            "binary": counts > 0,
            "log": np.where(counts < 1, counts, 1 + np.log(whole)),
            "log10": np.where(counts < 1, counts, 1 + np.log10(whole)),
            "bm25": counts * (k1 + 1) / (counts + k1 * (1 - b + b * length)),
        }[settings.tf]  # fmt: skip

    weights = unnormalised(table)
    norms = np.linalg.norm(weights, axis=1, keepdims=True)
    pivot = np.linalg.norm(unnormalised(training), axis=1).mean()
    return weights / {
        "none": 1,
        "cosine": np.where(norms > 0, norms, 1),
        "pivoted": (1 - settings.slope) * pivot + settings.slope * norms,
    }[settings.norm]  # fmt: skip


TFS = ["raw", "binary", "log", "log10", "bm25"]
IDFS = ["none", "plain", "smooth", "bm25"]


@pytest.mark.parametrize(
    ("tf", "idf", "norm"), list(product(TFS, IDFS, ["none", "cosine", "pivoted"]))
)
def test_each_choice_equals_its_formula(monkeypatch, tf, idf, norm):
    monkeypatch.setattr(weighting, "_ENTRIES_A_STEP", 64)
    monkeypatch.setattr(chunking, "WORTH_THREADS", 64)
    settings = Settings(tf=tf, idf=idf, norm=norm, slope=0.4, k1=1.7, b=0.6, similarity="cosine")
    training, later = random_counts(0, 30), random_counts(1, 12)
    training[:, 3] = 0
    fitted = Weighting.fit(settings, [rows(training[:11]), rows(training[11:])], 25)
    with pool.using_threads(2):
        documents, queries = fitted.documents(rows(training)), fitted.queries(rows(later))
    assert dense(documents) == pytest.approx(by_formula(training, training, settings), rel=1e-5)
    assert dense(queries) == pytest.approx(by_formula(training, later, settings), rel=1e-5)
    assert queries.values.all()


@pytest.mark.parametrize(
    ("tf", "idf", "norm"), list(product(TFS[:3], ["none", "smooth"], ["none", "cosine"]))
)
def test_raw_text_equals_tfidf_vectorizer(tf, idf, norm):
    draw = np.random.default_rng(2)
    words = [f"{'wW'[number % 2]}{number // 2}" for number in range(80)]
    texts = [", ".join(draw.choice(words, draw.integers(1, 60))) for _ in range(30)]
    peer = TfidfVectorizer(
        sublinear_tf=tf == "log", binary=tf == "binary", use_idf=idf == "smooth",
        norm="l2" if norm == "cosine" else None,
    )  # fmt: skip
    expected = peer.fit_transform(texts).toarray()
    index = classmark.train(
        texts, "knn", search_only=True, tf=tf, idf=idf, norm=norm, pairs=False, grams=0
    ).index
    columns = [peer.vocabulary_[term] for term in index.terms.strings()]
    assert len(columns) == expected.shape[1]
    assert dense(index.vectors()) == pytest.approx(expected[:, columns], rel=1e-5)


def test_a_bm25_query_is_its_counts():
    counts = rows(random_counts(0, 5))
    fitted = Weighting.fit(Settings(tf="bm25", norm="none", similarity="dot"), [counts], 25)
    assert (dense(fitted.queries(counts)) == dense(counts)).all()


def test_bm25_has_no_negative_idf_on_two_documents():
    fitted = Weighting.fit(Settings(tf="bm25", idf="bm25"), [rows([[1, 1], [1, 0]])], 2)
    assert (fitted.scales > 0).all()


@pytest.mark.parametrize(("tf", "norm"), list(product(TFS, ["cosine", "pivoted"])))
def test_terms_that_all_weigh_nothing_give_zeros(tf, norm):
    counts = rows([[1, 2], [3, 1]])
    fitted = Weighting.fit(Settings(tf=tf, idf="plain", norm=norm, b=1, slope=1), [counts], 2)
    assert fitted.documents(counts).values.tolist() == [0, 0, 0, 0]


def test_stretch_scales_a_term_and_zero_removes_it():
    counts, settings = rows([[1, 1, 1]]), Settings(tf="raw", idf="none", norm="cosine")
    fitted = Weighting.fit(settings, [counts], 3, np.array([3, 0, 4]))
    assert dense(fitted.documents(counts))[0] == pytest.approx([0.6, 0, 0.8])


def test_a_term_newer_than_the_statistics_counts_as_seen_once():
    fitted = Weighting.fit(Settings(tf="raw", idf="plain", norm="none"), [rows([[1]] * 4)], 1)
    assert dense(fitted.documents(rows([[1, 2]])))[0] == pytest.approx([0, 2 * np.log(4)])
