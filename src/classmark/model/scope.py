"""Narrows the labels that a prediction may give."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

import numpy as np

from classmark.base.arrays import Array
from classmark.base.errors import SettingError, did_you_mean
from classmark.values.labels import Labels
from classmark.values.strings import Strings


def label_numbers(labels: Labels, spellings: Sequence[str]) -> Array:
    """The labels that a user names by id, name or synonym. An unknown one is an error."""
    given = [spellings] if isinstance(spellings, str) else list(spellings)
    numbers = labels.find(Strings.of(unicodedata.normalize("NFC", s.strip()) for s in given))
    for unknown in np.flatnonzero(numbers < 0)[:1].tolist():
        hint = did_you_mean(given[unknown], labels.names)
        raise SettingError(f"The model has no label '{given[unknown]}'.{hint}")
    return numbers


def allowed_labels(labels: Labels, exclude: Sequence[str], within: Sequence[str]) -> Array | None:
    """A mask over the labels, or None if all are allowed."""
    if not exclude and not within:
        return None
    allowed = np.full(len(labels), not within)
    if within:
        narrower, reached = labels.broader.transposed(), label_numbers(labels, within)
        while len(reached):
            allowed[reached] = True
            children = np.unique(narrower.take(reached).ids)
            reached = children[~allowed[children]]
    allowed[label_numbers(labels, exclude)] = False
    return allowed
