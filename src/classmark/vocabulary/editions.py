"""What a new edition of a vocabulary, or a user's merge, does to a model's labels.

A concept is known by its uri and keeps its label number for good. One that an edition drops stays
as a retired concept, so that no document loses a label. Documents move only along a stated
replacement, and never to a concept that has merely taken a name.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from classmark.arrays.lexicon import Lexicon
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.runtime.arrays import Array
from classmark.runtime.errors import InputError
from classmark.vocabulary.concept import ConceptScheme, Literals
from classmark.vocabulary.labels import Labels, compile_vocabulary, split_pair

Column = TypeVar("Column", Strings, Rows)


class Relabelling(NamedTuple):
    labels: Labels
    #: For each earlier label number, the label that now has its documents.
    targets: Array


@dataclass(frozen=True, slots=True)
class NamedLabel:
    name: str
    uri: str | None

    @classmethod
    def of(cls, labels: Labels, number: int) -> NamedLabel:
        return cls(labels.names[number], labels.uris[number] or None)

    def __str__(self) -> str:
        return self.name if self.uri in (None, self.name) else f"{self.name} <{self.uri}>"


@dataclass(frozen=True, slots=True)
class LabelChange:
    """What became of one label. `kind` is one of `KINDS`."""

    kind: str
    label: NamedLabel
    #: How many stored documents had it.
    documents: int
    #: What it became or, if it is retired, the concepts that could take its documents.
    to: tuple[NamedLabel, ...] = ()


#: An unsettled label is a retired one that documents still have.
KINDS = ("added", "restored", "renamed", "replaced", "retired", "unsettled")


def with_edition(labels: Labels, edition: ConceptScheme, language: str) -> Relabelling:
    """Return the labels under a new edition, whose concepts are shown in `language`."""
    numbers = Lexicon.of(labels.uris).find(edition.uris)
    added = np.flatnonzero(numbers < 0)
    numbers[added] = len(labels) + np.arange(len(added))
    size = len(labels) + len(added)
    old, new = _padded(labels.scheme, size), edition.renumbered(numbers, size)
    dropped = (old.uris.lengths > 0) & (new.uris.lengths == 0)
    unnamed = new.retired & (np.bincount(new.preferred.concepts, minlength=size) == 0)
    retired = new.retired | dropped
    scheme = replace(
        new,
        uris=_either(dropped, old.uris, new.uris),
        notations=_either(dropped, old.notations, new.notations),
        preferred=new.preferred.joined(old.preferred.of_concepts(dropped | unnamed)),
        replacements=_either(
            retired & (new.replacements.lengths == 0), old.replacements, new.replacements
        ),
        retired=retired,
    )
    # In a vocabulary without ids, a name is all that a concept has to be followed by.
    nameless = dropped & ~old.retired & _equal(old.uris, old.names(labels.language))
    if nameless.any():
        namesakes = Labels(compile_vocabulary(new, language)).find(old.uris.blanked(~nameless))
        links = _either(namesakes >= 0, Rows.one_each(namesakes, size), scheme.replacements)
        scheme = replace(scheme, replacements=links)
    scheme = _with_earlier_merges(scheme, old)
    return _settled(labels, scheme, language, labels.others.strings())


def _with_earlier_merges(scheme: ConceptScheme, old: ConceptScheme) -> ConceptScheme:
    """Keep the user's merges, unless the edition replaces the concept or they lead nowhere."""
    merged = old.merged & ~(scheme.retired & (scheme.successors >= 0))
    if not merged.any():
        return scheme
    merged &= _merging(scheme, merged, old.replacements).successors >= 0
    return _merging(scheme, merged, old.replacements)


def _merging(scheme: ConceptScheme, mask: Array, links: Rows) -> ConceptScheme:
    return replace(
        scheme,
        replacements=_either(mask, links, scheme.replacements),
        retired=scheme.retired | mask,
        merged=scheme.merged | mask,
    )


def with_merge(labels: Labels, sources: Array, name: str) -> Relabelling:
    """Return the labels with those numbered `sources` made one, which is called `name`.

    If a concept has that name or uri, it takes the documents. Otherwise the first concept among
    the sources does, and keeps its uri under the new name.
    """
    size, spelling = len(labels), Strings.of([name])
    scheme, concepts = _padded(labels.scheme, size), sources[labels.in_vocabulary[sources]]
    target = int(labels.find(spelling, follow=False)[0])
    if is_concept := target >= 0 and labels.in_vocabulary[target]:
        if scheme.merged[target]:
            scheme = _restored(scheme, target)
        elif (target := int(scheme.successors[target])) < 0:
            raise InputError(f"'{name}' is retired, so it takes no documents. Choose another.")
        elif (
            set(sources.tolist()) == {target}
            and name.rpartition("<")[2].rstrip(">") != labels.uris[target]
        ):
            scheme = _renamed(scheme, target, name, labels.language)
    elif len(concepts):
        current = concepts[~scheme.retired[concepts]]
        if not len(current) or "://" in name:
            raise InputError(f"The vocabulary has no concept '{name}'. Give one of its concepts.")
        target = int(current[0])
        scheme = _renamed(scheme, target, name, labels.language)
    if len(merged := concepts[concepts != target]):
        links = Rows.one_each(np.full(size, target), size)
        scheme = _merging(scheme, np.isin(np.arange(size), merged), links)
    others = labels.others.strings().decoded()
    for source in sources[~labels.in_vocabulary[sources]].tolist():
        others[source] = labels.uris[target] if is_concept else name
    return _settled(labels, scheme, labels.language, Strings.of(others))


