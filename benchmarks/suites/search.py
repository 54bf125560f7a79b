"""Ranked retrieval: indexing raw text in memory, then the top 10 ids for 1,000 raw queries.

A query is the first eight words of a test document. Every tool stems English and drops its own
stop words; the peers rank by BM25, and classmark by its search defaults.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benchmarks.corpora import Corpus, texts
from benchmarks.measure import WARM_UP, Job, race
from benchmarks.options import Options
from benchmarks.report import Row, comparison
from benchmarks.tools.engines import ENGINES, K

QUERIES, QUERY_WORDS = 1_000, 8

Search = Callable[[list[str]], list[Any]]
Builder = Callable[[list[str], int], Search]


def run(options: Options) -> Iterator[Row]:
    tools = {"classmark": _classmark} | {name: partial(_peer, e) for name, e in ENGINES.items()}
    for corpus in options.corpora("medline"):
        for step in ("index", "one batch", "one at a time"):
            job = partial(_job, corpus, step, options.threads)
            costs, hits = race({name: partial(job, build) for name, build in tools.items()})
            found = {name: {"Hits": f"{count:,}"} for name, count in hits.items() if count}
            yield from comparison({"Corpus": corpus.name, "Step": step}, costs, found)


def _job(corpus: Corpus, step: str, threads: int, build: Builder) -> Job:
    documents = texts(corpus.train)
    # Letters and digits alone, so that no tool reads a query as its own syntax.
    words = (re.findall(r"[^\W_]+", text.lower()) for text in texts(corpus.test)[:QUERIES])
    queries = [" ".join(own[:QUERY_WORDS]) for own in words]
    search = build(documents[WARM_UP] if step == "index" else documents, threads)
    search(queries[WARM_UP])

    def job() -> int:
        if step == "index":
            build(documents, threads)
            return 0
        batches = [queries] if step == "one batch" else [[query] for query in queries]
        return sum(len(hits) for batch in batches for hits in search(batch))

    return job


def _classmark(documents: list[str], threads: int) -> Search:
    import classmark
    from classmark.settings.settings import SEARCH_DEFAULTS

    model = classmark.train(documents, "knn", search_only=True, threads=threads, **SEARCH_DEFAULTS)
    return lambda queries: [r.ids for r in model.search_all(queries, K, threads=threads)]


def _peer(kind: Any, documents: list[str], threads: int) -> Search:
    search: Search = kind(documents, threads).search
    return search
