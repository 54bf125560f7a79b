import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer

from classmark import Document, InputError, SettingError
from classmark.sklearn import Vectorizer


def texts(count, seed=0, words=("Cats", "cat", "x", "größe", "il6", "run", "running")):
    random = np.random.default_rng(seed)
    known = np.array([*words, *(f"w{n}" for n in range(count * 3))])
    return [
        " ".join(known[random.zipf(1.2, random.integers(200)) % len(known)]) for _ in range(count)
    ]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"tf": "log"}, {"sublinear_tf": True}),
        ({"tf": "binary", "norm": "none"}, {"binary": True, "norm": None}),
        ({"idf": "none"}, {"use_idf": False}),
    ],
)
def test_the_weights_are_those_of_scikit_learn(ours, theirs):
    train, test = texts(60), [*texts(80, 1), ""]
    mine, peer = (
        Vectorizer(**ours),
        TfidfVectorizer(analyzer=lambda t: t.casefold().split(), **theirs),
    )
    fitted, expected = mine.fit_transform(train), peer.fit_transform(train)
    assert mine.vocabulary_.keys() == peer.vocabulary_.keys()
    order = [mine.vocabulary_[term] for term in peer.get_feature_names_out()]
    assert fitted.format == "csr"
    assert abs(fitted[:, order] - expected).max() < 1e-5
    assert abs(mine.transform(test)[:, order] - peer.transform(test)).max() < 1e-5
    if peer.use_idf:
        assert mine.idf_[order] == pytest.approx(peer.idf_)


@pytest.mark.parametrize("settings", [{}, {"stem": True, "pairs": True, "grams": 3}])
def test_columns_do_not_depend_on_threads(settings):
    corpus = texts(4000)
    assert sum(map(len, corpus)) > 1 << 20, "enough for the tokeniser to share out"
    one, many = (Vectorizer(threads=threads, **settings) for threads in (1, 3))
    assert (one.fit_transform(corpus) != many.fit_transform(iter(corpus))).nnz == 0
    assert one.vocabulary_ == many.vocabulary_


def test_analysis_settings_and_titles():
    vectorizer = Vectorizer(stem=True, stop_list="english", title_weight=2, idf="none", norm="none")
    matrix = vectorizer.fit_transform([Document("the cats", title="A cat"), "running"])
    assert list(vectorizer.get_feature_names_out()) == ["cat", "run"]
    assert matrix.toarray().tolist() == [[3, 0], [0, 1]]


def test_pickling_cloning_and_fitting_again():
    vectorizer = Vectorizer().fit(pd.Series(["a b", "b c"], index=[7, 3]))
    copy = pickle.loads(pickle.dumps(vectorizer))
    assert (copy.transform(["c d"]) != vectorizer.transform(np.array(["c d"]))).nnz == 0
    assert vectorizer.vocabulary_ == {"a": 0, "b": 1, "c": 2}
    assert vectorizer.fit(["z"]).vocabulary_ == {"z": 0}
    assert not hasattr(clone(vectorizer), "vocabulary_")
    with pytest.raises(NotFittedError):
        clone(vectorizer).transform(["z"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("one text", "not one string"),
        (["a", float("nan")], "Text 1 is nan"),
        (pd.DataFrame({"text": ["a"]}), "one column"),
        (["", "?"], "no terms"),
        ([], "no terms"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(InputError, match=message):
        Vectorizer().fit(given)


def test_a_bad_setting():
    with pytest.raises(SettingError, match="Unknown norm 'l2'"):
        Vectorizer(norm="l2").fit(["a"])


def test_without_scikit_learn_the_message_names_the_extra():
    program = "import sys; sys.modules['sklearn'] = None; import classmark.sklearn"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "pip install 'classmark[sklearn]'" in done.stderr.splitlines()[-1]
