"""A model's labels: the concepts of its vocabulary, if any, and the corpus's other spellings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.lexicon import KEYS, Lexicon, distinct, hash_table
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
    """Return a vocabulary in which concept i is label i. One with an empty URI leaves a gap."""
    number = {concept.uri: place for place, concept in enumerate(concepts) if concept.uri}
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
    """Label numbers are only ever appended. An erased label keeps its number, with no name.

    `vocabulary` and `others` both go by label number, and each has a gap where the other has a
    label. So a later edition of a vocabulary can append concepts after the other labels.
    """

    def __init__(self, vocabulary: Bundle | None = None, others: Lexicon | None = None) -> None:
        others = Lexicon() if others is None else others
        self._covered = 0 if vocabulary is None else vocabulary.length("uris.offsets") - 1
        if (appended := self._covered - len(others)) > 0:
            others = Lexicon([*others.parts, Bundle(hash_table(Strings.blank(appended)))])
        self.vocabulary, self.others = vocabulary, others

    def __len__(self) -> int:
        return len(self.others)

    @cached_property
    def in_vocabulary(self) -> Array:
        """A mask of the labels that are concepts."""
        return self.uris.lengths > 0

    @property
    def concepts(self) -> int:
        return int(np.count_nonzero(self.in_vocabulary))

    @cached_property
    def names(self) -> Strings:
        both = Strings.concatenate([self.others.strings(), self._concept_strings("names")])
        return both.take(np.arange(len(self)) + len(self) * self.in_vocabulary)

    @cached_property
    def uris(self) -> Strings:
        """Empty for a label outside the vocabulary."""
        return self._concept_strings("uris")

    @cached_property
    def notations(self) -> Strings:
        return self._concept_strings("notations")

    def synonyms(self) -> tuple[Strings, Array]:
        """Return every synonym, and the label that each belongs to."""
        if self.vocabulary is None:
            return Strings.blank(0), np.zeros(0, np.int64)
        owners = np.repeat(np.arange(self._covered), np.diff(self.vocabulary["synonyms.cuts"]))
        return Strings.stored(self.vocabulary, "synonyms"), owners

    @cached_property
    def broader(self) -> Rows:
        """Each label's parents. A MeSH pair's parent is its descriptor."""
        descriptors = Rows.one_each(self.descriptors, len(self))
        if self.vocabulary is None:
            return descriptors
        parents = Rows.stored(self.vocabulary, "broader", len(self))
        later = Rows.one_each(np.full(len(self) - self._covered, -1), len(self))
        return Rows.beside([Rows.concatenate([parents, later]), descriptors])

    @cached_property
    def pairs(self) -> dict[str, list[int]]:
        """Labels such as `Asthma/therapy` and `*Asthma`, under their descriptors' spellings."""
        qualifiers, pairs = {"", *QUALIFIERS.values()}, defaultdict(list)
        numbers = np.flatnonzero(~self.in_vocabulary)
        for number, name in zip(numbers.tolist(), self.names.take(numbers), strict=True):
            descriptor, _, qualifier = name.lstrip("*").partition("/")
            if descriptor and descriptor != name and qualifier.lstrip("*") in qualifiers:
                pairs[descriptor].append(number)
        return dict(pairs)

    @cached_property
    def descriptors(self) -> Array:
        """Each pair's descriptor, as a concept of the vocabulary; -1 for all other labels."""
        numbers = np.full(len(self), -1, np.int64)
        if self.vocabulary is not None and self.pairs:
            descriptors = self.find(Strings.of(self.pairs))
            for pairs, descriptor in zip(self.pairs.values(), descriptors, strict=True):
                numbers[pairs] = descriptor if self.in_vocabulary[descriptor] else -1
        return numbers

    def find(self, spellings: Strings) -> Array:
        """Return the number of each label, given by id, name or synonym; -1 if there is none."""
        numbers = self._concept("exact", spellings)
        if self.vocabulary is not None and len(missing := np.flatnonzero(numbers < 0)):
            unknown, ids = distinct(spellings.take(missing))
            numbers[missing] = self._concept("loose", _folded(unknown))[ids]
        return np.where(numbers < 0, self.others.find(spellings), numbers)

    def extended(self, spellings: Strings, offsets: Array) -> tuple[Labels, Rows]:
        """Return labels that include all the spellings, and each document's label numbers."""
        numbers = self.find(spellings)
        missing = np.flatnonzero(numbers < 0)
        others, numbers[missing] = self.others.extended(spellings.take(missing))
        labels = self if others is self.others else Labels(self.vocabulary, others)
        # Two spellings of one concept on a document are one label.
        rows = Rows(offsets - offsets[0], numbers, None, len(labels)).merged()
        return labels, rows.with_values(None)

    def without(self, numbers: Array) -> Labels:
        """Erase the names of labels that are not the vocabulary's."""
        erased = numbers[~self.in_vocabulary[numbers]]
        return Labels(self.vocabulary, self.others.without(erased)) if len(erased) else self

    def _concept_strings(self, name: str) -> Strings:
        if self.vocabulary is None:
            return Strings.blank(len(self))
        later = Strings.blank(len(self) - self._covered)
        return Strings.concatenate([Strings.stored(self.vocabulary, name), later])

    def _concept(self, table: str, spellings: Strings) -> Array:
        if self.vocabulary is None:
            return np.full(len(spellings), -1, np.int64)
        lexicon = Lexicon([Bundle({key: self.vocabulary[f"{table}.{key}"] for key in KEYS})])
        concepts: Array = np.append(self.vocabulary[f"{table}.concepts"], -1)
        return concepts.take(lexicon.find(spellings))
