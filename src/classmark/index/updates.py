"""Adds, replaces and removes documents. A touched segment is rewritten: nothing is only hidden."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from classmark.arrays.lexicon import Lexicon
from classmark.arrays.rows import Rows
from classmark.index.index import Index
from classmark.index.intake import SEGMENT_BYTES
from classmark.index.postings import SEGMENT_DOCUMENTS
from classmark.index.segment import Records, Segment
from classmark.runtime.arrays import Array
from classmark.vocabulary.labels import Labels

# Each segment ends up this many times the size of the next, so there are few to search.
_MERGE_RATIO = 8
_ALWAYS_MERGED = 512
#: Derived parts that rest on the labels' names and on no document.
_OF_NAMES_ALONE = ("auto.names",)


def updated(
    index: Index, removed: Array, added: Sequence[Segment], terms: Lexicon, labels: Labels
) -> Index:
    """`index` without some documents and with new segments, which `terms` and `labels` cover."""
    keep = np.ones(len(index), np.bool_)
    keep[removed] = False
    masks = np.split(keep, index.firsts[1:-1])
    shares = [_Share(*pair) for pair in zip(index.segments, masks, strict=True) if pair[1].any()]
    shares += [_Share(segment, np.ones(len(segment), np.bool_)) for segment in added]
    segments = tuple(_joined(group, index) for group in _groups(shares))
    if len(removed):
        terms = terms.without(_orphans(index.counts(removed), segments, Segment.counts))
        labels = labels.without(_orphans(index.labels_of(removed), segments, Segment.labels))
    derived = dict(index.derived_parts) if labels is index.labels else {}
    return replace(
        index, terms=terms, labels=labels, segments=segments,
        learned_parts=dict(index.learned_parts),
        derived_parts={name: derived[name] for name in _OF_NAMES_ALONE if name in derived},
    )  # fmt: skip


@dataclass(frozen=True)
class _Share:
    """A segment, and which of its documents stay."""

    segment: Segment
    keep: Array

    def __len__(self) -> int:
        return int(np.count_nonzero(self.keep))

    def records(self) -> Records:
        records = self.segment.records()
        return records if self.keep.all() else records.take(np.flatnonzero(self.keep))


def _groups(shares: list[_Share]) -> list[list[_Share]]:
    """Smallest first, a group takes in the next share while that is of a like size and fits."""
    groups: list[list[_Share]] = []
    documents = size = 0
    for share in sorted(shares, key=len):
        if (
            not groups
            or len(share) > max(_MERGE_RATIO * documents, _ALWAYS_MERGED)
            or len(share) + documents > SEGMENT_DOCUMENTS
            or share.segment.text_size + size > SEGMENT_BYTES
        ):
            groups.insert(0, [])
            documents = size = 0
        groups[0].insert(0, share)
        documents, size = documents + len(share), size + share.segment.text_size
    return groups


def _joined(group: list[_Share], index: Index) -> Segment:
    if len(group) > 1 or not group[0].keep.all():
        return Segment.of(Records.concatenate([share.records() for share in group]), index.sink)
    segment = group[0].segment
    return segment if index.keeps_weighting else Segment(segment.data, segment.text)


def _orphans(gone: Rows, segments: Sequence[Segment], read: Callable[[Segment], Rows]) -> Array:
    """The columns of `gone` that no segment has. Small segments are asked first."""
    orphans = np.unique(gone.ids)
    for segment in reversed(segments):
        if len(orphans):
            rows = read(segment)
            used = np.pad(rows.column_counts(), (0, 1))
            orphans = orphans[used[np.minimum(orphans, rows.width)] == 0]
    return orphans
