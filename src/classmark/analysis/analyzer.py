"""From tokens to counts of terms: stems, and on request word pairs and character n-grams."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classmark.analysis.document import Batch
from classmark.analysis.language import terms_of
from classmark.analysis.tokens import Tokens, tokenise
from classmark.arrays.lexicon import Interner, Lexicon
from classmark.arrays.rows import Rows, outputs
from classmark.arrays.strings import Strings
from classmark.kernels import words as kernels
from classmark.kernels.ragged import gather
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import PADDING, Array, offsets_of
from classmark.settings.settings import Settings

#: The first byte of a term that is not a word. No word starts with ASCII punctuation.
PAIR, GRAM = "+", "#"

_TOKENS_A_CHUNK = 16_000_000


@dataclass
class Features:
    """A ranker's input for a batch: term counts of shape (documents, terms)."""

    counts: Rows

    def __len__(self) -> int:
        return len(self.counts)

    def slice(self, span: slice) -> Features:
        return Features(self.counts.slice(span))


class Terms:
    """A batch's terms under one set of settings, before any lexicon numbers them."""

    def __init__(self, tokens: Tokens, settings: Settings) -> None:
        self.tokens = tokens
        self.settings = settings
        #: The term for each word of `tokens.words`; empty for a stop word.
        self.stems = terms_of(tokens.words, settings)

    @classmethod
    def of(cls, batch: Batch, settings: Settings) -> Terms:
        return cls(tokenise(batch.titles, batch.texts, settings.language), settings)

    @classmethod
    def of_texts(cls, texts: Strings, settings: Settings) -> Terms:
        return cls(tokenise(Strings.blank(len(texts)), texts, settings.language), settings)

    def sequence(self, numbers: Array, width: int) -> Rows:
        """Return each title's and text's words in order, mapped by `numbers`. -1 drops one."""
        table = Rows.one_each(numbers, width)
        if self.tokens.spelled is not None:
            table = substitute(self.tokens.spelled, table)
        parts = pool.parallel(lambda s: substitute(s.stream, s.localise(table)), self.tokens.shards)
        return Rows.concatenate(parts)

    def count(self, lexicon: Lexicon, grow: bool = False) -> tuple[Lexicon, Rows]:
        """Return the lexicon, extended if `grow`, and (documents, terms) counts under it."""
        strings = self._strings()
        lexicon, numbers = lexicon.extended(strings) if grow else (lexicon, lexicon.find(strings))
        return lexicon, self._count(Rows.one_each(numbers, len(lexicon)))

    def count_all(self, lexicon: Lexicon) -> Rows:
        """Return (documents, terms) counts, with unknown terms numbered past the lexicon."""
        unknown, numbers = lexicon.numbered(self._strings())
        return self._count(Rows.one_each(numbers, len(lexicon) + len(unknown)))

    def _strings(self) -> Strings:
        """Return the stems, then any n-grams, then any pairs."""
        parts = [self.stems]
        if self.settings.grams:
            parts.append(self._grams[0])
        if self.settings.pairs:
            parts.append(self._pairs[0])
        return Strings.concatenate(parts)

    def _count(self, terms: Rows) -> Rows:
        """Return the counts, given a row of term numbers for each of `_strings`."""
        tokens, weight, words = self.tokens, self.settings.title_weight, len(self.stems)
        table = terms.slice(slice(0, words))
        if self.settings.grams:
            grams, word_grams = self._grams
            by_gram = terms.slice(slice(words, words + len(grams)))
            table = Rows.beside([table, substitute(word_grams, by_gram)])
        if (spelled := tokens.spelled) is not None:
            both = spelled if tokens.paired is None else Rows.beside([spelled, tokens.paired])
            table = substitute(both, table)
        shards = tokens.shards
        parts = pool.parallel(lambda s: count_words(s.stream, s.localise(table), weight), shards)
        counts = Rows.concatenate(parts)
        if self.settings.pairs:
            pairs, stream = self._pairs
            by_pair = terms.slice(slice(len(terms) - len(pairs), len(terms)))
            counts = Rows.beside([counts, count_words(stream, by_pair, weight)])
        return counts

    @cached_property
    def _pairs(self) -> tuple[Strings, Rows]:
        """The distinct pairs of adjacent stems, and each field's pairs in order."""
        numbers = np.where(self.stems.lengths > 0, np.arange(len(self.stems)), -1)
        words = self.sequence(numbers, len(self.stems))
        opens = np.ones(len(words.ids) + 1, np.bool_)
        opens[words.offsets - 1] = False
        firsts = np.flatnonzero(opens[:-1][:-1])
        # Two adjacent numbers are eight bytes of the stream, which the table takes as a string.
        source = np.append(words.ids, np.zeros(PADDING, np.uint32)).view(np.uint8)
        interner, ids = Interner(len(firsts) // 3), np.empty(len(firsts), np.uint32)
        interner.add_ranges(source, np.column_stack([firsts, firsts + 2]).ravel() * 4, 2, ids)
        members = interner.strings.used.view(np.uint32).reshape(-1, 2).astype(np.int64) + 2
        marks = np.zeros(len(members), np.int64)
        piece_numbers = np.column_stack([marks, members[:, 0], marks + 1, members[:, 1]])
        pieces = Strings.concatenate([Strings.of([PAIR, " "]), self.stems]).take(
            piece_numbers.ravel()
        )
        stream = Rows(offsets_of(np.maximum(words.lengths - 1, 0)), ids, None, len(members))
        return Strings(pieces.data, pieces.offsets[::4]), stream

    @cached_property
    def _grams(self) -> tuple[Strings, Rows]:
        """Character n-grams of each word with a space on either side, and each word's own."""
        size, words = self.settings.grams, self.tokens.words
        lines = GRAM.encode() + b" " + words.lines().replace(b"\n", b" ")
        data = np.frombuffer(lines, np.uint8)
        characters = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))
        spaces = np.flatnonzero(data[characters[:-1]] == ord(" "))
        counts = np.maximum(np.diff(spaces) + 2 - size, 0) * (self.stems.lengths > 0)
        by_word = Rows(offsets_of(counts), np.arange(counts.sum()), None, counts.sum())
        firsts = by_word.per_entry(spaces[:-1]) + by_word.place_of_entries()
        starts, stops = characters[firsts], characters[firsts + size]
        offsets = offsets_of(np.column_stack([np.ones_like(starts), stops - starts]).ravel())
        pieces = gather(data, np.column_stack([np.zeros_like(starts), starts]).ravel(), offsets)
        return Strings(pieces, offsets[::2]), by_word


