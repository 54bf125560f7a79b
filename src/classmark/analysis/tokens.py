"""Documents as streams of word numbers: the part of analysis that no setting changes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from classmark.analysis import unicode
from classmark.analysis.language import has_dotless_i
from classmark.arrays.lexicon import Interner
from classmark.arrays.rows import Rows, outputs
from classmark.arrays.strings import Strings, Unencoded
from classmark.kernels import words as kernels
from classmark.kernels.characters import interleave_rows, partition_ascii
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import PADDING, Array

Texts = Strings | Unencoded

# A step's words and their bounds stay in the second-level cache.
_STEP_BYTES = 1 << 18
_SHARD_BYTES = 1 << 26


@dataclass(slots=True)
class Shard:
    """The documents that one thread has read, in its own numbers for their raw words."""

    #: Two rows a document, its title and then its text, each the raw words in order.
    stream: Rows
    #: Each raw word's number among those of all shards. None where they are the same.
    numbers: Array | None

    def localise(self, table: Rows) -> Rows:
        """Return a table with a row for each raw word, reordered to this shard's numbers."""
        return table if self.numbers is None else table.take(self.numbers)


@dataclass(slots=True)
class Tokens:
    shards: list[Shard]
    #: The folded words. One may stand twice, once from an ASCII spelling and once from another.
    words: Strings
    #: For each raw word, its folded words in order. None where the raw words are the words.
    spelled: Rows | None = None
    #: For each raw word, its character pairs in unspaced scripts, as numbers in `words`.
    paired: Rows | None = None


def tokenise(titles: Texts, texts: Texts, language: str = "none") -> Tokens:
    """Split titles and texts into words, on all threads, and fold each distinct word once."""
    if has_dotless_i(language):
        titles, texts = (
            Strings.of(map(unicode.with_dotless_i, field.slice(slice(0, len(field.offsets) - 1))))
            for field in (titles, texts)
        )
    running = titles.offsets + texts.offsets
    # Each shard has words of its own to merge, so one thread takes just one.
    spans = chunking.spans_by_cost(running, _SHARD_BYTES)
    if len(spans) > 1 and pool.thread_count() == 1:
        spans = [slice(0, len(running) - 1)]
    (interner, first), *others = pool.parallel(partial(_read, titles, texts, running), spans)
    shards = [Shard(first, None)]
    for shard_words, stream in others:
        shards.append(Shard(stream, interner.add(shard_words.strings)))
    return _folded(shards, interner.strings)


def _read(titles: Texts, texts: Texts, running: Array, span: slice) -> tuple[Interner, Rows]:
    running = running[span.start : span.stop + 1]
    total, fields = running.item(-1) - running.item(0), 2 * (span.stop - span.start)
    # Room for the worst case; pages that are never written cost nothing.
    stream, cuts = np.empty(total // 2 + fields, np.uint32), np.zeros(fields + 1, np.int64)
    interner, used = Interner(min(total // 4, 200_000)), 0
    for step in chunking.steps_by_cost(running, _STEP_BYTES):
        documents = slice(span.start + step.start, span.start + step.stop)
        one, other = titles.slice(documents), texts.slice(documents)
        step_cuts = cuts[2 * step.start : 2 * step.stop + 1]
        size = one.size + other.size + len(step_cuts)
        lowered, bounds = np.empty(size + PADDING, np.uint8), np.empty(size + 1, np.int64)
        buffers = one.data, one.offsets, other.data, other.offsets
        count = kernels.split(*buffers, lowered, bounds, step_cuts)
        interner.add_ranges(lowered, bounds, 2, stream[used : used + count])
        used += count
    return interner, Rows.filled(cuts, stream, None, len(interner))


def _folded(shards: list[Shard], raw_words: Strings) -> Tokens:
    count, size = len(raw_words), raw_words.size
    data, offsets = np.empty(size + PADDING, np.uint8), np.zeros(count + 1, np.int64)
    lines, non_ascii = np.empty(size + count, np.uint8), np.empty(count, np.bool_)
    used = partition_ascii(raw_words.padded(), raw_words.offsets, data, offsets, lines, non_ascii)
    if not used:
        return Tokens(shards, raw_words)
    folded, spelled, paired = unicode.cut(str(lines[:used].data, "utf-8"))
    words = Strings.concatenate([folded, Strings(data, offsets[: count - len(spelled) + 1])])

    def interleaved(rows: Rows, first_plain: int) -> Rows:
        cuts, ids, _ = outputs(count, count + len(rows.ids))
        interleave_rows(non_ascii, rows.offsets, rows.ids, first_plain, cuts, ids)
        return Rows.filled(cuts, ids, None, len(words))

    pairs = interleaved(paired, -1) if len(paired.ids) else None
    return Tokens(shards, words, interleaved(spelled, len(folded)), pairs)
