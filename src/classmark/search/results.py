"""What `search` returns. Text is read only when asked for, so a run of ids costs little."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from classmark.analysis.analyzer import GRAM, PAIR, Terms
from classmark.analysis.encoder import Encoder
from classmark.arrays.ranking import Ranking
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.embeddings import unit
from classmark.index.index import Index
from classmark.runtime.arrays import Array
from classmark.search.snippets import snippets_of


@dataclass(frozen=True, slots=True)
class Hit:
    id: str
    #: In 0..1, to six decimals.
    score: float
    title: str
    #: The passage of the text that matches the query best.
    snippet: str
    labels: list[str]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class QueryTerm:
    #: As the query or the judged documents most often spell it.
    word: str
    #: As the index has it: for most, a stem.
    term: str
    weight: float
    #: Whether feedback brought it in.
    added: bool


@dataclass(slots=True)
class SearchBatch:
    """A batch of queries, a row for each."""

    index: Index
    #: The queries' weights before feedback, and after.
    starts: Rows
    vectors: Rows
    #: The documents that feedback took as relevant, and those that the user judged either way.
    sources: Rows
    judged: Rows
    ranking: Ranking
    #: With an encoder, the queries' vectors after feedback.
    dense: Array | None = None
    _ids: list[list[str]] | None = None

    @property
    def ids(self) -> list[list[str]]:
        """Each query's hits. Decoding an id costs more than finding it, so many share one call."""
        if self._ids is None:
            ids, cuts = self.index.ids.take(self.ranking.ids).decoded(), self.ranking.offsets
            self._ids = [ids[start:stop] for start, stop in pairwise(cuts.tolist())]
        return self._ids


class SearchResult:
    """One query's hits, best first. An empty one has a `reason`."""

    def __init__(self, batch: SearchBatch, row: int, query: str | SearchResult) -> None:
        self._batch, self._row, self._query = batch, row, query

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __getitem__(self, place: Any) -> Any:
        return self.hits[place]

    def __repr__(self) -> str:
        return f"SearchResult({self.hits or self.reason!r})"

    @property
    def ids(self) -> list[str]:
        return self._batch.ids[self._row]

    @cached_property
    def scores(self) -> list[float]:
        exact = self._batch.ranking.values[self._span(self._batch.ranking)].astype(np.float64)
        scores: list[float] = np.minimum(exact, 1).round(6).tolist()
        return scores

    @property
    def judged(self) -> list[str]:
        """The ids marked relevant or irrelevant, for this result and those that led to it."""
        return sorted(self._batch.index.ids.take(self._row_ids(self._batch.judged)))

    @property
    def reason(self) -> str | None:
        if len(self):
            return None
        if len(self._row_ids(self._batch.vectors)):
            judged = len(self._row_ids(self._batch.judged))
            return f"no document matches{', other than those judged' if judged else ''}"
        if len(self._row_ids(self._batch.starts)):
            return "feedback took the weight from every word of the query"
        return "the query has no word that the model searches by"

    @cached_property
    def hits(self) -> list[Hit]:
        index, documents = self._batch.index, self._row_ids(self._batch.ranking)
        if not len(documents):
            return []
        vector = self._batch.vectors.slice(slice(self._row, self._row + 1))
        snippets = snippets_of(index, list(index.strings("text", documents)), vector)
        rows = index.labels_of(documents)
        names = index.labels.names.take(rows.ids).decoded()
        labels = (names[start:stop] for start, stop in pairwise(rows.offsets.tolist()))
        titles = index.strings("title", documents)
        return list(map(Hit, self.ids, self.scores, titles, snippets, labels))

    @cached_property
    def query(self) -> list[QueryTerm]:
        """The query as it was run, after any feedback: unit length, heaviest term first."""
        numbers, weights = self._batch.vectors.row(self._row)
        added = ~np.isin(numbers, self._row_ids(self._batch.starts))
        words = self._words()
        terms = [self._batch.index.terms[number] for number in numbers.tolist()]
        shown = (_readable(term, words) for term in terms)
        query = map(QueryTerm, shown, terms, weights.tolist(), added.tolist())
        return sorted(query, key=lambda term: (-term.weight, term.term))

    @property
    def added(self) -> list[str]:
        """The words that this search's feedback added, heaviest first."""
        return [term.word for term in self.query if term.added]

    def dense_query(self, encoder: Encoder) -> Array:
        """Return the query's unit vector: after feedback, if the same encoder made this result."""
        own, dense = self._batch.index.encoder, self._batch.dense
        if own is not None and dense is not None and own.config == encoder.config:
            return np.asarray(dense[self._row])
        if isinstance(self._query, str):
            return np.asarray(unit(encoder.encode([self._query]))[0])
        return self._query.dense_query(encoder)

    def _span(self, rows: Rows) -> slice:
        return slice(rows.offsets[self._row], rows.offsets[self._row + 1])

    def _row_ids(self, rows: Rows) -> Array:
        return rows.ids[self._span(rows)]

    def _words(self) -> dict[str, str]:
        index, sources, words = self._batch.index, self._row_ids(self._batch.sources), {}
        if len(sources):
            texts = [index.strings(field, sources) for field in ("title", "text")]
            words = _spellings(index, Strings.concatenate(texts))
        if isinstance(self._query, str):
            return words | _spellings(index, Strings.of([self._query]))
        return words | {term.term: term.word for term in self._query.query}


def _spellings(index: Index, texts: Strings) -> dict[str, str]:
    """Return each stem's commonest word in the texts; among equals, the shortest."""
    terms = Terms.of_texts(texts, index.settings)
    words = terms.tokens.words
    uses = terms.sequence(np.arange(len(words)), len(words)).column_counts()
    order = np.lexsort((-words.lengths, uses))
    return dict(zip(terms.stems.take(order), words.take(order), strict=True))


def _readable(term: str, words: dict[str, str]) -> str:
    if term in words:
        return words[term]
    if term.startswith(PAIR):
        return " ".join(words.get(stem, stem) for stem in term[1:].split(" "))
    return f"*{term[1:]}*".replace("* ", "").replace(" *", "") if term.startswith(GRAM) else term
