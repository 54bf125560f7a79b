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

K = 10
QUERIES, QUERY_WORDS = 1_000, 8

Search = Callable[[list[str]], list[Any]]
Builder = Callable[[list[str], int], Search]


def run(options: Options) -> Iterator[Row]:
    tools = {"classmark": _classmark, "bm25s (Numba)": _bm25s, "tantivy": _tantivy}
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
    from classmark.model.retrieval import search_all
    from classmark.values.feedback import SEARCH_DEFAULTS

    model = classmark.train(documents, "knn", search_only=True, threads=threads, **SEARCH_DEFAULTS)
    return lambda queries: [r.ids for r in search_all(model.index, queries, K, threads=threads)]


def _bm25s(documents: list[str], threads: int) -> Search:
    import bm25s
    import Stemmer

    tokenise = partial(bm25s.tokenize, stemmer=Stemmer.Stemmer("english"), show_progress=False)
    index = bm25s.BM25(backend="numba")
    index.index(tokenise(documents), show_progress=False)

    def search(queries: list[str]) -> list[Any]:
        tokens = tokenise(queries, return_ids=False)
        ids, scores = index.retrieve(tokens, k=K, n_threads=threads, show_progress=False)
        return [own[positive] for own, positive in zip(ids, scores > 0, strict=True)]

    return search


def _tantivy(documents: list[str], threads: int) -> Search:
    import tantivy

    schema = tantivy.SchemaBuilder()
    schema.add_text_field("text", tokenizer_name="english", index_option="freq")
    index = tantivy.Index(schema.build())
    analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    steps = tantivy.Filter
    for step in steps.lowercase(), steps.stopword("english"), steps.stemmer("english"):
        analyzer = analyzer.filter(step)
    index.register_tokenizer("english", analyzer.build())
    writer = index.writer(heap_size=256_000_000, num_threads=threads)
    for text in documents:
        writer.add_document(tantivy.Document(text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()
    return lambda queries: [
        searcher.search(index.parse_query(query, ["text"]), K, count=False).hits
        for query in queries
    ]
