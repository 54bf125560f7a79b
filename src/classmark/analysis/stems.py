"""Remembers stems from batch to batch, since the stemmer is slow and holds the GIL."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar

import numpy as np

from classmark.analysis.language import normalise_words
from classmark.arrays.lexicon import Lexicon
from classmark.arrays.strings import Strings
from classmark.runtime.arrays import Array
from classmark.runtime.context import holding
from classmark.settings.settings import Settings

_FEW_WORDS, _MOST_WORDS = 1000, 1_000_000

#: Words, and their terms in the same order. A first batch stays as it came, as it may be the last.
_Known = tuple[Lexicon | Strings, Strings]
#: What is known under each language and stop list.
Memory = dict[tuple[str, str], _Known]

_memory: ContextVar[Memory | None] = ContextVar("stems", default=None)


def remembering(memory: Memory) -> AbstractContextManager[None]:
    return holding(_memory, memory)


def terms_of(words: Strings, settings: Settings) -> Strings:
    """As `normalise_words`."""
    if len(words) <= _FEW_WORDS or not settings.stem or (memory := _memory.get()) is None:
        return normalise_words(words, settings)
    key = settings.language, settings.stop_list
    if key not in memory:
        memory[key] = words, (terms := normalise_words(words, settings))
        return terms
    known, terms = memory[key]
    if isinstance(known, Strings):
        known, terms, _ = _extended(Lexicon(), Strings.blank(0), known, terms.take)
        memory[key] = known, terms
    known, terms, numbers = _extended(
        known, terms, words, lambda new: normalise_words(words.take(new), settings)
    )
    if len(known) <= _MOST_WORDS:
        memory[key] = known, terms
    return terms.take(numbers)


def _extended(
    known: Lexicon, terms: Strings, words: Strings, terms_at: Callable[[Array], Strings]
) -> tuple[Lexicon, Strings, Array]:
    """The words and terms with the new ones too, and each given word's number."""
    grown, numbers = known.extended(words)
    new, places = np.empty(len(grown) - len(known), np.int64), np.flatnonzero(numbers >= len(known))
    new[numbers[places] - len(known)] = places
    return grown, Strings.concatenate([terms, terms_at(new)]), numbers
