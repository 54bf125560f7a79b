"""What the training labels teach, apart from the index: linear models and counts about labels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.base import pool, progress
from classmark.base.arrays import Array
from classmark.index.snapshot import Arrays, Index
from classmark.rankers.auto.names import PHRASE, TIERS, Names
from classmark.rankers.auto.plan import Plan
from classmark.rankers.auto.views import (
    Extras,
    choose_extras,
    seen_through,
    stored_views,
    train_view,
)
from classmark.rankers.auto.wording import Reading
from classmark.rankers.negatives import Miner
from classmark.values.arrays import Bundle
from classmark.values.ranking import best
from classmark.values.rows import Rows

_READ_AT_ONCE = 24_000
_MATCHED_AT_ONCE = 1024
#: Pairs are chosen from this many documents, and names are tried on this many.
_PAIR_SAMPLE, _NAME_SAMPLE = 48_000, 200_000
_COMPANIONS = 32


@dataclass(frozen=True)
class _Sightings:
    """For each document of a sample, things seen in it, and whether each one's label is true."""

    seen: Rows
    right: Array

    def tally(self, name: str, keep: Array) -> Arrays:
        kept = self.seen.spread(keep[: len(self.seen)])
        tallies = (self.seen.where(mask).column_counts() for mask in (kept, kept & self.right))
        return {name: np.column_stack(list(tallies)).astype(np.float32)}


class Teacher:
    """Reads the stored documents once, and then learns from any part of them, in content order."""

    def __init__(self, index: Index, names: Names, order: Array, plan: Plan) -> None:
        self._index, self._plan, self._order = index, plan, order
        self._labels = index.label_rows.take(order)
        counts, matches = self._read(names)
        owners = Rows(matches.offsets, names.owners[matches.ids // TIERS], None, len(index.labels))
        named = owners.where(matches.ids % TIERS == PHRASE).merged().with_values(None)
        truth = self._labels.slice(slice(0, len(matches)))
        self._by_name = _Sightings(matches, truth.contains(owners))
        self._by_label = _Sightings(named, truth.contains(named))
        frequencies = counts.column_counts()
        index.learned("auto.frequencies", lambda: {"documents": frequencies.astype(np.float32)})
        self._vectors = []
        for place, view in enumerate(plan.views):
            statistics = Bundle(self._extras.statistics(view, frequencies))
            index.learned_parts[f"auto.view.{place}"] = statistics
            self._vectors.append(seen_through(index, statistics, counts))
        del counts
        words = index.weighting.documents(index.counts(order))
        self._miner = Miner(words, self._labels, index.terms.strings())

    def _read(self, names: Names) -> tuple[Rows, Rows]:
        """Every document's counts of all kinds of term, and the name matches of a sample."""
        index, plan = self._index, self._plan
        starts = range(0, len(index), _READ_AT_ONCE)

        def read(start: int) -> Reading:
            return Reading.stored(index, self._order[start : start + _READ_AT_ONCE])

        def match(reading: Reading) -> list[Rows]:
            spans = pool.spans(len(reading), _MATCHED_AT_ONCE)
            return pool.parallel(lambda span: names.matches(reading.wording.slice(span))[0], spans)

        counts, matches = [], []
        with progress.task("Reading pairs and names", len(index)) as advance:
            sample = [read(start) for start in starts if start < _PAIR_SAMPLE]
            chosen = choose_extras(index, sample, plan.pair_uses, plan.grams)
            self._extras = Extras(index, index.learned("auto.extras", lambda: chosen))
            for start in starts:
                reading = sample.pop(0) if sample else read(start)
                counts.append(self._extras.counts(reading))
                matches += match(reading) if start < _NAME_SAMPLE else []
                advance(len(reading))
        return Rows.concatenate(counts), Rows.concatenate(matches)

    def teach(self, keep: Array) -> Arrays:
        """Nothing in the result depends on the labels of a document that the mask leaves out."""
        labels = self._labels.where(self._labels.spread(keep))
        sampled = labels.slice(slice(0, len(self._by_label.seen))).column_counts()
        arrays = {"counts": labels.column_counts(), "sampled": sampled.astype(np.float32)}
        arrays |= self._by_name.tally("by_name", keep) | self._by_label.tally("by_label", keep)
        arrays |= _companions(labels, int(keep.sum()), self._index).arrays("companions")
        examples = self._miner.examples(self._vectors[0], keep)
        for place, statistics in enumerate(stored_views(self._index)):
            weights, biases = train_view(statistics, self._vectors[place], examples)
            arrays |= weights.transposed().arrays(f"weights.{place}") | {f"biases.{place}": biases}
        return arrays


def _companions(labels: Rows, documents: int, index: Index) -> Rows:
    """For each label, the others whose chance it changes most, and by how much."""
    counts = labels.column_counts().astype(np.float32)
    together = labels.transposed().times(labels)
    together = together.where(together.ids != together.row_of_entries())
    lift = together.values / together.spread(counts + 2) - counts[together.ids] / documents
    strongest = best(together.with_values(np.abs(lift)), _COMPANIONS, index.labels.names)
    return strongest.with_values(together.with_values(lift).at(strongest))
