"""Finds each document's candidate labels, and the evidence for each of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.base import pool
from classmark.base.arrays import Array, frozen
from classmark.index.snapshot import Index
from classmark.kernels.evidence import pool_entries
from classmark.kernels.names import MATCH_COLUMNS, RESEMBLANCE_COLUMNS
from classmark.rankers.auto.names import PHRASE, TIERS, Names
from classmark.rankers.auto.scoring import Margins
from classmark.rankers.auto.views import Kind
from classmark.rankers.auto.wording import Reading
from classmark.rankers.ranker import logistic
from classmark.values.arrays import Bundle
from classmark.values.ranking import Ranking, best, head, score_at
from classmark.values.rows import Rows

_NEIGHBOURS = 100
_FROM_NEIGHBOURS, _FROM_NAMES, _FROM_MARGINS = 80, 60, 20
#: With up to this many labels, all are candidates.
_ALL_LABELS = 128
_LEAST_MARGIN, _LEAST_PROMISE = -0.85, 0.012
#: The chance that a match of each tier is right, until training shows better.
_NAME_PRIORS = np.array([0.3, 0.05, 0.02], np.float32)
_COVER, _TITLE_COVER = (MATCH_COLUMNS.index(column) for column in ("cover", "title_cover"))
_COUNTED = [MATCH_COLUMNS.index(column) for column in ("phrases", "near", "outermost", "rarest")]

Columns = dict[str, Array]


@dataclass(frozen=True)
class Evidence:
    """`values` of `candidates` is a first guess at the log-odds, which needs no training."""

    candidates: Rows
    #: A row for each candidate.
    table: Array
    #: For each document, how surely it is a copy of stored ones; for each candidate, their vote.
    copied: Array
    copy_votes: Array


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


def as_table(columns: Columns) -> Array:
    return np.ascontiguousarray(np.array(list(columns.values()), np.float32).T)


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
        self._sizes = np.log1p(counts).astype(np.float32)
        self._exists = index.label_counts > 0
        self._exists[: index.labels.concepts] = True
        self._few = np.count_nonzero(self._exists) <= _ALL_LABELS

    def hear(self, reading: Reading, fingerprints: Array | None = None) -> Evidence:
        """With `fingerprints`, these are stored documents, and may not be their own neighbours."""
        index, spellings = self._index, self._index.labels.names
        queries = index.weighting.queries(reading.all_counts)
        neighbours = self._neighbours(queries, fingerprints)
        weights = _vote_weights(neighbours)
        carried = index.labels_of(neighbours.ids)
        voters = carried.row_of_entries()
        ballots = Rows(carried.offsets[neighbours.offsets], carried.ids, None, len(spellings))
        matches, facts = self._names.matches(reading.wording)
        named, name_facts = self._name_facts(matches, facts)

        if self._few:
            existing = Rows.of([np.flatnonzero(self._exists)], len(spellings))
            given, cut = existing.take(np.zeros(len(reading), np.int64)), np.inf
        else:
            voted = ballots.with_values(weights[voters, 1]).merged()
            sources = (
                best(voted, _FROM_NEIGHBOURS, spellings),
                best(named, _FROM_NAMES, spellings, _LEAST_PROMISE),
            )
            given, cut = Rows.beside(sources).merged(), _LEAST_MARGIN
        # A text with no known word and no name in it is like nothing, and gets no label.
        readable = (neighbours.lengths > 0) | (named.lengths > 0)
        given = given.where(given.spread(readable))
        candidates, margins = self._margins.score(reading, given, cut, _FROM_MARGINS)
        keep = self._exists[candidates.ids] & candidates.spread(readable)
        candidates, margins = candidates.where(keep), [margin[keep] for margin in margins]

        votes = pooled(candidates, ballots, voters, weights, weights.shape[1] - 1)
        columns = {f"votes.{j}": np.sqrt(votes[:, j]) for j in range(4)} | {"nearest": votes[:, 5]}
        trained = []
        for place, (margin, kind) in enumerate(zip(margins, self._margins.kinds, strict=True)):
            if kind == Kind.MARGIN:
                trained.append(margin)
            else:  # These have no natural zero.
                means = candidates.with_values(margin).row_sums() / np.maximum(
                    candidates.lengths, 1
                )
                margin = margin - candidates.spread(means)
            columns[f"margin.{place}"] = margin
        for name in [name for name in columns if name not in ("votes.0", "votes.2", "votes.3")]:
            tops = candidates.with_values(columns[name]).row_maxima(-9)
            columns[f"{name}.gap"] = columns[name] - candidates.spread(tops)
        by_name = pooled(candidates, named, np.arange(len(named.ids)), name_facts, 0)
        columns |= {f"name.{j}": column for j, column in enumerate(by_name.T)}
        resemblance = self._names.resemblance(reading.wording, candidates)
        columns |= dict(zip(RESEMBLANCE_COLUMNS, resemblance.T, strict=True))
        columns |= self._about_labels(candidates.ids)
        top = score_at(neighbours, 0)
        about_documents = {
            "top": top,
            "tenth": score_at(neighbours, 9),
            "length": np.log1p(queries.lengths),
            "known": reading.counts.lengths / np.maximum(reading.all_counts.lengths, 1),
            "labels": np.log1p(neighbours.with_values(weights[:, 1] * carried.lengths).row_sums()),
        }
        columns |= {f"document.{k}": candidates.spread(v) for k, v in about_documents.items()}

        trust = by_name[:, -1]
        guess = 2.5 * np.mean(trained, axis=0) + 2 * trust - 2
        guess += 3 * columns["votes.1"] * np.minimum(4 * columns["document.top"], 1)
        # A label with no document has only its name to speak for it.
        guess += 6 * trust * columns["label.unused"]
        support = self._names.support(reading.wording, candidates.with_values(logistic(guess)))
        columns |= {f"support.{j}": column for j, column in enumerate(support.T)}
        return Evidence(
            candidates.with_values(guess),
            as_table(columns),
            _copied(top, queries.lengths),
            votes[:, 4],
        )

    def _neighbours(self, queries: Rows, fingerprints: Array | None) -> Ranking:
        if fingerprints is None:
            return self._index.searcher.search(queries, _NEIGHBOURS)
        found = self._index.searcher.search(queries, _NEIGHBOURS + 2)
        others = self._index.fingerprints[found.ids] != found.spread(fingerprints)
        return head(found.where(others), _NEIGHBOURS)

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


def _vote_weights(neighbours: Ranking) -> Array:
    """For each neighbour, its share of five votes from broad to sharp, then its similarity."""
    relative = neighbours.values / neighbours.spread(score_at(neighbours, 0))
    eighth = np.square(np.square(np.square(relative)))
    sharpest = np.where(relative > 0.97, eighth, 0)
    votes = [
        relative,
        relative * relative * relative,
        eighth,
        neighbours.place_of_entries() < 10,
        sharpest,
    ]
    shares = (vote / neighbours.spread(neighbours.with_values(vote).row_sums()) for vote in votes)
    return np.column_stack([*shares, neighbours.values]).astype(np.float32)


def _copied(similarity: Array, terms: Array) -> Array:
    """Short texts can be much alike and differ in meaning, so only long ones may differ at all."""
    doubt = np.where(terms < 20, 0.02, 0.15)
    sureness: Array = np.clip((similarity - (1 - doubt)) / (0.8 * doubt), 0, 1)
    return sureness
