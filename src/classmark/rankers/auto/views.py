"""The vectors that linear models see: words, and also frequent word pairs and character n-grams.

Pairs are kept as two term numbers and n-grams as hashes, so a removed word leaves no trace here.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from enum import IntEnum
from functools import partial

import numpy as np

from classmark.analysis.analyzer import count_words
from classmark.analysis.weighting import Weighting
from classmark.arrays.bundle import Bundle
from classmark.arrays.lexicon import Lexicon, hash_table
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.index import Arrays, Index
from classmark.rankers.auto.wording import Reading, Wording
from classmark.rankers.margins import Recipe, train_margins
from classmark.rankers.negatives import Examples
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import Array, offsets_of

_BAYES_SMOOTHING = 0.2
_READ_AT_ONCE, _KEYS_OF_A_RUN = 1024, 1 << 15


class Kind(IntEnum):
    MARGIN, BAYES, ROCCHIO = range(3)


@dataclass(frozen=True)
class View:
    """One linear model: how it weighs each kind of term, and how it is trained."""

    recipe: Recipe
    pairs: float = 1.0
    grams: float = 1.0
    #: The power of inverse document frequency.
    rarity: float = 1.0
    kind: Kind = Kind.MARGIN


def _pair_keys(wording: Wording, terms: Lexicon) -> tuple[Array, Array]:
    """Each field's pairs of adjacent known terms, as 64-bit keys, with the fields' offsets."""
    numbers = wording.numbers_in(terms)
    usable = numbers >= 0
    stream = wording.stream
    opens = usable.take(stream.ids)
    opens[:-1] &= opens[1:].copy()
    opens[stream.offsets[1:][stream.lengths > 0] - 1] = False
    firsts, numbered = np.flatnonzero(opens), numbers.astype(np.uint64).take(stream.ids)
    keys = numbered.take(firsts) << np.uint64(32) | numbered.take(firsts + 1)
    return keys, np.searchsorted(firsts, stream.offsets)


def _as_strings(keys: Array) -> Strings:
    return Strings(keys.astype("<u8", copy=False).view(np.uint8), np.arange(len(keys) + 1) * 8)


def choose_extras(index: Index, sample: Sequence[Reading], least_uses: int, grams: bool) -> Arrays:
    """The pairs, and the n-grams if wanted, that a sample of documents uses often enough."""
    wordings = [r.wording.slice(s) for r in sample for s in chunking.spans(len(r), _READ_AT_ONCE)]
    runs = pool.parallel(lambda wording: np.sort(_pair_keys(wording, index.terms)[0]), wordings)
    # Each thread takes one range of keys from all the runs.
    edges = runs[0][[span.start for span in chunking.spans(len(runs[0]), _KEYS_OF_A_RUN)[1:]]]
    by_range = zip(*(np.split(run, run.searchsorted(edges)) for run in runs), strict=True)
    pairs = np.concatenate(pool.parallel(partial(_repeated, least_uses), list(by_range)))
    slots = np.unique(np.concatenate([r.wording.grams.ids[: None if grams else 0] for r in sample]))
    return hash_table(_as_strings(pairs)) | {"grams": slots}


def _repeated(times: int, runs: Sequence[Array]) -> Array:
    """The distinct keys that occur at least so many times, in order."""
    keys = np.concatenate(runs)
    keys.sort()
    later = keys[times - 1 :]
    often = later[later == keys[: len(later)]]
    return np.append(often[:1], often[1:][often[1:] != often[:-1]])


class Extras:
    """Columns are the pairs, then the n-grams, then the index's terms, which may grow."""

    def __init__(self, index: Index, bundle: Bundle) -> None:
        self._index, self._grams = index, bundle["grams"]
        self._pairs = Lexicon([bundle])
        self.first_gram, self.first_word = len(self._pairs), len(self._pairs) + len(self._grams)

    def keeping(self, keep: Array) -> Arrays:
        """The bundle with just the pairs and n-grams that a mask keeps."""
        pairs = self._pairs.strings().take(np.flatnonzero(keep[: self.first_gram]))
        return hash_table(pairs) | {"grams": self._grams[keep[self.first_gram :]]}

    def counts(self, reading: Reading) -> Rows:
        grams = self._grams_of(reading.wording) if len(self._grams) else None
        spans = chunking.spans(len(reading), _READ_AT_ONCE)
        return Rows.concatenate(
            pool.parallel(lambda s: self._count(reading.slice(s), grams), spans)
        )

    def _grams_of(self, wording: Wording) -> Rows:
        """Each stem's n-grams, as columns."""
        grams = wording.grams
        places = np.minimum(np.searchsorted(self._grams, grams.ids), len(self._grams) - 1)
        by_stem = Rows(grams.offsets, places + self.first_gram, None, self.first_word)
        return by_stem.where(self._grams[places] == grams.ids)

    def _count(self, reading: Reading, grams: Rows | None) -> Rows:
        wording, words, weight = (
            reading.wording,
            reading.all_counts,
            self._index.settings.title_weight,
        )
        keys, cuts = _pair_keys(wording, self._index.terms)
        found = self._pairs.find(_as_strings(keys))
        known = found >= 0
        # Each use of a pair is a word of its own here, whose one term is the pair.
        uses = Rows(offsets_of(known)[cuts], np.arange(np.count_nonzero(known)), None, 0)
        parts = [count_words(uses, Rows.one_each(found[known], len(self._pairs)), weight)]
        if grams is not None:
            parts.append(count_words(wording.stream, grams, weight))
        shifted = words.ids + np.uint32(self.first_word)
        return Rows.beside(
            [*parts, Rows(words.offsets, shifted, words.values, self.first_word + words.width)]
        )

    def statistics(self, view: View, frequencies: Array, documents: int) -> Arrays:
        """What `Weighting` needs for a view, from each column's number of documents."""
        words = self._index.weighting.statistics
        extra = frequencies[: self.first_word]
        rarity = np.log1p((documents - extra + 0.5) / (extra + 0.5))
        scales = np.concatenate([rarity, words["scales"]]) ** view.rarity
        scales[: self.first_gram] *= view.pairs
        scales[self.first_gram : self.first_word] *= view.grams
        unseen, *lengths = words["constants"].tolist()
        # An export has no rare word in training, and must not count them in new texts.
        unseen *= not self._index.settings.for_export
        return {
            "scales": scales.astype(np.float32),
            "constants": np.array([unseen**view.rarity, *lengths]),
            "recipe": np.array(astuple(view.recipe)),
            "kind": np.array([view.kind], np.int64),
        }


