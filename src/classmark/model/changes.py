"""Turns `add` and `remove` into a new index."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from classmark.base.errors import InputError
from classmark.formats.corpus import as_batches
from classmark.index.intake import Intake
from classmark.index.snapshot import Index
from classmark.index.updates import updated
from classmark.model.training import refuse_unusable
from classmark.values.strings import Strings


@dataclass(frozen=True)
class Change:
    """What an update did, in documents."""

    added: int = 0
    replaced: int = 0
    removed: int = 0
    #: Records that had no label, and so were not stored.
    unlabelled: int = 0


def with_documents(index: Index, documents: Any) -> tuple[Index, Change]:
    intake = Intake(index.settings, index.terms, index.labels, index.sink)
    segments = intake.read(as_batches(documents))
    count, tally = sum(map(len, segments)), intake.tally
    if not tally.withdrawn:
        refuse_unusable(documents, tally, count)
    replaced = index.find(Strings.concatenate([segment.ids for segment in segments]))
    withdrawn = index.find(Strings.of(tally.withdrawn))
    replaced, withdrawn = replaced[replaced >= 0], np.unique(withdrawn[withdrawn >= 0])
    gone = np.union1d(replaced, withdrawn)
    _keep_one(len(index) - len(gone) + count)
    change = Change(
        count - len(replaced), len(replaced), len(gone) - len(replaced), tally.unlabelled
    )
    return updated(index, gone, segments, intake.terms, intake.labels), change


def without_documents(index: Index, ids: str | Iterable[str]) -> tuple[Index, Change]:
    given = [ids] if isinstance(ids, str) else [str(identifier) for identifier in ids]
    numbers = index.find(Strings.of(given))
    if unknown := [given[place] for place in np.flatnonzero(numbers < 0)[:5]]:
        listed = ", ".join(map(repr, unknown))
        raise InputError(f"The model has no document with the id {listed}. Nothing was removed.")
    gone = np.unique(numbers)
    _keep_one(len(index) - len(gone))
    return updated(index, gone, [], index.terms, index.labels), Change(removed=len(gone))


def _keep_one(remaining: int) -> None:
    if not remaining:
        raise InputError("That would leave the model with no documents. Delete its folder instead.")
