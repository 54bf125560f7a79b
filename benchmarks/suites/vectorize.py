"""A list of strings to a tf-idf matrix: `fit_transform` with each tool's default settings."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benchmarks.corpora import Corpus, texts
from benchmarks.measure import WARM_UP, Job, race
from benchmarks.options import Options
from benchmarks.report import Row, comparison


def run(options: Options) -> Iterator[Row]:
    for corpus in options.corpora("medline", "tib-sid", "20newsgroups"):
        costs, sizes = race(
            {
                "classmark": partial(_classmark, corpus, options.threads),
                "TfidfVectorizer": partial(_peer, corpus),
            }
        )
        yield from comparison({"Corpus": corpus.name}, costs, sizes)


def _classmark(corpus: Corpus, threads: int) -> Job:
    from classmark.sklearn import Vectorizer

    return _job(partial(Vectorizer, threads=threads), corpus)


def _peer(corpus: Corpus) -> Job:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return _job(TfidfVectorizer, corpus)


def _job(vectorizer: Callable[[], Any], corpus: Corpus) -> Job:
    def fit(documents: list[str]) -> Row:
        matrix = vectorizer().fit_transform(documents)
        return {"Terms": f"{matrix.shape[1]:,}", "Entries": f"{matrix.nnz:,}"}

    documents = texts(corpus.train)
    fit(documents[WARM_UP])
    return partial(fit, documents)
