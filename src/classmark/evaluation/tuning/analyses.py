"""One corpus under several ways of analysing it, all counted from the same tokens."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from classmark.analysis.tokens import Tokens
from classmark.index.index import Index
from classmark.index.recount import recounted, stored_tokens
from classmark.settings.settings import Settings

_FOR_TEXT_ALONE = sorted(Settings().relevant().keys() - Settings(kind="matrix").relevant())


def analysis_of(settings: Settings) -> tuple[Any, ...]:
    """Settings with the same analysis have the same counts."""
    return tuple(getattr(settings, key) for key in _FOR_TEXT_ALONE if settings.kind == "text")


class Analyses:
    def __init__(self, index: Index) -> None:
        self._first = self._latest = index

    @cached_property
    def _tokens(self) -> list[Tokens]:
        return list(stored_tokens(self._first))

    def index(self, settings: Settings) -> Index:
        """The whole corpus as training under these settings counts it, with nothing learned."""
        for known in (self._first, self._latest):
            if analysis_of(known.settings) == analysis_of(settings):
                return known.afresh(settings)
        self._latest = recounted(self._first, settings, self._tokens)
        return self._latest.afresh()
