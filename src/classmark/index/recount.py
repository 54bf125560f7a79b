"""Counts the stored texts again, under another analysis."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from classmark.analysis.analyzer import Terms
from classmark.analysis.tokens import Tokens, tokenise
from classmark.arrays.lexicon import Lexicon
from classmark.arrays.strings import Strings
from classmark.index.index import Index
from classmark.index.segment import Segment
from classmark.settings.settings import Settings


def stored_tokens(index: Index) -> Iterator[Tokens]:
    for segment in index.segments:
        yield tokenise(
            Strings.stored(segment.text, "titles"), Strings.stored(segment.text, "texts")
        )


def recounted(index: Index, settings: Settings, tokens: Iterable[Tokens]) -> Index:
    """The same documents with nothing learned. `tokens` are the index's `stored_tokens`."""
    terms, segments = Lexicon(), []
    for segment, own in zip(index.segments, tokens, strict=True):
        terms, counts = Terms(own, settings).count(terms, grow=True)
        data = Segment.of(replace(segment.records(with_text=False), counts=counts)).data
        segments.append(Segment(index.sink(data), segment.text))
    return Index(settings, terms, index.labels, tuple(segments), sink=index.sink)