def _restored(scheme: ConceptScheme, concept: int) -> ConceptScheme:
    others = np.arange(len(scheme)) != concept
    links = scheme.replacements.where(scheme.replacements.per_entry(others))
    retired, merged = scheme.retired & others, scheme.merged & others
    return replace(scheme, replacements=links, retired=retired, merged=merged)


def _renamed(scheme: ConceptScheme, concept: int, name: str, language: str) -> ConceptScheme:
    """The new name goes before the old one, in its language, and the old one stays a synonym."""
    names = scheme.preferred
    shown = names.best(len(scheme), language)[concept]
    tag = names.tags[names.languages[shown]] if shown >= 0 else ""
    first = Literals.of([[(name, tag)]]).renumbered(np.array([concept]))
    return replace(scheme, preferred=first.joined(names))


def _settled(old: Labels, scheme: ConceptScheme, language: str, others: Strings) -> Relabelling:
    """Finish a change. `others` has the name that each label outside the vocabulary is to have."""
    vocabulary = compile_vocabulary(scheme, language) if scheme.uris.size else None
    concepts = Labels(vocabulary)
    targets = np.arange(len(old)) if vocabulary is None else vocabulary["successors"][: len(old)]
    as_concept = concepts.find(others)
    targets = np.where(as_concept < 0, targets, as_concept)
    names = others.blanked(as_concept >= 0).decoded()

    for descriptor, pairs in zip(old.find(Strings.of(old.pairs)), old.pairs.values(), strict=True):
        # A pair such as `Asthma/therapy` goes where its descriptor goes.
        if descriptor >= 0:
            heading = names[descriptor] or concepts.spellings(targets[[descriptor]])[0]
            for pair in (pair for pair in pairs if names[pair] == old.names[pair]):
                star, _, qualifier = split_pair(names[pair])
                names[pair] = star + heading + qualifier

    # Of labels that now share a name, the one that had it before keeps its number.
    before, owners = old.others.strings().decoded(), dict[str, int]()
    named = [number for number, name in enumerate(names) if name]
    for number in sorted(named, key=lambda number: names[number] != before[number]):
        targets[number] = owners.setdefault(names[number], number)
        if targets[number] != number:
            names[number] = ""
    return Relabelling(Labels(vocabulary, Lexicon.of(Strings.of(names))), targets)


def label_changes(old: Labels, relabelling: Relabelling, counts: Array) -> Iterator[LabelChange]:
    """Yield what changed, kind by kind. `counts` has each earlier label's number of documents."""
    new, targets = relabelling
    numbers = np.arange(len(old))
    moved, retired = targets != numbers, new.retired[: len(old)]
    same_name = _equal(old.names, new.names.slice(slice(0, len(old))))
    for number in (np.flatnonzero(~new.retired[len(old) :]) + len(old)).tolist():
        yield LabelChange("added", NamedLabel.of(new, number), 0)
    masks = {
        "restored": old.retired & ~retired & ~moved,
        "renamed": ~same_name & ~retired & ~moved,
        "replaced": moved & (~old.retired | (counts > 0)),
        "retired": retired & ~moved & ~old.retired & (counts == 0),
        "unsettled": retired & ~moved & (counts > 0),
    }
    for kind, mask in masks.items():
        for number in np.flatnonzero(mask).tolist():
            outcomes = [targets[number]] if kind in ("renamed", "replaced") else []
            if kind in ("retired", "unsettled") and new.in_vocabulary[number]:
                outcomes = _candidates(new, number)
            to = tuple(NamedLabel.of(new, outcome) for outcome in outcomes)
            yield LabelChange(kind, NamedLabel.of(old, number), int(counts[number]), to)


def _candidates(labels: Labels, concept: int) -> list[int]:
    """Return a retired concept's replacements or else the concept that now has its name."""
    links = labels.scheme.replacements.row(concept)[0]
    spellings = labels.uris.take(links) if len(links) else Strings.of([labels.names[concept]])
    return [n for n in dict.fromkeys(labels.find(spellings).tolist()) if n not in (-1, concept)]


def _padded(scheme: ConceptScheme, size: int) -> ConceptScheme:
    return scheme.renumbered(np.arange(len(scheme)), size)


def _either(mask: Array, chosen: Column, otherwise: Column) -> Column:
    """Return the rows of `chosen` where the mask is set, and those of `otherwise` elsewhere."""
    both = type(chosen).concatenate([otherwise, chosen])
    return both.take(np.arange(len(mask)) + len(mask) * mask)


def _equal(one: Strings, other: Strings) -> Array:
    return np.fromiter(map(str.__eq__, one.decoded(), other.decoded()), np.bool_, len(one))
