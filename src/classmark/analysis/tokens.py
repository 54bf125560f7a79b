"""Documents as streams of word numbers: the part of analysis that no setting changes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from classmark.analysis import unicode
from classmark.arrays.lexicon import Interner
from classmark.arrays.rows import Rows, outputs
from classmark.arrays.strings import Strings, Unencoded
from classmark.kernels import words as kernels
from classmark.kernels.scripts import part_by_width, weave
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import PADDING, Array

Texts = Strings | Unencoded

# A step's words and their bounds stay in the second-level cache.
_STEP_BYTES = 1 << 18
_SHARE_BYTES = 1 << 26


@dataclass(slots=True)
class Share:
    """The documents that one thread has read, in its own numbers for their raw words."""

    #: Two rows a document, its title and then its text, each the raw words in order.
    stream: Rows
    #: Each raw word's number among those of all shares. None where they are the same.
    numbers: Array | None

    def own(self, table: Rows) -> Rows:
        """A table with a row for each raw word of all shares, in this share's numbers."""
        return table if self.numbers is None else table.take(self.numbers)


@dataclass(slots=True)
class Tokens:
    shares: list[Share]
    #: The folded words. One may stand twice, once from an ASCII spelling and once from another.
    words: Strings
    #: For each raw word, its folded words in order. None where the raw words are the words.
    spelled: Rows | None = None
    #: For each raw word, its character pairs in unspaced scripts, as numbers in `words`.
    paired: Rows | None = None


def tokenise(titles: Texts, texts: Texts) -> Tokens:
    running = titles.offsets + texts.offsets
    # Each share has words of its own to merge, so one thread takes just one.
    spans = chunking.spans_by_cost(running, _SHARE_BYTES)
    if len(spans) > 1 and pool.thread_count() == 1:
        spans = [slice(0, len(running) - 1)]
    (interner, first), *others = pool.parallel(partial(_read, titles, texts, running), spans)
    shares = [Share(first, None)]
    for own, stream in others:
        shares.append(Share(stream, interner.add(own.strings)))
    return _folded(shares, interner.strings)


def _read(titles: Texts, texts: Texts, running: Array, span: slice) -> tuple[Interner, Rows]:
    running = running[span.start : span.stop + 1]
    total, fields = running.item(-1) - running.item(0), 2 * (span.stop - span.start)
    # Room for the worst case; pages that are never written cost nothing.
    stream, cuts = np.empty(total // 2 + fields, np.uint32), np.zeros(fields + 1, np.int64)
    interner, used = Interner(min(total // 4, 200_000)), 0
    for step in chunking.steps_by_cost(running, _STEP_BYTES):
        documents = slice(span.start + step.start, span.start + step.stop)
        one, other = titles.slice(documents), texts.slice(documents)
        own_cuts = cuts[2 * step.start : 2 * step.stop + 1]
        size = one.size + other.size + len(own_cuts)
        lowered, bounds = np.empty(size + PADDING, np.uint8), np.empty(size + 1, np.int64)
        given = one.data, one.offsets, other.data, other.offsets
        found = kernels.split(*given, lowered, bounds, own_cuts)
        interner.add_ranges(lowered, bounds, 2, stream[used : used + found])
        used += found
    return interner, Rows.filled(cuts, stream, None, len(interner))


def _folded(shares: list[Share], raw_words: Strings) -> Tokens:
    count, size = len(raw_words), raw_words.size
    data, offsets = np.empty(size + PADDING, np.uint8), np.zeros(count + 1, np.int64)
    lines, is_wide = np.empty(size + count, np.uint8), np.empty(count, np.bool_)
    used = part_by_width(raw_words.padded(), raw_words.offsets, data, offsets, lines, is_wide)
    if not used:
        return Tokens(shares, raw_words)
    folded, spelled, paired = unicode.cut(str(lines[:used].data, "utf-8"))
    words = Strings.concatenate([folded, Strings(data, offsets[: count - len(spelled) + 1])])

    def woven(rows: Rows, first_plain: int) -> Rows:
        cuts, ids, _ = outputs(count, count + len(rows.ids))
        weave(is_wide, rows.offsets, rows.ids, first_plain, cuts, ids)
        return Rows.filled(cuts, ids, None, len(words))

    pairs = woven(paired, -1) if len(paired.ids) else None
    return Tokens(shares, words, woven(spelled, len(folded)), pairs)
