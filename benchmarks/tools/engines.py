"""The search engines. Each stems English, drops its own stop words and ranks by BM25."""

from functools import partial
from typing import Any

K = 10


class Bm25s:
    def __init__(self, documents: list[str], threads: int) -> None:
        import bm25s
        import Stemmer

        stemmer = Stemmer.Stemmer("english")
        self.tokenise = partial(bm25s.tokenize, stemmer=stemmer, show_progress=False)
        self.index, self.threads = bm25s.BM25(backend="numba"), threads
        self.index.index(self.tokenise(documents), show_progress=False)

    def search(self, queries: list[str]) -> list[Any]:
        tokens = self.tokenise(queries, return_ids=False)
        ids, scores = self.index.retrieve(tokens, k=K, n_threads=self.threads, show_progress=False)
        return [own[positive] for own, positive in zip(ids, scores > 0, strict=True)]


class Tantivy:
    def __init__(self, documents: list[str], threads: int) -> None:
        import tantivy

        schema = tantivy.SchemaBuilder()
        schema.add_text_field("text", tokenizer_name="english", index_option="freq")
        self.index, self.threads = tantivy.Index(schema.build()), threads
        analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
        steps = tantivy.Filter
        for step in steps.lowercase(), steps.stopword("english"), steps.stemmer("english"):
            analyzer = analyzer.filter(step)
        self.index.register_tokenizer("english", analyzer.build())
        self.add(documents)

    def add(self, documents: list[str]) -> None:
        import tantivy

        writer = self.index.writer(heap_size=256_000_000, num_threads=self.threads)
        for text in documents:
            writer.add_document(tantivy.Document(text=text))
        writer.commit()
        writer.wait_merging_threads()
        self.index.reload()
        self.searcher = self.index.searcher()

    def search(self, queries: list[str]) -> list[Any]:
        return [
            self.searcher.search(self.index.parse_query(query, ["text"]), K, count=False).hits
            for query in queries
        ]


ENGINES: dict[str, type[Bm25s | Tantivy]] = {"bm25s (Numba)": Bm25s, "tantivy": Tantivy}
