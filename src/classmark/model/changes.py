"""Turns `add` and `remove` into a new index."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from classmark.base.arrays import Array
from classmark.base.errors import InputError
from classmark.base.phrases import listed
from classmark.formats.corpus import Corpus, as_batches
from classmark.index.intake import Intake
from classmark.index.snapshot import Index
from classmark.index.updates import updated
from classmark.model.summary import refuse_unusable
from classmark.values.document import Batch
from classmark.values.strings import Strings


@dataclass(frozen=True)
class Change:
    """What an update did, in documents."""

    added: int = 0
    replaced: int = 0
    removed: int = 0
    #: Records that had no label, and so were not stored.
    unlabelled: int = 0
    #: Stored documents that stay as they were, though such a record had their id.
    kept: int = 0

    @property
    def total(self) -> int:
        return self.added + self.replaced + self.removed


def with_documents(index: Index, documents: Any) -> tuple[Index, Change]:
    """A record with no labels changes nothing, unless it is PubMed's revision of a stored one."""
    intake = Intake(index.settings, index.terms, index.labels, index.sink)
    bare: list[Strings] = []
    revised: list[Strings] = []

    def noting_unlabelled(batch: Batch) -> Batch:
        if not index.settings.search_only:
            rows = np.flatnonzero((batch.label_counts == 0) & (batch.ids.lengths > 0))
            is_revision = batch.source in _pubmed_sources(documents)
            (revised if is_revision else bare).append(batch.ids.take(rows))
        return batch

    options = {"tables": True} if _needs_tables(index, documents) else {}
    segments = intake.read(map(noting_unlabelled, as_batches(documents, **options)))
    count, tally = sum(map(len, segments)), intake.tally
    # Elsewhere a file with no label at all is a mistake.
    if not (tally.withdrawn or (tally.records and _pubmed_sources(documents))):
        refuse_unusable(documents, tally, count)
    replaced = _known(index, [segment.ids for segment in segments])
    gone = np.union1d(replaced, _known(index, [Strings.of(tally.withdrawn), *revised]))
    _keep_one(len(index) - len(gone) + count)
    kept = len(np.setdiff1d(_known(index, [Strings.blank(0), *bare]), gone))
    change = Change(
        count - len(replaced), len(replaced), len(gone) - len(replaced), tally.unlabelled, kept
    )
    if not change.total:
        return index, change
    return updated(index, gone, segments, intake.terms, intake.labels), change


def without_documents(
    index: Index, ids: str | Iterable[str], missing_ok: bool = False
) -> tuple[Index, Change]:
    given = [str(own) for own in ([ids] if isinstance(ids, str | int | np.integer) else ids)]
    numbers = index.find(Strings.of(given))
    if len(unknown := np.flatnonzero(numbers < 0)) and not missing_ok:
        named = listed([repr(given[place]) for place in unknown.tolist()])
        raise InputError(
            f"The model has no document with the id {named}, so nothing was removed. 'classmark "
            "documents' lists the ids; --missing-ok (missing_ok=True) passes over unknown ones."
        )
    gone = np.unique(numbers[numbers >= 0])
    if not len(gone):
        return index, Change()
    _keep_one(len(index) - len(gone))
    return updated(index, gone, [], index.terms, index.labels), Change(removed=len(gone))


def _needs_tables(index: Index, documents: Any) -> bool:
    """Cells that are all words read as text, unless the reader is told otherwise."""
    return index.settings.kind == "table" and not isinstance(documents, Corpus)


def _pubmed_sources(documents: Any) -> set[str]:
    sources = documents.summary() if isinstance(documents, Corpus) else []
    return {source.source for source in sources if source.format in ("pubmed", "medline")}


def _known(index: Index, ids: list[Strings]) -> Array:
    numbers = index.find(Strings.concatenate(ids))
    return np.unique(numbers[numbers >= 0])


def _keep_one(remaining: int) -> None:
    if not remaining:
        raise InputError("That would leave the model with no documents. Delete its folder instead.")
