"""Documents as `auto` reads them: their stems in order, beside the counts."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from classmark.analysis.analyzer import Features, Terms
from classmark.analysis.tokens import tokenise
from classmark.arrays.lexicon import Lexicon
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.index import Index
from classmark.kernels.names import GRAM_SLOTS, hash_grams
from classmark.runtime.arrays import Array


def grams_of(words: Strings) -> Rows:
    """Each word's character 4-grams, hashed."""
    offsets, grams = np.zeros(len(words) + 1, np.int64), np.empty(len(words.used) + 1, np.uint32)
    hash_grams(words.data, words.offsets, offsets, grams)
    return Rows(offsets, grams[: offsets[-1]], None, GRAM_SLOTS)


@dataclass(frozen=True)
class Wording:
    #: Two rows a document, its title and its text, as numbers in `stems`.
    stream: Rows
    stems: Strings
    grams: Rows
    # Shared by all slices of a batch, so that each stem is looked up once.
    _numbers: dict[Lexicon, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, terms: Terms) -> Wording:
        stems = terms.stems
        stream = terms.sequence(np.where(stems.lengths > 0, np.arange(len(stems)), -1), len(stems))
        return cls(stream, stems, grams_of(stems))

    def numbers_in(self, lexicon: Lexicon) -> Array:
        """Each stem's number, or -1."""
        if lexicon not in self._numbers:
            self._numbers[lexicon] = lexicon.find(self.stems)
        return self._numbers[lexicon]

    def slice(self, span: slice) -> Wording:
        return replace(self, stream=self.stream.slice(slice(2 * span.start, 2 * span.stop)))


@dataclass
class Reading(Features):
    #: With unknown terms too, numbered past the known. They make a strange text less like others.
    all_counts: Rows
    wording: Wording
    titles: Strings
    texts: Strings

    @classmethod
    def of(cls, index: Index, titles: Strings, texts: Strings) -> Reading:
        terms = Terms(tokenise(titles, texts), index.settings)
        counts = terms.count_all(index.terms)
        known = counts.with_width(len(index.terms))
        return cls(known, counts, Wording.of(terms), titles, texts)

    @classmethod
    def stored(cls, index: Index, documents: Array) -> Reading:
        fields = index.strings("titles", documents), index.strings("texts", documents)
        counts = index.counts(documents)
        wording = Wording.of(Terms(tokenise(*fields), index.settings))
        return cls(counts, counts, wording, *fields)

    def slice(self, span: slice) -> Reading:
        parts = self.counts.slice(span), self.all_counts.slice(span), self.wording.slice(span)
        return Reading(*parts, self.titles.slice(span), self.texts.slice(span))
