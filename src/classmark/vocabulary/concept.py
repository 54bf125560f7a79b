"""A controlled vocabulary: one concept as an object, and all of them as columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.runtime.arrays import Array
from classmark.vocabulary.languages import ranks

#: A text with no language, or a text and its language tag.
Literal = str | tuple[str, str]


class Concept(NamedTuple):
    """One label of a vocabulary. `broader` and `replaced_by` hold uris, without angle brackets."""

    uri: str
    label: Literal = ""
    synonyms: tuple[Literal, ...] = ()
    broader: tuple[str, ...] = ()
    notation: str | None = None
    #: The preferred names in other languages.
    translations: tuple[Literal, ...] = ()
    definitions: tuple[Literal, ...] = ()
    retired: bool = False
    replaced_by: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Literals:
    """Texts in order of their concepts. Text i is in the language `tags[languages[i]]`."""

    texts: Strings
    concepts: Array
    languages: Array
    tags: tuple[str, ...]

    @classmethod
    def of(cls, by_concept: Iterable[Sequence[Literal]]) -> Literals:
        """Gather each concept's literals in turn, without the empty ones."""
        groups, tags = list(by_concept), {"": 0}
        texts: list[Any] = list(chain.from_iterable(groups))
        concepts = np.repeat(np.arange(len(groups), dtype=np.int32), list(map(len, groups)))
        languages = np.zeros(len(texts), np.int32)
        for row in [row for row, text in enumerate(texts) if not isinstance(text, str)]:
            texts[row], tag = texts[row]
            languages[row] = tags.setdefault(tag.lower(), len(tags))
        literals = cls(Strings.of(texts), concepts, languages, tuple(tags))
        return literals.take(np.flatnonzero(literals.texts.lengths))

    @classmethod
    def stored(cls, bundle: Bundle, name: str) -> Literals:
        numbers = bundle[f"{name}.concepts"], bundle[f"{name}.languages"]
        tags = tuple(Strings.stored(bundle, f"{name}.tags"))
        return cls(Strings.stored(bundle, name), *numbers, tags)

    def arrays(self, name: str) -> dict[str, Array]:
        return (
            self.texts.arrays(name)
            | Strings.of(self.tags).arrays(f"{name}.tags")
            | {f"{name}.concepts": self.concepts, f"{name}.languages": self.languages}
        )

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Array) -> Literals:
        return Literals(self.texts.take(rows), self.concepts[rows], self.languages[rows], self.tags)

    def of_concepts(self, mask: Array) -> Literals:
        return self.take(np.flatnonzero(mask[self.concepts]))

    def renumbered(self, numbers: Array) -> Literals:
        """Return the texts under their concepts' new numbers, without those numbered -1."""
        concepts = numbers[self.concepts].astype(np.int32)
        rows = np.argsort(concepts, kind="stable")[np.count_nonzero(concepts < 0) :]
        return Literals(self.texts.take(rows), concepts[rows], self.languages[rows], self.tags)

    def joined(self, other: Literals) -> Literals:
        """Return each concept's texts here, followed by its texts in `other`."""
        tags = tuple(dict.fromkeys([*self.tags, *other.tags]))
        numbers = np.array([tags.index(tag) for tag in other.tags], np.int32)
        both = Literals(
            Strings.concatenate([self.texts, other.texts]),
            np.append(self.concepts, other.concepts),
            np.append(self.languages, numbers[other.languages]),
            tags,
        )
        return both.take(np.argsort(both.concepts, kind="stable"))

    def best(self, count: int, *languages: str) -> Array:
        """Return the row of each of `count` concepts' first text in the best language, or -1."""
        rows = len(self)
        places = np.array(ranks(self.tags, *languages), np.int64)[self.languages]
        keys = np.full(count, last := len(self.tags) * rows, np.int64)
        np.minimum.at(keys, self.concepts, places * rows + np.arange(rows))
        return np.where(keys == last, -1, keys % max(rows, 1))

    def shown(self, missing: Strings, *languages: str) -> Strings:
        """Return each concept's best text, or its string in `missing` if it has no text."""
        rows = self.best(len(missing), *languages)
        places = np.where(rows < 0, len(self) + np.arange(len(missing)), rows)
        return Strings.concatenate([self.texts, missing]).take(places)


