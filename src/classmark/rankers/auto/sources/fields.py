"""Evidence from the fields beside the text: the labels of documents that share their values.

Each field has a table of counts. What changes between refits is counted in a second, "recent"
table, so that an update writes little.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_64_intdigest

from classmark.analysis.fields import cell_terms, field_cells
from classmark.arrays.bundle import Arrays, Bundle, Parameters
from classmark.arrays.lexicon import Lexicon, distinct, hash_table
from classmark.arrays.ranking import tie_order, top_k
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.folds import content_order, shuffled_keys
from classmark.index.index import Index
from classmark.rankers.auto.schema import Columns, Queries, Source, Trainer, TrainingSet
from classmark.runtime.arrays import Array, offsets_of

#: A value's vote is shared with so many imagined documents, which have the labels of any.
_SMOOTHING = 2.0
_PROPOSALS, _LEAST_VOTE = 16, 0.1
#: Fields are counted in this many documents, which bounds the tables.
_SAMPLE = 200_000

#: One field's distinct values, and each document's row of numbers among them.
_Values = tuple[Strings, Rows]


@dataclass(frozen=True)
class ValueCounts:
    """For each value of one field, its number of documents, and how many have each label."""

    values: Strings
    documents: Array
    labels: Rows

    @classmethod
    def of(cls, values: Strings, rows: Rows, labels: Rows, sign: int = 1) -> ValueCounts:
        """Count documents, from their rows of values and their rows of labels."""
        by_value = rows.transposed().times(labels.with_values(labels.values * sign))
        return cls(values, sign * rows.column_counts(), by_value)

    @classmethod
    def stored(cls, bundle: Bundle, labels: int) -> ValueCounts:
        values = Strings.stored(bundle, "keys")
        return cls(values, bundle["documents"], Rows.stored(bundle, "labels", labels))

    @classmethod
    def summed(cls, parts: Sequence[ValueCounts]) -> ValueCounts:
        values, ids = distinct(Strings.concatenate([part.values for part in parts]))
        documents = np.concatenate([part.documents for part in parts])
        sources = Rows.one_each(ids, len(values)).transposed()
        labels = sources.times(Rows.concatenate([part.labels for part in parts]))
        return cls(values, np.bincount(ids, documents, len(values)), labels)

    def at_least(self, least: int) -> ValueCounts:
        """Return the values and counts that so many documents have."""
        kept = np.flatnonzero(self.documents >= least)
        if least > 1:  # An export's values must not stand in the order of its documents.
            kept = kept[tie_order(self.values.take(kept))]
        labels = self.labels.take(kept)
        labels = labels.where(labels.values >= least)
        return ValueCounts(self.values.take(kept), self.documents[kept], labels)

    def arrays(self) -> Arrays:
        counts = self.labels.where(self.labels.values != 0).arrays("labels")
        return hash_table(self.values) | counts | {"documents": self.documents.astype(np.float32)}


def _field_values(stored: Mapping[str, Strings], name: str, count: int) -> _Values:
    cells = field_cells(stored, name, count)
    by_cell = {cell: cell_terms(cell) for cell in dict.fromkeys(cells)}
    values, ids = distinct(Strings.of(term for cell in cells for term in by_cell[cell]))
    offsets = offsets_of(np.array([len(by_cell[cell]) for cell in cells], np.int64))
    return values, Rows(offsets, ids, None, len(values))


def _values(index: Index, documents: Array) -> list[_Values]:
    """Return each field's values in some stored documents."""
    stored = {key: index.strings(key, documents) for key in index.field_keys}
    return [_field_values(stored, name, len(documents)) for name in index.settings.fields]


def _count(index: Index, fields: list[_Values], labels: Rows, keep: Array) -> dict[str, Arrays]:
    kept, least = np.flatnonzero(keep), index.settings.least_documents
    counts = (ValueCounts.of(values, rows.take(kept), labels.take(kept)) for values, rows in fields)
    return {f"trained.{n}": table.at_least(least).arrays() for n, table in enumerate(counts)}


def _rewritten(index: Index, other: Index) -> tuple[Array, Array]:
    """Return the documents of segments that the other index lacks, and a hash of each."""
    shared = {segment.data for segment in other.segments}
    changed = [segment.data not in shared for segment in index.segments]
    documents = np.flatnonzero(np.repeat(changed, np.diff(index.firsts)))
    labels = index.labels_of(documents)
    running = np.cumsum(shuffled_keys(labels.ids.astype(np.uint64), 1))
    hashes = np.diff(np.append(np.uint64(0), running)[labels.offsets])
    keys = sorted({*index.field_keys, *other.field_keys})
    for cells in (index.ids.take(documents), *(index.strings(key, documents) for key in keys)):
        hashes = shuffled_keys(hashes, 1) + np.fromiter(map(xxh3_64_intdigest, cells.views()), "u8")
    return documents, hashes


@dataclass(frozen=True)
class _Votes:
    """What one field says of some texts."""

    #: Each text's values, with the number of documents that have each.
    sizes: Rows
    #: Each text's labels, with the sum of their smoothed shares among its values' documents.
    shares: Rows
    #: The same labels, with the number of its values that have each.
    voters: Rows
    #: The labels that its values name, as an author's keyword may.
    named: Rows


