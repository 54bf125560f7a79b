"""Cuts a long text into passages, of which a bounded number are read."""

from __future__ import annotations

import re

import numpy as np

from classmark.arrays.strings import Strings
from classmark.runtime.arrays import Array

#: A text of more bytes than this is long. Abstracts, news items and most mail are shorter.
LONG_TEXT = 10_000
#: In characters. A passage is about as long as an abstract, and an opening as a title.
PASSAGE, OPENING = 2_000, 200
_MOST_PASSAGES, _LONGEST_WORD = 128, 50
_SPACE, _VISIBLE = re.compile(r"\s"), re.compile(r"\S")


def long_rows(texts: Strings) -> Array:
    """Return the numbers of the texts that are read by passages."""
    return np.flatnonzero(texts.lengths > LONG_TEXT)


def sampled(count: int, most: int) -> Array:
    """Return up to `most` numbers below `count`: half from the start, and half evenly spread."""
    if count <= most:
        return np.arange(count)
    spread = np.linspace(most // 2, count - 1, most - most // 2)
    return np.append(np.arange(most // 2), spread.astype(np.int64))


def word_end(text: str, at: int) -> int:
    """Return the first place from `at` on that is between words, if there is one nearby."""
    space = _SPACE.search(text, at, at + _LONGEST_WORD)
    return space.start() if space else min(at, len(text))


def passage_spans(text: str) -> list[slice]:
    """Return the passages to read, in order: all of an article's, and a sample of a book's."""
    first = visible.start() if (visible := _VISIBLE.search(text)) else 0
    count = max(1, round((len(text) - first) / PASSAGE))

    def cut(place: int) -> int:
        return word_end(text, first + (len(text) - first) * place // count) if place else first

    return [slice(cut(n), cut(n + 1)) for n in sampled(count, _MOST_PASSAGES).tolist()]
