"""A model's labels: the concepts of its vocabulary, if any, and the corpus's other spellings."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.lexicon import KEYS, Lexicon, distinct, hash_table
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.runtime.arrays import Array
from classmark.vocabulary.concept import Concept, ConceptScheme, Literals
from classmark.vocabulary.languages import ranks
from classmark.vocabulary.mesh import QUALIFIERS

#: NLM's RDF, and SKOS made from it, put this before a descriptor's id.
_MESH = "http://id.nlm.nih.gov/mesh/"
_WITH_URI = re.compile(r"(?s).*<([^<>]+)>")
_QUALIFIED = re.compile(rf"(?s)(\*?)(.+?)(/\*?(?:{'|'.join(QUALIFIERS.values())})?)?")
_WORD_BREAK = re.compile(r"[_*]|(?<=[a-z])[./]?(?=[A-Z][a-z])|(?<=[a-z])[./](?=[a-z])")


def _folded(strings: Strings) -> Strings:
    """Without case, and with single spaces. Most often the spaces are right, which is quick."""
    text = strings.lines().decode().casefold()
    spaced = " " + text.replace("\n", " ")
    if text.count("\n") == len(strings) and "  " not in spaced and spaced.isprintable():
        return Strings.of_lines(text.encode())
    return Strings.of(map(" ".join, map(str.split, map(str.casefold, strings.decoded()))))


def _aliases(name: str, tiers: Sequence[tuple[Strings, Array]]) -> dict[str, Array]:
    """A table from spelling to concept. An earlier tier wins; a tie within one names nothing."""
    spellings = Strings.concatenate([strings for strings, _ in tiers])
    filled = np.flatnonzero(spellings.lengths)
    lexicon, numbers = Lexicon().extended(spellings.take(filled))
    concepts = np.concatenate([concepts for _, concepts in tiers])[filled]
    levels = np.repeat(np.arange(len(tiers)), [len(strings) for strings, _ in tiers])[filled]
    # Spellings are numbered in order of first sight.
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
    targets = concepts[firsts].astype(np.int64)
    targets[numbers[(levels == levels[firsts][numbers]) & (concepts != targets[numbers])]] = -1
    table = lexicon.parts[0] if lexicon.parts else Bundle(hash_table(Strings.blank(0)))
    return {f"{name}.{key}": table[key] for key in KEYS} | {f"{name}.concepts": targets}


def _translations(scheme: ConceptScheme, language: str) -> Literals:
    """Return the preferred names other than those that are shown in `language`."""
    shown = scheme.preferred.best(len(scheme), language)
    return scheme.preferred.take(np.delete(np.arange(len(scheme.preferred)), shown[shown >= 0]))


def compile_vocabulary(scheme: ConceptScheme | Sequence[Concept], language: str = "en") -> Bundle:
    """Return a vocabulary in which concept i is label i. One with an empty URI leaves a gap.

    Concepts are shown by their names in `language`, unless a reader asks for another.
    """
    if not isinstance(scheme, ConceptScheme):
        scheme = ConceptScheme.of(scheme)
    names, numbers = scheme.names(language), np.arange(len(scheme))
    current = names.blanked(scheme.retired)
    synonyms = [
        _translations(scheme, language).of_concepts(~scheme.retired),
        scheme.alternative.of_concepts(~scheme.retired),
        scheme.preferred.of_concepts(scheme.retired),
    ]
    loose = [(current, numbers), *((tier.texts, tier.concepts) for tier in synonyms)]
    return Bundle(
        scheme.arrays()
        | names.arrays("names")
        | Strings.of([language]).arrays("language")
        | {"successors": np.where(scheme.successors < 0, numbers, scheme.successors)}
        | _aliases("exact", [(scheme.uris, numbers), (current, numbers)])
        | _aliases("loose", [(_folded(spellings), concepts) for spellings, concepts in loose])
    )


def split_pair(name: str) -> tuple[str, str, str]:
    """Return the star, descriptor and qualifier of a label such as `*Asthma/therapy`."""
    parts = _QUALIFIED.fullmatch(name)
    return (parts[1], parts[2], parts[3] or "") if parts else ("", name, "")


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
        self._shown: dict[tuple[str, tuple[int, ...]], Strings] = {}

    def __len__(self) -> int:
        return len(self.others)

    @cached_property
    def scheme(self) -> ConceptScheme:
        """The vocabulary by label number. It may end before the last labels do."""
        stored = self.vocabulary
        return ConceptScheme.of([]) if stored is None else ConceptScheme.stored(stored)

    @cached_property
    def language(self) -> str:
        """The language of `names`, as it was given in training."""
        return "none" if self.vocabulary is None else Strings.stored(self.vocabulary, "language")[0]

    @cached_property
    def in_vocabulary(self) -> Array:
        """A mask of the labels that are concepts."""
        return self.uris.lengths > 0

    @cached_property
    def retired(self) -> Array:
        """A mask of the labels that are never suggested: retired concepts, and their pairs."""
        retired = np.zeros(len(self) + 1, np.bool_)
        if self.vocabulary is not None:
            retired[: self._covered] = self.vocabulary["retired"]
        return retired[:-1] | retired[self.descriptors] if retired.any() else retired[:-1]

    @cached_property
    def current(self) -> Array | None:
        """A mask of the labels that may be suggested, or None if all may."""
        return ~self.retired if self.retired.any() else None

    @property
    def concepts(self) -> int:
        """The number of concepts in use."""
        return int(np.count_nonzero(self.in_vocabulary & ~self.retired))

    @cached_property
    def names(self) -> Strings:
        both = Strings.concatenate([self.others.strings(), self._concept_strings("names")])
        return both.take(np.arange(len(self)) + len(self) * self.in_vocabulary)

    @cached_property
    def uris(self) -> Strings:
        """Empty for a label outside the vocabulary."""
        return self._concept_strings("uris")

    @cached_property
    def identifiers(self) -> Strings:
        """What stands for each label in every edition and language: its uri, or else its name."""
        both = Strings.concatenate([self.others.strings(), self.uris])
        return both.take(np.arange(len(self)) + len(self) * self.in_vocabulary)

    @cached_property
    def notations(self) -> Strings:
        return self._concept_strings("notations")

    @property
    def definitions(self) -> Strings:
        """Each label's definition and scope notes as one text, which may be empty."""
        return self.definitions_in(None)

    def names_in(self, language: str | None) -> Strings:
        """Return each label's name in a language or, where it has none, its usual name."""
        return self._in_language("preferred", self.names, language) if language else self.names

    def definitions_in(self, language: str | None) -> Strings:
        return self._in_language("definitions", Strings.blank(len(self)), language or self.language)

    def _in_language(self, column: str, missing: Strings, language: str) -> Strings:
        literals: Literals = getattr(self.scheme, column)
        # By the order of the tags and not by the request, of which clients can make any number.
        key = column, tuple(ranks(literals.tags, language, self.language))
        if (shown := self._shown.get(key)) is None:
            shown = self._shown[key] = literals.shown(missing, language, self.language)
        return shown

    @cached_property
    def languages(self) -> list[str]:
        """The tags of the languages in which concepts have preferred names."""
        preferred = self.scheme.preferred
        tags = (preferred.tags[number] for number in np.unique(preferred.languages))
        return sorted(filter(None, tags))

    def nearest_language(self, language: str) -> str | None:
        """Return the one of `languages` that is shown for `language`, if there are any."""
        places = ranks(self.languages, language, self.language)
        return self.languages[places.index(0)] if places else None

    def spellings(self, numbers: Array, language: str | None = None) -> Strings:
        """Return names that `find` reads back as these labels: `Name <uri>` where a name won't."""
        names = self.names_in(language).take(numbers)
        if self.vocabulary is None:
            return names
        unclear = (self.find(names, follow=False) != numbers) & self.in_vocabulary[numbers]
        if not unclear.any():
            return names
        rows = zip(names, self.uris.take(numbers), unclear, strict=True)
        return Strings.of(f"{name} <{uri}>" if needs_uri else name for name, uri, needs_uri in rows)

    def described(self, number: int, language: str | None = None) -> dict[str, Any]:
        """Return a label's name and, if it has them, its uri and notation, as outputs give them."""
        codes = {"uri": self.uris[number], "notation": self.notations[number]}
        return {"label": self.names_in(language)[number]} | {k: v for k, v in codes.items() if v}

    def synonyms(self) -> tuple[Strings, Array]:
        """Return every synonym, and the label that each belongs to."""
        synonyms = self.tagged_synonyms()
        return synonyms.texts, synonyms.concepts

    def tagged_synonyms(self) -> Literals:
        """Return all names of the concepts in use, other than those in `names`."""
        synonyms = _translations(self.scheme, self.language).joined(self.scheme.alternative)
        return synonyms.of_concepts(~self.scheme.retired)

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
        pairs = defaultdict(list)
        numbers = np.flatnonzero(~self.in_vocabulary)
        for number, name in zip(numbers.tolist(), self.names.take(numbers), strict=True):
            if ("/" in name or "*" in name) and (descriptor := split_pair(name)[1]) != name:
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

    def find(self, spellings: Strings, follow: bool = True) -> Array:
        """Return the number of each label, or -1 if there is none.

        A concept may be given by its uri, by any of its names, or as `Name <uri>`. With `follow`,
        a concept that was replaced gives its replacement.
        """
        if self.vocabulary is None:
            return self.others.find(spellings)
        numbers = self._concept("exact", spellings)
        if len(missing := np.flatnonzero((numbers < 0) & (spellings.lengths > 0))):
            unknown, ids = distinct(spellings.take(missing))
            by_name = self._concept("loose", _folded(unknown))
            if len(bracketed := np.flatnonzero(unknown.data[unknown.offsets[1:] - 1] == ord(">"))):
                uris = Strings.of(_WITH_URI.sub(r"\1", text) for text in unknown.take(bracketed))
                by_uri = self._concept("exact", uris)
                by_name[bracketed] = np.where(by_name[bracketed] < 0, by_uri, by_name[bracketed])
            numbers[missing] = by_name[ids]
        concepts = self.vocabulary["successors"][numbers] if follow and self._covered else numbers
        return np.where(numbers < 0, self.others.find(spellings), concepts)

    def extended(
        self, spellings: Strings, offsets: Array, ids: Strings | None = None
    ) -> tuple[Labels, Rows]:
        """Return labels that have all the spellings, and the documents' rows of label numbers.

        `ids` has a MeSH descriptor's id beside each spelling. A known id counts before a name.
        """
        if ids is not None and self.vocabulary is not None:
            spellings = self._respelled(spellings, ids)
        numbers = self.find(spellings)
        missing = np.flatnonzero(numbers < 0)
        others, numbers[missing] = self.others.extended(spellings.take(missing))
        labels = self if others is self.others else Labels(self.vocabulary, others)
        # Two spellings of one concept on a document are one label.
        rows = Rows(offsets - offsets[0], numbers, None, len(labels)).merged()
        return labels, rows.with_values(None)

    def _respelled(self, spellings: Strings, ids: Strings) -> Strings:
        """Return the spellings with each identified descriptor as this vocabulary spells it."""
        rows = np.flatnonzero(ids.lengths)
        (names, name_of), (codes, code_of) = (
            distinct(spellings.take(rows)),
            distinct(ids.take(rows)),
        )
        concepts = self.find(codes)
        by_uri = self.find(Strings.of(_MESH + code for code in codes))
        concepts = np.where(concepts < 0, by_uri, concepts)[code_of]
        known = (concepts >= 0) & self.in_vocabulary[concepts]
        keys = name_of[known].astype(np.int64) * len(self) + concepts[known]
        keys, key_of = np.unique(keys, return_inverse=True)
        parts = map(split_pair, names.take(keys // len(self)))
        pairs = zip(parts, self.spellings(keys % len(self)), strict=True)
        respelled = Strings.of(star + name + qualifier for (star, _, qualifier), name in pairs)
        places = np.arange(len(spellings))
        places[rows[known]] = len(spellings) + key_of
        return Strings.concatenate([spellings, respelled]).take(places)

    def renames(self, earlier: Labels) -> bool:
        """Return whether a label may have other names here, and has not just come or gone."""
        if self.vocabulary is not earlier.vocabulary or self.others is earlier.others:
            return self.vocabulary is not earlier.vocabulary
        pairs = zip(
            self.others.strings().decoded(), earlier.others.strings().decoded(), strict=False
        )
        return any(name and old_name and name != old_name for name, old_name in pairs)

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
        assert self.vocabulary is not None
        lexicon = Lexicon([Bundle({key: self.vocabulary[f"{table}.{key}"] for key in KEYS})])
        numbers, concepts = lexicon.find(spellings), self.vocabulary[f"{table}.concepts"]
        numbers[numbers >= 0] = concepts[numbers[numbers >= 0]]
        return numbers


def spaced(name: str) -> str:
    """Return a name such as `card_arrival`, `BookTable` or `rec.autos` as words."""
    return name if " " in name else _WORD_BREAK.sub(" ", name)
