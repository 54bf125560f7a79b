"""What the training labels teach, apart from the index: linear models and counts about labels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from classmark.arrays import blockwise
from classmark.arrays.bundle import Bundle
from classmark.arrays.ranking import top_k
from classmark.arrays.rows import Rows
from classmark.index.index import Arrays, Index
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
from classmark.rankers.margins import WEIGHT_BLOCKS
from classmark.rankers.negatives import Miner, kept_rows
from classmark.runtime import chunking, pool, progress, spill
from classmark.runtime.arrays import Array, offsets_of
from classmark.settings.settings import SHARED_BY

_READ_AT_ONCE = 24_000
_MATCHED_AT_ONCE = 1024
#: Pairs are chosen from this many documents, and names are tried on this many.
_PAIR_SAMPLE, _NAME_SAMPLE = 48_000, 192_000
_COMPANIONS = 32
#: In a larger corpus than this, the held-out few add nothing to a label with so many documents.
_LARGE_CORPUS, _COMMON_LABEL = 100_000, 200


@dataclass(frozen=True)
class _Sightings:
    """Things seen in a sample of documents, each valued 1 if its label is true, or else 0."""

    seen: Rows
    #: Each of those documents' place in content order.
    places: Array

    def tally(self, name: str, keep: Array) -> Arrays:
        table = np.zeros((self.seen.width, 2))
        for kept in blockwise.reordered(self.seen, np.flatnonzero(keep[self.places])):
            table += np.column_stack([kept.column_counts(), kept.column_sums()])
        return {name: table.astype(np.float32)}


@dataclass(frozen=True)
class _Stint:
    """Stored documents to read, unless that is done, and whether to look for names in them."""

    documents: Array
    with_names: bool
    reading: Reading | None = None


class Teacher:
    """Reads the stored documents once, and then learns from any part of them, in content order."""

    def __init__(self, index: Index, names: Names, order: Array, plan: Plan) -> None:
        self._index, self._plan, self._order = index, plan, order
        self._labels = blockwise.concat_spilling(blockwise.reordered(index.label_rows, order))
        #: The common labels of a large corpus, and each view's weights and biases from its fold.
        self._common: Array | None = None
        self._from_fold: list[tuple[Rows, Array]] = []
        self._extras: Extras
        counts, places = self._read(names)
        frequencies = counts.column_counts()
        # What one document alone has teaches nothing, and would outlive that document.
        least = SHARED_BY if index.settings.for_export else 2
        keep, first_word = frequencies >= least, self._extras.first_word
        keep[first_word:] = True
        extras = index.learned("auto.extras", lambda: self._extras.keeping(keep[:first_word]))
        self._extras, frequencies = Extras(index, extras), frequencies[keep]
        numbers = np.where(keep, np.cumsum(keep) - 1, -1).astype(np.int32)
        counts = blockwise.map_blocks(
            counts, lambda block, _: block.renumbered(numbers, len(frequencies))
        )
        index.learned("auto.frequencies", lambda: {"documents": frequencies.astype(np.float32)})
        self._vectors = []
        for place, view in enumerate(plan.views):
            statistics = Bundle(self._extras.statistics(view, frequencies, len(order)))
            index.learned_parts[f"auto.view.{place}"] = statistics
            blocks = blockwise.reordered(counts, np.argsort(places))
            self._vectors.append(
                blockwise.concat_spilling(seen_through(index, statistics, b) for b in blocks)
            )
        del counts
        spans = blockwise.blocks(offsets_of(index.lengths[order]))
        words = blockwise.concat_spilling(
            index.weighting.documents(index.counts(order[s])) for s in spans
        )
        index.release()
        self._miner = Miner(words, self._labels, index.terms.strings())

    def _read(self, names: Names) -> tuple[Rows, Array]:
        """Every document's counts of all kinds of term, and each row's place in content order."""
        index, order = self._index, self._order
        # Past the first sample, documents are read as they lie in the files, a few files at a time.
        first, named, rest = np.split(np.arange(len(order)), [_PAIR_SAMPLE, _NAME_SAMPLE])
        named, rest = (places[np.argsort(order[places])] for places in (named, rest))
        sightings: list[tuple[Rows, Rows]] = []

        def cut(places: Array) -> list[Array]:
            spans = chunking.turns(len(places), _READ_AT_ONCE) if len(places) else []
            return [order[places[span]] for span in spans]

        def counts(stints: Iterator[_Stint]) -> Iterator[Rows]:
            for own, seen in pool.map_sequential(
                partial(_read, index, self._extras, names), stints
            ):
                sightings.extend(seen)
                advance(len(own))
                yield own

        with progress.task("Reading pairs and names", len(order)) as advance:
            sample = list(pool.map_sequential(partial(_reading, index), cut(first)))
            chosen = choose_extras(index, sample, self._plan.pair_uses, self._plan.grams)
            self._extras = Extras(index, Bundle(chosen))
            stints = chain(
                (_Stint(documents, True, sample.pop(0)) for documents in cut(first)),
                (_Stint(documents, True) for documents in cut(named)),
                (_Stint(documents, False) for documents in cut(rest)),
            )
            rows = blockwise.concat_spilling(counts(stints))
        sampled = np.concatenate([first, named])
        self._by_name, self._by_label = (
            _Sightings(blockwise.concat_spilling(parts), sampled)
            for parts in zip(*sightings, strict=True)
        )
        return rows, np.concatenate([sampled, rest])

    def teach(self, keep: Array) -> Arrays:
        """Nothing in the result depends on the labels of a document that the mask leaves out."""
        index, labels = self._index, kept_rows(self._labels, keep)
        index.release()
        sampled = labels.slice(slice(0, len(self._by_label.seen))).column_counts()
        arrays = {"counts": labels.column_counts(), "sampled": sampled.astype(np.float32)}
        arrays["copies"] = index.label_counts - self._labels.column_counts()
        arrays |= self._by_name.tally("by_name", keep) | self._by_label.tally("by_label", keep)
        if index.settings.for_export:
            for name in ("by_name", "by_label"):
                arrays[name] *= arrays[name][:, :1] >= SHARED_BY
        arrays |= _companions(labels, int(keep.sum()), index).arrays("companions")
        settled = self._common if keep.all() else None
        if len(index) > _LARGE_CORPUS and not keep.all():
            self._common, self._from_fold = arrays["counts"] >= _COMMON_LABEL, []
        # The weights of a label with one or two documents would spell those out.
        rare = (arrays["counts"] < SHARED_BY) & index.settings.for_export
        skip = rare if settled is None else rare | settled
        examples = self._miner.examples(self._vectors[0], keep, skip=skip if skip.any() else None)
        for place, statistics in enumerate(stored_views(index)):
            index.release()
            weights, biases = train_view(statistics, self._vectors[place], examples)
            if settled is not None:
                earlier, earlier_biases = self._from_fold[place]
                weights = blockwise.beside(weights, kept_rows(earlier, settled))
                biases = np.where(settled, earlier_biases, biases)
            elif self._common is not None:
                self._from_fold.append((weights, biases))
            arrays |= blockwise.transposed(weights, WEIGHT_BLOCKS).arrays(f"weights.{place}")
            arrays[f"biases.{place}"] = np.where(rare, np.float32(-1), biases)
        index.release()
        return arrays


def _reading(index: Index, documents: Array) -> Reading:
    """`Reading.stored`. Documents from all over the index touch many pages, which are let go."""
    reading = Reading.stored(index, documents)
    index.release()
    return reading


def _read(
    index: Index, extras: Extras, names: Names, stint: _Stint
) -> tuple[Rows, list[tuple[Rows, Rows]]]:
    """The documents' counts and, if wanted, their name matches and the labels that they name."""
    reading = stint.reading or _reading(index, stint.documents)
    counts = extras.counts(reading)
    if not stint.with_names:
        return counts, []
    spans = chunking.spans(len(reading), _MATCHED_AT_ONCE)
    found = pool.parallel(lambda span: names.matches(reading.wording.slice(span))[0], spans)
    matches, truth = Rows.concatenate(found), index.labels_of(stint.documents)
    owners = Rows(matches.offsets, names.owners[matches.ids // TIERS], None, len(index.labels))
    named = owners.where(matches.ids % TIERS == PHRASE).merged()
    seen = matches.with_values(truth.contains(owners)), named.with_values(truth.contains(named))
    return counts, [seen]


def _companions(labels: Rows, documents: int, index: Index) -> Rows:
    """For each label, the others whose chance it changes most, and by how much."""
    counts = labels.column_counts().astype(np.float32)
    members = blockwise.transposed(labels)
    lent = blockwise.map_blocks(labels, lambda block, _: block.with_values(block.values))

    def strongest(span: slice) -> Rows:
        together = members.slice(span).times(lent)
        together = together.where(together.ids != together.row_of_entries() + span.start)
        if index.settings.for_export:
            together = together.where(together.values >= SHARED_BY)
        lift = together.values / together.per_entry(counts[span] + 2)
        lift -= counts[together.ids] / documents
        chosen = top_k(together.with_values(np.abs(lift)), _COMPANIONS, index.labels.names)
        return chosen.with_values(together.with_values(lift).at(chosen))

    most = np.minimum(members.lengths * int(labels.lengths.max()), labels.width)
    spans = chunking.spans_by_cost(offsets_of(most), spill.block_size() // pool.thread_count() + 1)
    return Rows.concatenate(pool.parallel(strongest, spans))
