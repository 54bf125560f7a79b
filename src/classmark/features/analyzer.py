"""From tokens to counts of terms: stems, and on request word pairs and character n-grams."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classmark.base import pool
from classmark.base.arrays import Array, offsets_of
from classmark.features.language import normalise_words
from classmark.features.tokens import Tokens, tokenise
from classmark.kernels import words as kernels
from classmark.kernels.ragged import gather
from classmark.values.document import Batch
from classmark.values.lexicon import Interner, Lexicon
from classmark.values.rows import Rows
from classmark.values.settings import Settings
from classmark.values.strings import Strings

#: The first byte of a term that is not a word. No word starts with ASCII punctuation.
PAIR, GRAM = "+", "#"

_TOKENS_A_CHUNK = 16_000_000


@dataclass(frozen=True)
class Features:
    """What a ranker sees of a batch of documents."""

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
        self.stems = normalise_words(tokens.words, settings)

    @classmethod
    def of(cls, batch: Batch, settings: Settings) -> Terms:
        return cls(tokenise(batch.titles, batch.texts), settings)

    def sequence(self, numbers: Array, width: int) -> Rows:
        """Each title's and text's words in order, as `numbers` has them. -1 leaves a word out."""
        by_raw_word = substitute(self.tokens.spelled, Rows.one_each(numbers, width))
        return substitute(self.tokens.stream, by_raw_word)

    def count(self, lexicon: Lexicon, grow: bool = False) -> tuple[Lexicon, Rows]:
        """The counts of the terms that the lexicon has or, with `grow`, is given."""
        tokens, weight = self.tokens, self.settings.title_weight

        def numbered(strings: Strings) -> Rows:
            nonlocal lexicon
            numbers = np.full(len(strings), -1, np.int64)
            real = np.flatnonzero(strings.lengths)
            strings = strings if len(real) == len(strings) else strings.take(real)
            if grow:
                lexicon, numbers[real] = lexicon.extended(strings)
            else:
                numbers[real] = lexicon.find(strings)
            return Rows.one_each(numbers, len(lexicon))

        by_word = numbered(self.stems)
        if self.settings.grams:
            grams, word_grams = self._grams
            by_word = Rows.beside([by_word, substitute(word_grams, numbered(grams))])
        spelled = tokens.spelled
        if len(tokens.paired.ids):
            spelled = Rows.beside([spelled, tokens.paired])
        parts = [count_words(tokens.stream, substitute(spelled, by_word), weight)]
        if self.settings.pairs:
            pairs, stream = self._pairs
            parts.append(count_words(stream, numbered(pairs), weight))
        return lexicon, Rows.beside(parts).with_width(len(lexicon))

    @cached_property
    def _pairs(self) -> tuple[Strings, Rows]:
        """The distinct pairs of adjacent stems, and each field's pairs in order."""
        numbers = np.where(self.stems.lengths > 0, np.arange(len(self.stems)), -1)
        words = self.sequence(numbers, len(self.stems))
        opens = np.ones(len(words.ids) + 1, np.bool_)
        opens[words.offsets - 1] = False
        firsts = np.flatnonzero(opens[:-1][:-1])
        # Two adjacent numbers are eight bytes of the stream, which the table takes as a string.
        source = np.append(words.ids, np.zeros(kernels.PADDING, np.uint32)).view(np.uint8)
        interner, ids = Interner(len(firsts) // 3), np.empty(len(firsts), np.uint32)
        interner.add_ranges(source, np.column_stack([firsts, firsts + 2]).ravel() * 4, 2, ids)
        members = interner.strings.used.view(np.uint32).reshape(-1, 2).astype(np.int64) + 2
        marks = np.zeros(len(members), np.int64)
        recipe = np.column_stack([marks, members[:, 0], marks + 1, members[:, 1]])
        pieces = Strings.concatenate([Strings.of([PAIR, " "]), self.stems]).take(recipe.ravel())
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
        firsts = by_word.spread(spaces[:-1]) + by_word.place_of_entries()
        starts, stops = characters[firsts], characters[firsts + size]
        offsets = offsets_of(np.column_stack([np.ones_like(starts), stops - starts]).ravel())
        pieces = gather(data, np.column_stack([np.zeros_like(starts), starts]).ravel(), offsets)
        return Strings(pieces, offsets[::2]), by_word


def substitute(rows: Rows, table: Rows) -> Rows:
    """Each id of `rows` replaced by its row of `table`, in order and with repeats."""
    if len(table.ids) == len(table) and table.lengths.all():
        return Rows(rows.offsets, table.ids.take(rows.ids), None, table.width)
    taken = table.take(rows.ids)
    return Rows(taken.offsets[rows.offsets], taken.ids, None, table.width)


def count_words(stream: Rows, terms: Rows, title_weight: float) -> Rows:
    lengths = terms.lengths
    longest = int(lengths.max(initial=0))

    def count_share(span: slice) -> Rows:
        cuts = stream.offsets[2 * span.start : 2 * span.stop + 1]
        most = 1 + (cuts[-1] - cuts[0]) * longest
        if longest > 4:
            fields = stream.slice(slice(2 * span.start, 2 * span.stop)).with_width(len(terms))
            most = 1 + fields.column_counts() @ lengths
        offsets = np.zeros(span.stop - span.start + 1, np.int64)
        ids, counts = np.empty(most, np.uint32), np.empty(most, np.float32)
        tally = pool.zeros(terms.width, np.float32)
        table = terms.offsets, terms.ids
        kernels.count_terms(
            stream.ids, cuts, float(title_weight), *table, tally, offsets, ids, counts
        )
        return Rows(offsets, ids[: offsets[-1]], counts[: offsets[-1]], terms.width)

    shares = pool.spans_by_cost(stream.offsets[::2], _TOKENS_A_CHUNK)
    return Rows.concatenate(pool.parallel(count_share, shares))