@dataclass(frozen=True)
class ConceptScheme:
    """An edition of a vocabulary. Each column has a row for each concept, retired ones too."""

    uris: Strings
    notations: Strings
    preferred: Literals
    alternative: Literals
    #: A concept's definitions and scope notes, as one text for each language.
    definitions: Literals
    broader: Rows
    #: What replaces a retired concept. A replacement may be retired in its turn.
    replacements: Rows
    retired: Array
    #: Whether a concept was retired by `relabel`, and not by the vocabulary's publisher.
    merged: Array

    @classmethod
    def of(cls, concepts: Sequence[Concept]) -> ConceptScheme:
        """Return the columns of concepts with distinct uris. Links to other uris are dropped."""
        numbers = {concept.uri: number for number, concept in enumerate(concepts)}

        def links(targets: Iterable[tuple[str, ...]]) -> Rows:
            rows = (
                sorted({numbers.get(uri, number) for uri in uris} - {number}) if uris else ()
                for number, uris in enumerate(targets)
            )
            return Rows.of(rows, len(concepts))

        return cls(
            Strings.of(concept.uri for concept in concepts),
            Strings.of(concept.notation or "" for concept in concepts),
            Literals.of((concept.label, *concept.translations) for concept in concepts),
            Literals.of(concept.synonyms for concept in concepts),
            Literals.of(concept.definitions for concept in concepts),
            links(concept.broader for concept in concepts),
            links(concept.replaced_by for concept in concepts),
            np.array([c.retired or bool(c.replaced_by) for c in concepts], np.bool_),
            np.zeros(len(concepts), np.bool_),
        )

    @classmethod
    def stored(cls, bundle: Bundle) -> ConceptScheme:
        count = bundle.length("retired")
        return cls(
            Strings.stored(bundle, "uris"),
            Strings.stored(bundle, "notations"),
            Literals.stored(bundle, "preferred"),
            Literals.stored(bundle, "alternative"),
            Literals.stored(bundle, "definitions"),
            Rows.stored(bundle, "broader", count),
            Rows.stored(bundle, "replacements", count),
            bundle["retired"],
            bundle["merged"],
        )

    def arrays(self) -> dict[str, Array]:
        arrays: dict[str, Array] = {}
        for name in (field.name for field in fields(self)):
            column = getattr(self, name)
            arrays |= {name: column} if isinstance(column, np.ndarray) else column.arrays(name)
        return arrays

    def __len__(self) -> int:
        return len(self.uris)

    def renumbered(self, numbers: Array, size: int) -> ConceptScheme:
        """Return `size` rows with concept i in row `numbers[i]`. The other rows are empty."""
        rows = np.full(size, len(self))
        rows[numbers] = np.arange(len(self))

        def strings(column: Strings) -> Strings:
            return Strings.concatenate([column, Strings.blank(1)]).take(rows)

        def links(column: Rows) -> Rows:
            padded = Rows(np.append(column.offsets, len(column.ids)), column.ids, None, len(self))
            return padded.take(rows).renumbered(numbers, size)

        return ConceptScheme(
            strings(self.uris),
            strings(self.notations),
            self.preferred.renumbered(numbers),
            self.alternative.renumbered(numbers),
            self.definitions.renumbered(numbers),
            links(self.broader),
            links(self.replacements),
            np.append(self.retired, False)[rows],
            np.append(self.merged, False)[rows],
        )

    def names(self, *languages: str) -> Strings:
        """Return each concept's preferred name in the best language, or its uri if it has none."""
        return self.preferred.shown(self.uris, *languages)

    @cached_property
    def successors(self) -> Array:
        """For each concept, the one in use that stands for it: itself, unless it is retired.

        A retired concept has -1 unless every chain of its replacements ends at the same concept.
        """
        successors = np.where(self.retired, -1, np.arange(len(self)))
        links, replaces = self.replacements, self.replacements.transposed()
        # Concepts are settled from the ends of the chains, so those in a circle never are.
        waiting = links.lengths * self.retired
        settled = np.flatnonzero((waiting == 0) & (replaces.lengths > 0)).tolist()
        for concept in settled:
            for earlier in replaces.row(concept)[0].tolist():
                waiting[earlier] -= 1
                if waiting[earlier] == 0:
                    ends = set(successors[links.row(earlier)[0]].tolist())
                    successors[earlier] = ends.pop() if len(ends) == 1 else -1
                    settled.append(earlier)
        return successors
