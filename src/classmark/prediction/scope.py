"""Narrows the labels that a prediction may give."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from classmark.arrays.strings import Strings
from classmark.formats.cells import clean_label
from classmark.runtime.arrays import Array
from classmark.runtime.errors import SettingError, did_you_mean
from classmark.runtime.phrases import listed
from classmark.vocabulary.labels import Labels


def _cleaned(spellings: Sequence[str]) -> list[str]:
    given = [spellings] if isinstance(spellings, str) else spellings
    return list(map(clean_label, given))


def label_numbers(labels: Labels, spellings: Sequence[str]) -> Array:
    """The labels that a user names by id, name or synonym. An unknown one is an error."""
    given = _cleaned(spellings)
    numbers = labels.find(Strings.of(given))
    for unknown in np.flatnonzero(numbers < 0)[:1].tolist():
        wanted = given[unknown].casefold()
        namesakes = np.flatnonzero([name.casefold() == wanted for name in labels.names])
        if wanted and len(namesakes) > 1 and labels.in_vocabulary[namesakes].all():
            choices = listed(labels.spellings(namesakes).decoded())
            raise SettingError(f"Several labels have that name: {choices}. Give one's id.")
        hint = did_you_mean(given[unknown], [*labels.names, *labels.pairs])
        raise SettingError(f"The model has no label '{given[unknown]}'.{hint}")
    return numbers


def _with_pairs(labels: Labels, spellings: Sequence[str]) -> Array:
    """As `label_numbers`, with each descriptor's pairs. It need not be a label itself."""
    given = _cleaned(spellings)
    alone = labels.find(Strings.of(given)) >= 0
    named = [
        s for s, is_label in zip(given, alone, strict=True) if is_label or s not in labels.pairs
    ]
    numbers = label_numbers(labels, named)
    spelled = np.array([pair for s in given for pair in labels.pairs.get(s, ())], np.int64)
    return np.concatenate([numbers, spelled, np.flatnonzero(np.isin(labels.descriptors, numbers))])


def allowed_labels(labels: Labels, exclude: Sequence[str], within: Sequence[str]) -> Array | None:
    """A mask over the labels, or None if all are allowed."""
    if not exclude and not within:
        return None
    allowed = np.full(len(labels), not within)
    if within:
        narrower, reached = labels.broader.transposed(), _with_pairs(labels, within)
        while len(reached):
            allowed[reached] = True
            children = np.unique(narrower.take(reached).ids)
            reached = children[~allowed[children]]
    allowed[_with_pairs(labels, exclude)] = False
    return allowed
