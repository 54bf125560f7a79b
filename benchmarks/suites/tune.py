"""Choosing among 10 values of k by 5 folds, from raw text, without training the winner.

The peer is GridSearchCV over TfidfVectorizer and KNeighborsClassifier, and runs once. Both use
unstemmed tf-idf, the cosine and a majority vote, and each document's first label.
Each makes its own folds.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.corpora import Corpus, records
from benchmarks.measure import WARM_UP, Job, race
from benchmarks.options import Options
from benchmarks.report import Row, comparison

_KS = [1, 3, 5, 7, 10, 15, 20, 30, 40, 50]
_FOLDS = 5

Pairs = list[tuple[str, str]]
Search = Callable[[int, Pairs], tuple[int, float]]


def run(options: Options) -> Iterator[Row]:
    searches = {"classmark": _classmark, "GridSearchCV": _grid_search}
    for corpus in options.corpora("reuters90"):
        jobs = {name: partial(_job, s, options.threads, corpus) for name, s in searches.items()}
        costs, found = race(jobs, rounds=1)
        cells = {
            name: {"Best k": str(k), "accuracy": f"{score:.3f}"}
            for name, (k, score) in found.items()
        }
        yield from comparison({"Corpus": corpus.name}, costs, cells)


def _job(search: Search, threads: int, corpus: Corpus) -> Job:
    pairs = [(text, names[0]) for text, names in records(corpus.train) if names]
    search(threads, pairs[:: max(1, len(pairs) // WARM_UP.stop)])
    return partial(search, threads, pairs)


def _classmark(threads: int, pairs: Pairs) -> tuple[int, float]:
    import classmark

    plain = {"stem": False, "tf": "raw", "idf": "smooth", "vote": "majority"}
    best = classmark.tune(pairs, "knn", k=_KS, folds=_FOLDS, threads=threads, **plain).best
    return best.settings["k"], best.mean


def _grid_search(threads: int, pairs: Pairs) -> tuple[int, float]:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import Pipeline

    warnings.filterwarnings("ignore", "The least populated class")
    steps = [("tfidf", TfidfVectorizer()), ("knn", KNeighborsClassifier(metric="cosine"))]
    search = GridSearchCV(Pipeline(steps), {"knn__n_neighbors": _KS}, cv=_FOLDS, refit=False)
    search.set_params(n_jobs=threads).fit(*map(list, zip(*pairs, strict=True)))
    return search.best_params_["knn__n_neighbors"], search.best_score_
