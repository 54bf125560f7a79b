"""Evidence from labels' own names and synonyms, found in the text."""

from __future__ import annotations

import numpy as np

from classmark.analysis.analyzer import Terms
from classmark.arrays.bundle import Bundle
from classmark.arrays.lexicon import Lexicon, hash_table
from classmark.arrays.ranking import top_k
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.index import Arrays, Index
from classmark.kernels import names as kernels
from classmark.rankers.auto.wording import Wording, grams_of
from classmark.runtime import pool
from classmark.runtime.arrays import Array, frozen

# Longer names are chemical formulas that no text spells out.
_MOST_WORDS = 12

#: How a name is in a text: as a phrase, with all its words but apart, or with most of them.
PHRASE, SCATTERED, PARTIAL = range(TIERS := 3)
_NEAR, _RAREST = (kernels.MATCH_COLUMNS.index(column) for column in ("near", "rarest"))


def _compile(index: Index, names: Strings, owners: Array, preferred: int) -> Arrays:
    """A table of names, of which the first `preferred` are the labels' own, in label order."""
    terms = Terms.of_texts(names, index.settings)
    words, numbers = Lexicon().numbered(terms.stems)
    fields = terms.sequence(numbers, len(words))
    sets = Rows(fields.offsets[::2], fields.ids, None, len(words)).merged()

    known, scales = index.terms.find(words), index.weighting.scales
    weights = np.append(scales, scales.max(initial=1))[np.where(known < len(scales), known, -1)]
    weights = np.maximum(weights, 0.01).astype(np.float32)
    # Of equally rare words, the one in fewer names makes the cheaper anchor.
    rarity = weights - np.log1p(sets.column_counts()) / 64
    sets = top_k(sets.with_values(rarity[sets.ids]), _MOST_WORDS, words).with_values(None)

    # Plurals and inversions come to the same set, which is looked for once.
    codes = np.random.default_rng(0).integers(1 << 63, size=len(words) + 1, dtype=np.uint64)
    running = np.append(np.uint64(0), np.cumsum(codes[sets.ids]))
    firsts = np.unique(
        np.diff(running[sets.offsets]) + owners.astype(np.uint64) * codes[-1], return_index=True
    )[1]
    anchors = np.full(len(sets), -1, np.int64)
    firsts = firsts[sets.lengths[firsts] > 0]
    anchors[firsts] = sets.ids[sets.offsets[firsts]]
    heft = sets.with_values(weights[sets.ids]).row_sums()
    traits = [np.arange(len(sets)) < preferred, np.log1p(sets.lengths), np.log1p(heft)]
    return (
        hash_table(words)
        | {"traits": np.column_stack(traits).astype(np.float32)}
        | sets.arrays("sets")
        | Rows.one_each(anchors, len(words) + 1).transposed().arrays("anchored")
        | grams_of(words).arrays("grams")
        | {
            "weights": weights,
            "owners": owners.astype(np.uint32),
            "preferred": np.array([preferred]),
        }
    )