def seen_through(index: Index, statistics: Bundle, counts: Rows) -> Rows:
    vectors = Weighting(index.settings, statistics).documents(counts)
    return vectors.where(vectors.values != 0)


def train_view(statistics: Bundle, vectors: Rows, examples: Examples) -> tuple[Rows, Array]:
    """Weights as labels x terms, and biases."""
    if statistics["kind"][0] == Kind.MARGIN:
        cost, contrast, own_terms, epochs, smallest = statistics["recipe"].tolist()
        recipe = Recipe(cost, contrast, bool(own_terms), int(epochs), smallest)
        return train_margins(vectors, examples, recipe)
    sums = examples.positives.times(vectors)
    if statistics["kind"][0] == Kind.ROCCHIO:
        values = 5 * sums.values / sums.per_entry(sums.row_norms())
    else:
        # Every label gives an unseen term the same chance, so that the table stays sparse.
        unseen = _BAYES_SMOOTHING / max(1, int(np.count_nonzero(examples.frequencies)))
        values = np.log1p(sums.values / sums.per_entry(sums.row_sums()) / unseen) / 5
    return sums.with_values(values), np.zeros(len(sums), np.float32)


def stored_views(index: Index) -> list[Bundle]:
    count = sum(name.startswith("auto.view.") for name in index.learned_parts)
    return [index.learned_parts[f"auto.view.{place}"] for place in range(count)]
