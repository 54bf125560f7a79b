"""Finds each document's candidate labels, and the evidence for each of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.ranking import Ranking, head, score_at, top_k
from classmark.arrays.rows import Rows
from classmark.index.duplicates import in_order
from classmark.index.index import Index
from classmark.kernels.evidence import pool_entries
from classmark.kernels.names import MATCH_COLUMNS, RESEMBLANCE_COLUMNS
from classmark.rankers.auto.names import PHRASE, TIERS, Names
from classmark.rankers.auto.network import Table
from classmark.rankers.auto.poll import SHARES, Poll
from classmark.rankers.auto.scoring import Margins
from classmark.rankers.auto.views import Kind
from classmark.rankers.auto.wording import Reading
from classmark.rankers.ranker import logistic
from classmark.runtime import pool
from classmark.runtime.arrays import Array, frozen

_NEIGHBOURS, _SPARE_NEIGHBOURS = 100, 16
_FROM_NEIGHBOURS, _FROM_NAMES, _FROM_MARGINS = 80, 60, 20
#: With up to this many labels, all are candidates.
_ALL_LABELS = 128
_LEAST_MARGIN, _LEAST_MARGIN_ALONE, _LEAST_PROMISE = -0.85, -1.0, 0.012
#: The chance that a match of each tier is right, until training shows better.
_NAME_PRIORS = np.array([0.3, 0.05, 0.02], np.float32)
_COVER, _TITLE_COVER = (MATCH_COLUMNS.index(column) for column in ("cover", "title_cover"))
_COUNTED = [MATCH_COLUMNS.index(column) for column in ("phrases", "near", "outermost", "rarest")]

_NAME_COLUMNS = (
    *MATCH_COLUMNS, "preferred", "words", "weight", "seen", "trust_in_title", "trust",
)  # fmt: skip

#: Columns that follow the number of a label's training documents.
BY_LABEL_SIZE = ("label.size", "label.bias", "label.name_precision", "label.name_recall")

Columns = dict[str, Array]
#: A key for each stored document, and one for each text. Those with its key are no neighbours.
Hidden = tuple[Array, Array]


@dataclass(frozen=True)
class Evidence:
    """`values` of `candidates` is a first guess at the log-odds, which needs no training."""

    candidates: Rows
    #: A row for each candidate.
    table: Table
    #: Each document's nearest stored documents.
    neighbours: Ranking


def pooled(candidates: Rows, entries: Rows, sources: Array, amounts: Array, summed: int) -> Array:
    """For each candidate, the `amounts[sources[e]]` of the entries e that name it, pooled.

    The first `summed` columns add up, and the others keep their largest.
    """
    table = np.zeros((len(candidates.ids), amounts.shape[1]), np.float32)
    places = pool.zeros(max(candidates.width, entries.width), np.uint32)
    pool_entries(
        candidates.offsets, candidates.ids, entries.offsets, entries.ids,
        frozen(sources, np.int64), frozen(amounts, np.float32), summed, places, table,
    )  # fmt: skip
    return table


def as_table(columns: Columns) -> Table:
    return Table(np.ascontiguousarray(np.array([*columns.values()], np.float32).T), (*columns,))


def _rows_or_zeros(table: Array, rows: Array) -> Array:
    """Names and labels that came after training have no row yet."""
    found: Array = table[np.minimum(rows, len(table) - 1)]
    found[rows >= len(table)] = 0
    return found


class Witnesses:
    """The sources of evidence: neighbours, linear models and names."""

    def __init__(
        self, index: Index, names: Names, knowledge: Bundle, recent: Bundle | None, counts: Array
    ) -> None:
        self._index, self._names, self._knowledge = index, names, knowledge
        self._margins = Margins(index, knowledge, recent)
        self.word_frequencies = self._margins.word_frequencies
        self._sizes = np.log1p(counts).astype(np.float32)
        self._exists = counts > 0
        self._exists[: index.labels.concepts] = True
        self._all: Rows | None = None
        if np.count_nonzero(self._exists) <= _ALL_LABELS:
            # In the order of their names, which the corpus's order does not change.
            self._all = top_k(self._exists[None], _ALL_LABELS, index.labels.names, above=0)

    def hear(self, reading: Reading, hidden: Hidden | None = None) -> Evidence:
        queries = self._index.weighting.queries(reading.all_counts)
        neighbours = self._neighbours(queries, hidden)
        # A text that is stored many times votes once.
        texts = self._index.fingerprints[neighbours.ids]
        again = (texts == np.roll(texts, 1)) & (neighbours.place_of_entries() > 0)
        poll = Poll(self._index, neighbours.where(~again))
        named, name_facts = self._name_facts(*self._names.matches(reading.wording))
        candidates, margins = self._candidates(reading, poll, named)

        votes = pooled(candidates, poll.ballots, poll.voters, poll.weights, len(SHARES))
        columns = dict(zip((*SHARES, "nearest"), votes.T, strict=True))
        columns |= {name: np.sqrt(columns[name]) for name in SHARES}
        columns |= {f"margin.{place}": margin for place, margin in enumerate(margins)}
        for name in ("sharp", "nearest", *(f"margin.{place}" for place in range(len(margins)))):
            tops = candidates.with_values(columns[name]).row_maxima(-9)
            columns[f"{name}.gap"] = columns[name] - candidates.per_entry(tops)
        by_name = pooled(candidates, named, np.arange(len(named.ids)), name_facts, 0)
        columns |= {f"name.{n}": column for n, column in zip(_NAME_COLUMNS, by_name.T, strict=True)}
        resemblance = self._names.resemblance(reading.wording, candidates)
        columns |= dict(zip(RESEMBLANCE_COLUMNS, resemblance.T, strict=True))
        columns |= self._about_labels(candidates.ids)
        known = reading.counts
        if hidden is not None:
            # A word that no other document has would be unknown, were this one new.
            known = known.where(self._margins.word_frequencies[known.ids] > 1)
        about = _about_documents(
            known.lengths / np.maximum(reading.all_counts.lengths, 1), queries, poll
        )
        columns |= {f"document.{name}": candidates.per_entry(about[name]) for name in about}
        nearest = columns["nearest"] == columns["document.top"]
        columns["copy"] = candidates.per_entry(self._copied(reading, neighbours)) * nearest

        guess = self._guess(columns, margins, name_trust=by_name[:, -1])
        support = self._names.support(reading.wording, candidates.with_values(logistic(guess)))
        columns |= {f"support.{place}": column for place, column in enumerate(support.T)}
        return Evidence(candidates.with_values(guess), as_table(columns), neighbours)

    def _candidates(self, reading: Reading, poll: Poll, named: Rows) -> tuple[Rows, list[Array]]:
        """The labels worth judging, and each linear model's score for them."""
        spellings = self._index.labels.names
        if self._all is not None:
            given, cut = self._all.take(np.zeros(len(reading), np.int64)), np.inf
        else:
            voted = top_k(poll.tally("sharp"), _FROM_NEIGHBOURS, spellings)
            promising = top_k(named, _FROM_NAMES, spellings, _LEAST_PROMISE)
            given, cut = Rows.beside([voted, promising]).merged(), _LEAST_MARGIN
        more = _FROM_MARGINS
        if self._index.settings.for_export and self._all is None:
            more, cut = _FROM_MARGINS + _FROM_NEIGHBOURS, _LEAST_MARGIN_ALONE
        candidates, margins = self._margins.score(reading, given, cut, more)
        # A text with no known word and no name in it is like nothing, and gets no label.
        readable = (reading.counts.lengths > 0) | (named.lengths > 0)
        keep = self._exists[candidates.ids] & candidates.per_entry(readable)
        candidates, margins = candidates.where(keep), [margin[keep] for margin in margins]
        for margin, kind in zip(margins, self._margins.kinds, strict=True):
            if kind != Kind.MARGIN:  # These have no natural zero.
                sums = candidates.with_values(margin).row_sums()
                margin -= candidates.per_entry(sums / np.maximum(candidates.lengths, 1))
        return candidates, margins

    def _guess(self, columns: Columns, margins: list[Array], name_trust: Array) -> Array:
        """Log-odds by fixed weights: where the networks start, and all that a tiny corpus gets."""
        kinds = zip(margins, self._margins.kinds, strict=True)
        trained = [margin for margin, kind in kinds if kind == Kind.MARGIN]
        guess: Array = 2.5 * sum(trained[1:], trained[0]) / len(trained) - 2
        guess += 3 * columns["sharp"] * np.minimum(4 * columns["document.top"], 1)
        # A label with no document has only its name to speak for it.
        guess += name_trust * (2 + 6 * columns["label.unused"])
        return guess

    def _neighbours(self, queries: Rows, hidden: Hidden | None) -> Ranking:
        if self._index.settings.for_export:
            return Rows.empty(len(queries), 0)
        if hidden is None:
            return self._index.searcher.search(queries, _NEIGHBOURS)
        found = self._index.searcher.search(queries, _NEIGHBOURS + _SPARE_NEIGHBOURS)
        return head(found.where(hidden[0][found.ids] != found.per_entry(hidden[1])), _NEIGHBOURS)

    def _copied(self, reading: Reading, neighbours: Ranking) -> Array:
        """How nearly each text holds all of its nearest document, word for word."""
        nearest = head(neighbours, 1)
        nearest, copied = nearest.where(nearest.values > 0.5), np.zeros(len(reading), np.float32)
        if len(rows := np.flatnonzero(nearest.lengths)):
            stored = self._index.counts(nearest.ids)
            matched = stored.where(in_order(stored, reading.counts.take(rows))).lengths
            copied[rows] = np.maximum(10 * matched / stored.lengths - 9, 0)
        return copied

    def _name_facts(self, matches: Rows, facts: Array) -> tuple[Rows, Array]:
        """The matches' labels, valued by their promise, and facts that end with their trust."""
        names, tiers = np.divmod(matches.ids, TIERS)
        seen, right = _rows_or_zeros(self._knowledge["by_name"], matches.ids).T
        chance = (right + _NAME_PRIORS[tiers]) / (seen + 1)
        titled, phrase = facts[:, _TITLE_COVER] > 0.99, (tiers == PHRASE).astype(np.float32)
        facts[:, _COUNTED] = np.log1p(facts[:, _COUNTED])
        trust = np.sqrt(chance)
        more = [
            phrase[:, None] * self._names.traits[names],
            phrase * np.log1p(seen),
            trust * titled,
            trust,
        ]
        promise = chance * (1 + 3 * titled)
        named = Rows(matches.offsets, self._names.owners[names], promise, len(self._exists))
        return named, np.column_stack([facts, *more])

    def _about_labels(self, labels: Array) -> Columns:
        seen, right = _rows_or_zeros(self._knowledge["by_label"], labels).T
        sampled = _rows_or_zeros(self._knowledge["sampled"], labels)
        return {
            "label.size": self._sizes[labels],
            "label.unused": self._sizes[labels] == 0,
            "label.bias": self._margins.biases[labels],
            "label.name_precision": (right + _NAME_PRIORS[PHRASE]) / (seen + 1),
            "label.name_recall": (right + 0.5) / (sampled + 1),
        }


def _about_documents(known: Array, queries: Rows, poll: Poll) -> Columns:
    return {
        "top": score_at(poll.neighbours, 0),
        "tenth": score_at(poll.neighbours, 9),
        "length": np.log1p(queries.lengths),
        "known": known,
        "labels": np.log1p(poll.usual_label_count()),
    }