def substitute(rows: Rows, table: Rows) -> Rows:
    """Replace each id of `rows` by its row of `table`, in order and with repeats."""
    if len(table.ids) == len(table) and table.longest == 1:
        return Rows.filled(rows.offsets, table.ids.take(rows.ids), None, table.width)
    taken = table.take(rows.ids)
    return Rows.filled(taken.offsets.take(rows.offsets), taken.ids, None, table.width)


def count_words(stream: Rows, terms: Rows, title_weight: float) -> Rows:
    """Return (documents, terms) counts, from title and text rows and (words, terms) rows."""
    longest = terms.longest

    def count_chunk(span: slice) -> Rows:
        cuts = stream.offsets[2 * span.start : 2 * span.stop + 1]
        most = (cuts.item(-1) - cuts.item(0)) * longest
        if longest > 4:
            fields = stream.slice(slice(2 * span.start, 2 * span.stop)).with_width(len(terms))
            most = fields.column_counts() @ terms.lengths
        out, sums = outputs(span.stop - span.start, most), pool.zeros(terms.width, np.float32)
        table = terms.offsets, terms.ids
        kernels.count_terms(stream.ids, cuts, float(title_weight), *table, sums, *out)
        return Rows.filled(*out, terms.width)

    chunks = chunking.spans_by_cost(stream.offsets[::2], _TOKENS_A_CHUNK)
    return Rows.concatenate(pool.parallel(count_chunk, chunks))
