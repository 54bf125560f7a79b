"""A model's labels: the concepts of its vocabulary, if any, then the corpus's other spellings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.lexicon import KEYS, Lexicon, distinct
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.runtime.arrays import Array, offsets_of
from classmark.vocabulary.concept import Concept
from classmark.vocabulary.mesh import QUALIFIERS


def _folded(strings: Strings) -> Strings:
    """Without case, and with single spaces. Most often the spaces are right, which is quick."""
    text = strings.lines().decode().casefold()
    spaced = " " + text.replace("\n", " ")
    if text.count("\n") == len(strings) and "  " not in spaced and spaced.isprintable():
        return Strings.of_lines(text.encode())
    return Strings.of(map(" ".join, map(str.split, map(str.casefold, strings.decoded()))))


def _aliases(name: str, tiers: Sequence[tuple[Strings, Array]]) -> dict[str, Array]:
    """A table from spelling to concept. An earlier tier wins; a tie within one names nothing."""
    lexicon, targets = Lexicon(), np.zeros(0, np.int64)
    for strings, concepts in tiers:
        real = np.flatnonzero(strings.lengths)
        lexicon, numbers = lexicon.extended(strings.take(real))
        new, concepts = numbers >= len(targets), concepts[real]
        targets = np.pad(targets, (0, len(lexicon) - len(targets)))
        targets[numbers[new]] = concepts[new]
        targets[numbers[new & (targets[numbers] != concepts)]] = -1
    table = Lexicon.of(lexicon.strings()).parts[0]
    return {f"{name}.{key}": table[key] for key in table.names()} | {f"{name}.concepts": targets}


def compile_vocabulary(concepts: Sequence[Concept]) -> Bundle:
    number = {concept.uri: place for place, concept in enumerate(concepts)}
    uris = Strings.of(concept.uri for concept in concepts)
    names = Strings.of(concept.label or concept.uri for concept in concepts)
    synonyms = Strings.of(chain.from_iterable(concept.synonyms for concept in concepts))
    counts = [len(concept.synonyms) for concept in concepts]
    own = np.arange(len(concepts))
    owners = np.repeat(own, counts)
    parents = ({number[uri] for uri in c.broader if uri in number} for c in concepts)
    return Bundle(
        uris.arrays("uris")
        | names.arrays("names")
        | synonyms.arrays("synonyms")
        | {"synonyms.cuts": offsets_of(counts)}
        | Strings.of(concept.notation or "" for concept in concepts).arrays("notations")
        | Rows.of(map(sorted, parents), len(concepts)).arrays("broader")
        | _aliases("exact", [(uris, own), (names, own)])
        | _aliases("loose", [(_folded(names), own), (_folded(synonyms), owners)])
    )


class Labels:
    """Label numbers never change while a model lives. An erased label has an empty name."""

    def __init__(self, vocabulary: Bundle | None = None, others: Lexicon | None = None) -> None:
        self.vocabulary = vocabulary
        self.others = Lexicon() if others is None else others
        self.concepts = 0 if vocabulary is None else vocabulary.length("uris.offsets") - 1

    def __len__(self) -> int:
        return self.concepts + len(self.others)

    @cached_property
    def names(self) -> Strings:
        return Strings.concatenate([self._concept_strings("names"), self.others.strings()])

    @cached_property
    def uris(self) -> Strings:
        """Empty for a label outside the vocabulary."""
        return Strings.concatenate([self._concept_strings("uris"), Strings.blank(len(self.others))])

    @cached_property
    def notations(self) -> Strings:
        blank = Strings.blank(len(self.others))
        return Strings.concatenate([self._concept_strings("notations"), blank])

    def synonyms(self) -> tuple[Strings, Array]:
        """Every synonym, and the label that each belongs to."""
        cuts = [0] if self.vocabulary is None else self.vocabulary["synonyms.cuts"]
        return self._concept_strings("synonyms"), np.repeat(np.arange(self.concepts), np.diff(cuts))

    @cached_property
    def broader(self) -> Rows:
        """Each label's parents. A MeSH pair's parent is its descriptor."""
        parts = [Rows.one_each(self.descriptors[self.concepts :], len(self))]
        if self.vocabulary is not None:
            parts.insert(0, Rows.stored(self.vocabulary, "broader", len(self)))
        return Rows.concatenate(parts)

    @cached_property
    def pairs(self) -> dict[str, list[int]]:
        """Labels such as `Asthma/therapy` and `*Asthma`, under their descriptors' spellings."""
        qualifiers, found = {"", *QUALIFIERS.values()}, defaultdict(list)
        for number, name in enumerate(self.others.strings(), self.concepts):
            descriptor, _, qualifier = name.lstrip("*").partition("/")
            if descriptor and descriptor != name and qualifier.lstrip("*") in qualifiers:
                found[descriptor].append(number)
        return dict(found)

    @cached_property
    def descriptors(self) -> Array:
        """Each pair's descriptor, as a concept of the vocabulary; -1 for all other labels."""
        numbers = np.full(len(self), -1, np.int64)
        if self.concepts and self.pairs:
            for own, found in zip(
                self.pairs.values(), self.find(Strings.of(self.pairs)), strict=True
            ):
                numbers[own] = found if found < self.concepts else -1
        return numbers

    def find(self, spellings: Strings) -> Array:
        """The number of each label, given by id, name or synonym; -1 if there is none."""
        numbers = self._concept("exact", spellings)
        if self.vocabulary is not None and len(missing := np.flatnonzero(numbers < 0)):
            unknown, ids = distinct(spellings.take(missing))
            numbers[missing] = self._concept("loose", _folded(unknown))[ids]
        others = self.others.find(spellings)
        return np.where((numbers < 0) & (others >= 0), others + self.concepts, numbers)

    def extended(self, spellings: Strings, offsets: Array) -> tuple[Labels, Rows]:
        """Labels that include all the spellings, and the documents' rows of label numbers."""
        numbers = self.find(spellings)
        missing = np.flatnonzero(numbers < 0)
        others, added = self.others.extended(spellings.take(missing))
        numbers[missing] = added + self.concepts
        labels = self if others is self.others else Labels(self.vocabulary, others)
        # Two spellings of one concept on a document are one label.
        return labels, Rows(offsets - offsets[0], numbers, None, len(labels)).merged().with_values(
            None
        )

    def without(self, numbers: Array) -> Labels:
        """Erase the names of labels that are not the vocabulary's."""
        own = numbers[numbers >= self.concepts].astype(np.int64) - self.concepts
        return Labels(self.vocabulary, self.others.without(own)) if len(own) else self

    def _concept_strings(self, name: str) -> Strings:
        if self.vocabulary is None:
            return Strings.blank(0)
        return Strings.stored(self.vocabulary, name)

    def _concept(self, table: str, spellings: Strings) -> Array:
        if self.vocabulary is None:
            return np.full(len(spellings), -1, np.int64)
        lexicon = Lexicon([Bundle({key: self.vocabulary[f"{table}.{key}"] for key in KEYS})])
        concepts: Array = np.append(self.vocabulary[f"{table}.concepts"], -1)
        return concepts.take(lexicon.find(spellings))