class NameTable:
    def __init__(self, bundle: Bundle, first_label: int, first_name: int) -> None:
        self.bundle, self.first_label, self.first_name = bundle, first_label, first_name
        self.words = Lexicon([bundle])
        self.sets = Rows.stored(bundle, "sets", len(self.words))

    def numbers(self, wording: Wording) -> Array:
        """Each stem's word number. Stems that no name has share the one past the last."""
        found = wording.numbers_in(self.words)
        return frozen(np.where(found < 0, len(self.words), found), np.uint32)

    def matches(self, cuts: Array, stream: Array) -> tuple[Rows, Array]:
        documents, longest = len(cuts) // 2, int(np.diff(cuts[::2]).max(initial=0))
        anchored = self.bundle["anchored.offsets"], self.bundle["anchored.ids"]
        table = self.bundle["weights"], self.sets.offsets, self.sets.ids, *anchored
        by_word = pool.zeros(2 * len(self.words) + 2, np.uint32).reshape(2, -1)
        by_place = np.empty((2, longest), np.uint32)
        offsets, done = np.zeros(documents + 1, np.int64), 0
        names = np.empty(256 * documents + 1, np.uint32)
        facts = np.empty((len(names), len(kernels.MATCH_COLUMNS)), np.float32)
        while True:
            scratch = *by_word, *by_place
            done += kernels.match_names(
                cuts[2 * done :], stream, *table, *scratch, offsets[done:], names, facts
            )
            if done == documents:
                return Rows(offsets, names[: offsets[-1]], None, len(self.sets)), facts[
                    : offsets[-1]
                ]
            names, facts = np.concatenate([names, names]), np.concatenate([facts, facts])

    def resemble(self, wording: Wording, candidates: Rows, out: Array) -> None:
        bundle, numbers = self.bundle, self.numbers(wording)
        kernels.resemble_names(
            wording.stream.offsets, wording.stream.ids, numbers, wording.grams.offsets,
            wording.grams.ids, candidates.offsets, candidates.ids, self.first_label,
            bundle["weights"], self.sets.offsets, self.sets.ids, bundle["grams.offsets"],
            bundle["grams.ids"], int(bundle["preferred"][0]),
            pool.zeros(len(self.words) + 1, np.uint16), pool.zeros(kernels.GRAM_SLOTS, np.uint8),
            out,
        )  # fmt: skip

    def support(self, wording: Wording, chances: Rows, out: Array) -> None:
        """How far the document's other candidates, by their chances, vouch for each name's words.

        "Tongue Neoplasms" gains from "Tongue" in the text and a likely "Mouth Neoplasms".
        """
        ours = chances.ids - np.uint32(self.first_label) < self.bundle["preferred"][0]
        chances = chances.where(ours)
        by_name = self.sets.take(chances.ids - np.uint32(self.first_label))
        own = by_name.per_entry(chances.values)
        words = Rows(by_name.offsets[chances.offsets], by_name.ids, own, by_name.width)
        vouched = np.sqrt(np.clip(words.merged().at(words) - own, 0, 2))
        stream, weights = wording.stream, self.bundle["weights"][words.ids]
        text = Rows(
            stream.offsets[::2], self.numbers(wording).take(stream.ids), None, words.width + 1
        )
        either = np.maximum(text.contains(words), vouched)
        weighted, whole = (by_name.with_values(v).row_sums() for v in (vouched * weights, weights))
        least = (-by_name.with_values(-values).row_maxima(-2) for values in (either, vouched))
        out[ours] = np.column_stack([weighted / (whole + 1e-6), *least])


class Names:
    """The vocabulary's names, then those of the other labels, which come and go with updates."""

    def __init__(self, index: Index) -> None:
        labels, self.tables = index.labels, []
        others = np.arange(labels.concepts, len(labels))

        def of_vocabulary() -> Arrays:
            synonyms, owners = labels.synonyms()
            names = Strings.concatenate([labels.names.slice(slice(0, labels.concepts)), synonyms])
            return _compile(
                index, names, np.append(np.arange(labels.concepts), owners), labels.concepts
            )

        if labels.concepts:
            self.tables.append(NameTable(index.learned("auto.names", of_vocabulary), 0, 0))
        if len(others):
            own = index.derived(
                "auto.names", lambda: _compile(index, labels.others.strings(), others, len(others))
            )
            self.tables.append(
                NameTable(own, labels.concepts, sum(len(t.sets) for t in self.tables))
            )
        #: Each name's label.
        self.owners = np.concatenate([table.bundle["owners"] for table in self.tables])
        #: For each name: whether it is the preferred one, its words, and their weight.
        self.traits = np.concatenate([table.bundle["traits"] for table in self.tables])

    def matches(self, wording: Wording) -> tuple[Rows, Array]:
        """Each document's matches, numbered name x TIERS + tier, and MATCH_COLUMNS of each."""
        found, facts, first = [], [], 0
        for source in self.tables:
            numbers = source.numbers(wording)
            own, own_facts = source.matches(
                wording.stream.offsets, numbers.take(wording.stream.ids)
            )
            places = np.arange(first, first + len(own.ids))
            found.append(Rows(own.offsets, own.ids + source.first_name, places, len(self.owners)))
            facts.append(own_facts)
            first += len(own.ids)
        names = Rows.beside(found)
        table = np.concatenate(facts)[names.values.astype(np.int64)] if facts[1:] else facts[0]
        tiers = np.where(table[:, _NEAR], PHRASE, np.where(table[:, _RAREST], SCATTERED, PARTIAL))
        return Rows(names.offsets, names.ids * TIERS + tiers, None, names.width * TIERS), table

    def resemblance(self, wording: Wording, candidates: Rows) -> Array:
        out = np.zeros((len(candidates.ids), len(kernels.RESEMBLANCE_COLUMNS)), np.float32)
        for table in self.tables:
            table.resemble(wording, candidates, out)
        return out

    def support(self, wording: Wording, chances: Rows) -> Array:
        out = np.zeros((len(chances.ids), 3), np.float32)
        for table in self.tables:
            table.support(wording, chances, out)
        return out