class Fields(Source):
    """No array declares an axis, since `update` counts every document whose labels change."""

    @classmethod
    def suits(cls, index: Index) -> bool:
        return bool(index.settings.fields)

    @classmethod
    def trainer(cls, training: TrainingSet) -> Trainer:
        # Every copy of a text counts, since each has fields of its own.
        index, documents = training.index, content_order(training.index)[:_SAMPLE]
        fields, labels = _values(index, documents), index.labels_of(documents)
        texts, trained = index.fingerprints[documents], index.fingerprints[training.documents]
        return lambda keep: _count(index, fields, labels, np.isin(texts, trained[keep]))

    @classmethod
    def update(cls, parameters: Parameters, before: Index, after: Index) -> Parameters:
        (old, old_hashes), (new, new_hashes) = _rewritten(before, after), _rewritten(after, before)
        gone, added = old[~np.isin(old_hashes, new_hashes)], new[~np.isin(new_hashes, old_hashes)]
        changes, width = {}, len(after.labels)
        for place, (lost, gained) in enumerate(
            zip(_values(before, gone), _values(after, added), strict=True)
        ):
            parts = [
                ValueCounts.of(*lost, before.labels_of(gone), -1),
                ValueCounts.of(*gained, after.labels_of(added)),
            ]
            if not len((change := ValueCounts.summed(parts)).values):
                continue
            recent, trained = change, f"trained.{place}"
            if (earlier := parameters.get(f"recent.{place}")) is not None:
                recent = ValueCounts.summed([ValueCounts.stored(earlier, width), change])
            if (change.documents < 0).any():  # A value that nobody has now must leave both tables.
                whole = ValueCounts.summed([ValueCounts.stored(parameters[trained], width), recent])
                changes[trained] = Bundle(whole.at_least(1).arrays())
                recent = ValueCounts(Strings.blank(0), np.zeros(0), Rows.empty(0, width))
            changes[f"recent.{place}"] = Bundle(recent.arrays())
        return changes

    def _votes(self, queries: Queries) -> list[_Votes]:
        votes = []
        for place, name in enumerate(self.index.settings.fields):
            values, rows = _field_values(queries.batch.fields, name, len(queries.batch))
            documents, tables = np.zeros(len(values), np.float32), []
            for key in (f"trained.{place}", f"recent.{place}"):
                if (bundle := self.parameters.get(key)) is not None:
                    numbers = Lexicon([bundle]).find(values)
                    known = numbers[numbers >= 0]
                    documents[numbers >= 0] += bundle["documents"][known]
                    table = Rows.stored(bundle, "labels", len(self.sizes), known).take(known)
                    places = np.where(numbers >= 0, np.cumsum(numbers >= 0) - 1, -1)
                    tables.append(Rows.one_each(places, len(known)).times(table))
            counts, sizes = Rows.beside(tables).merged(), documents[rows.ids]
            counts = counts.where(counts.values > 0)
            shares = rows.with_values(1 / (sizes + _SMOOTHING)).times(counts)
            named = rows.times(Rows.one_each(self.index.labels.find(values), len(self.sizes)))
            votes.append(
                _Votes(rows.with_values(sizes), shares, rows.times(counts.with_values(None)), named)
            )
        return votes

    def recognises(self, queries: Queries) -> Array:
        return Rows.beside([field.shares for field in queries.once(self._votes)]).lengths > 0

    def propose(self, queries: Queries, candidates: Rows) -> Rows:
        votes = queries.once(self._votes)
        shares = Rows.beside(
            [rows for field in votes for rows in (field.shares, field.named)]
        ).merged()
        others = shares.where(~candidates.contains(shares))
        best = top_k(others, _PROPOSALS, self.index.labels.names, _LEAST_VOTE)
        return Rows.beside([candidates, best])

    def columns(self, queries: Queries, candidates: Rows) -> Columns:
        index, columns = self.index, Columns()
        # Scaled to a fold's documents, whose number a source is not told.
        scale = index.label_counts.sum() / index.documents / max(1, self.sizes.sum())
        priors = np.minimum(self.sizes[candidates.ids] * scale, 1)
        for place, field in enumerate(queries.once(self._votes)):
            sizes, shares = field.sizes, field.shares.at(candidates)
            whole = sizes.with_values(sizes.values / (sizes.values + _SMOOTHING)).row_sums()
            whole, most = candidates.per_entry(whole), candidates.per_entry(sizes.row_maxima())
            unknown = _SMOOTHING / (most + _SMOOTHING)
            chances = np.minimum((shares + unknown * priors) / (whole + unknown), 1)
            columns |= {
                f"{place}.share": np.sqrt(shares / np.maximum(whole, 1)),
                f"{place}.voters": np.log1p(field.voters.at(candidates)),
                f"{place}.named": field.named.contains(candidates),
                f"{place}.lift": _log_odds(chances) - _log_odds(priors),
                f"{place}.documents": np.log1p(most),
                f"{place}.known": np.log1p(whole),
            }
        return columns

    def guess(self, columns: Columns, candidates: Rows) -> Array:
        lifts = [np.clip(lift, -3, 3) for name, lift in columns.items() if name.endswith(".lift")]
        guess: Array = np.sum(lifts, axis=0) / np.sqrt(len(lifts))
        return guess


def _log_odds(chances: Array) -> Array:
    odds: Array = np.log((chances + 0.002) / (1.002 - chances))
    return odds
