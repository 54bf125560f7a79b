"""One corpus under several ways of analysing it, all counted from the same tokens."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

from classmark.features.analyzer import Terms
from classmark.features.tokens import Tokens, tokenise
from classmark.index.segment import Segment
from classmark.index.snapshot import Index
from classmark.values.lexicon import Lexicon
from classmark.values.settings import Settings
from classmark.values.strings import Strings

_FOR_TEXT_ALONE = sorted(Settings().relevant().keys() - Settings(kind="matrix").relevant())


def analysis_of(settings: Settings) -> tuple[Any, ...]:
    """Settings with the same analysis have the same counts."""
    return tuple(getattr(settings, key) for key in _FOR_TEXT_ALONE if settings.kind == "text")


class Analyses:
    def __init__(self, index: Index) -> None:
        self._first = self._latest = index

    @cached_property
    def _tokens(self) -> list[Tokens]:
        return [
            tokenise(Strings.stored(segment.text, "titles"), Strings.stored(segment.text, "texts"))
            for segment in self._first.segments
        ]

    def index(self, settings: Settings) -> Index:
        """The whole corpus as training under these settings counts it, with nothing learned."""
        for known in (self._first, self._latest):
            if analysis_of(known.settings) == analysis_of(settings):
                return known.afresh(settings)
        terms, segments = Lexicon(), []
        for segment, tokens in zip(self._first.segments, self._tokens, strict=True):
            terms, counts = Terms(tokens, settings).count(terms, grow=True)
            segments.append(Segment.of(replace(segment.records(), counts=counts)))
        self._latest = Index(settings, terms, self._first.labels, tuple(segments))
        return self._latest.afresh()
