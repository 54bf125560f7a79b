"""Adds, replaces and removes documents. A touched segment is rewritten: nothing is only hidden."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from classmark.base.arrays import Array
from classmark.features.weighting import document_frequencies
from classmark.index.intake import SEGMENT_BYTES
from classmark.index.postings import SEGMENT_DOCUMENTS
from classmark.index.segment import Records, Segment
from classmark.index.snapshot import Index
from classmark.values.labels import Labels
from classmark.values.lexicon import Lexicon
from classmark.values.rows import Rows

# Each segment ends up this many times the size of the next, so there are few to search.
_MERGE_RATIO = 8
_ALWAYS_MERGED = 512


def updated(
    index: Index, removed: Array, added: Sequence[Segment], terms: Lexicon, labels: Labels
) -> Index:
    """`index` without some documents and with new segments, which `terms` and `labels` cover."""
    keep = np.ones(len(index), np.bool_)
    keep[removed] = False
    segments = []
    for segment, mask in zip(index.segments, np.split(keep, index.firsts[1:-1]), strict=False):
        if mask.all():
            segments.append(
                segment if index.keeps_weighting else Segment(segment.data, segment.text)
            )
        elif mask.any():
            segments.append(Segment.of(segment.records().take(np.flatnonzero(mask)), index.sink))
    segments = _merged([*segments, *added], index)
    if len(removed):
        counts, carried = [s.counts() for s in segments], [s.labels() for s in segments]
        terms = terms.without(_orphans(index.counts(removed), counts, len(terms)))
        labels = labels.without(_orphans(index.labels_of(removed), carried, len(labels)))
    return replace(
        index, terms=terms, labels=labels, segments=tuple(segments),
        learned_parts=dict(index.learned_parts), derived_parts={},
    )  # fmt: skip


def _orphans(gone: Rows, remaining: Sequence[Rows], width: int) -> Array:
    orphans: Array = gone.ids[document_frequencies(remaining, width)[gone.ids] == 0]
    return orphans


def _merged(segments: list[Segment], index: Index) -> list[Segment]:
    """Merge small segments, smallest first, while they are of a like size and fit in one."""
    segments = sorted(segments, key=len, reverse=True)
    tail = segments[-1:]
    for segment in segments[-2::-1]:
        documents = sum(map(len, tail))
        size = sum(part.text.length("texts.data") for part in (segment, *tail))
        if (
            len(segment) > max(_MERGE_RATIO * documents, _ALWAYS_MERGED)
            or len(segment) + documents > SEGMENT_DOCUMENTS
            or size > SEGMENT_BYTES
        ):
            break
        tail.insert(0, segment)
    if len(tail) < 2:
        return segments
    records = Records.concatenate([segment.records() for segment in tail])
    return [*segments[: -len(tail)], Segment.of(records, index.sink)]
