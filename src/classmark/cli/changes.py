"""Tells the user what `add` or `remove` did."""

from __future__ import annotations

from typing import TYPE_CHECKING

from classmark.runtime import progress
from classmark.runtime.phrases import counted, listed

if TYPE_CHECKING:
    from classmark.index.index import Index
    from classmark.model.model import Model
    from classmark.model.update import Change

#: Once this share of the documents has changed, a refit is suggested.
_STALE = 0.25


def report(model: Model, change: Change, before: Index) -> None:

    index = model.index
    progress.note(
        f"Added {change.added:,}, replaced {change.replaced:,}, removed {change.removed:,}. "
        f"The model has {counted(len(index), 'document')}."
    )
    if change.unlabelled:
        progress.note(f"Left out for having no label: {counted(change.unlabelled, 'record')}.")
    if change.kept:
        progress.note(
            f"Kept, though the record with its id has no label: {counted(change.kept, 'document')}."
            " 'classmark remove' deletes documents."
        )
    # Named, since a misspelt label would otherwise become a new one unnoticed.
    numbers = range(len(before.labels), len(index.labels))
    # A new pair of a known descriptor and a qualifier is no misspelling.
    if new := tuple(index.labels.names[n] for n in numbers if index.labels.descriptors[n] < 0):
        outside = ", not in the vocabulary" * bool(index.labels.concepts)
        progress.note(
            f"{counted(len(new), 'new label')}{outside}: {listed(tuple(map(repr, new)))}."
        )
    if not change.total or index.settings.search_only:
        return
    share = model.history.share(len(index))
    if index.settings.method in ("linear", "gis"):
        progress.note(
            f"{index.settings.method} keeps its trained weights until you run 'classmark refit'."
        )
    elif share >= _STALE and (index.settings.method == "auto" or index.multilabel):
        progress.note(
            f"Changes since the last fit come to {share:.0%} of its documents. "
            "'classmark refit' relearns the trained parts."
        )
