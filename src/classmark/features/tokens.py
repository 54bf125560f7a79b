"""Documents as streams of word numbers: the part of analysis that no setting changes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.base import pool
from classmark.base.arrays import Array, offsets_of
from classmark.features import unicode
from classmark.kernels import words as kernels
from classmark.values.lexicon import Interner
from classmark.values.rows import Rows
from classmark.values.strings import Strings

# A step's words and their bounds stay in the second-level cache.
_STEP_BYTES = 1 << 18
_SHARE_BYTES = 1 << 26


@dataclass(frozen=True)
class Tokens:
    #: Two rows a document, its title and then its text, each the raw words in order.
    stream: Rows
    #: The folded words. One may stand twice, once from an ASCII spelling and once from another.
    words: Strings
    #: For each raw word, its folded words in order: for most, one.
    spelled: Rows
    #: For each raw word, its character pairs in unspaced scripts, as numbers in `words`.
    paired: Rows

    def __len__(self) -> int:
        return len(self.stream) // 2


def tokenise(titles: Strings, texts: Strings) -> Tokens:
    running = titles.offsets + texts.offsets

    def read_share(span: slice) -> tuple[Interner, Rows]:
        with pool.using_threads(1):
            return _read(titles.slice(span), texts.slice(span))

    (interner, first), *others = pool.parallel(
        read_share, pool.spans_by_cost(running, _SHARE_BYTES)
    )
    streams = [first]
    for own, stream in others:
        streams.append(Rows(stream.offsets, interner.add(own.strings).take(stream.ids), None, 0))
    raw_words = interner.strings
    return Tokens(Rows.concatenate(streams).with_width(len(raw_words)), *_fold(raw_words))


def _read(titles: Strings, texts: Strings) -> tuple[Interner, Rows]:
    running = titles.offsets + texts.offsets
    steps = pool.spans_by_cost(running, _STEP_BYTES)
    total = int(running[-1] - running[0])
    largest = max(running[s.stop] - running[s.start] + 2 * (s.stop - s.start) for s in steps)
    lowered = np.zeros(largest + kernels.PADDING, np.uint8)
    bounds = np.empty(largest + 2, np.int64)
    # Room for the worst case; pages that are never written cost nothing.
    stream = np.empty(total // 2 + 2 * len(texts), np.uint32)
    sizes = np.empty(2 * len(texts), np.int64)
    interner, used = Interner(min(total // 8, 200_000)), 0
    for step in steps:
        fields = titles.data, titles.slice(step).offsets, texts.data, texts.slice(step).offsets
        found = kernels.split(*fields, lowered, bounds, sizes[2 * step.start : 2 * step.stop])
        interner.add_ranges(lowered, bounds, 2, stream[used : used + found])
        used += found
    return interner, Rows(offsets_of(sizes), stream[:used], None, 0)


def _fold(raw_words: Strings) -> tuple[Strings, Rows, Rows]:
    count = len(raw_words)
    is_wide = np.zeros(count, np.bool_)
    is_wide[
        np.searchsorted(raw_words.offsets, np.flatnonzero(raw_words.used > 127), "right") - 1
    ] = 1
    if not is_wide.any():
        return raw_words, Rows.one_each(np.arange(count), count), Rows.empty(count, count)
    wide, plain = np.flatnonzero(is_wide), np.flatnonzero(~is_wide)
    folded, spelled, paired = unicode.cut(raw_words.take(wide))
    words = Strings.concatenate([folded, raw_words.take(plain)])
    order: Array = np.empty(count, np.int64)
    order[np.concatenate([wide, plain])] = np.arange(count)
    itself = Rows.one_each(np.arange(len(folded), len(words)), len(words))
    return (
        words,
        Rows.concatenate([spelled, itself]).take(order),
        Rows.concatenate([paired, Rows.empty(len(plain), len(words))]).take(order),
    )
