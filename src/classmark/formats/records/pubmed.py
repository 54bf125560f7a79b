"""PubMed's state across files: each PMID's last record, unless a later file deletes it.

A quick first pass lists the PMIDs alone, so that no record is held in memory.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Any, TypeVar

import numpy as np

from classmark.base import progress
from classmark.base.arrays import Array
from classmark.base.pool import thread_count
from classmark.formats import limits, workers
from classmark.formats.ahead import in_order
from classmark.formats.options import ReadOptions, SourceSummary
from classmark.formats.records import medline, pubmed_xml
from classmark.formats.records.batching import Record, batch_of, batched
from classmark.formats.records.citation import Citation, pmid_number
from classmark.formats.source import Source
from classmark.values.document import Batch

Part = tuple[Source, SourceSummary]
Item = TypeVar("Item")
WORTH_PROCESSES = 8 * limits.MIB
_STANDS, _REVISED, _DELETED = 0, 1, 2


@dataclass(frozen=True, slots=True)
class _Syntax:
    pieces: Callable[[Source], Iterator[Any]]
    #: A piece's PMIDs in order: negative for a deletion, and 0 for a record that has none.
    pmids: Callable[[Any], list[int]]
    citations: Callable[[Any], list[Citation]]


_SYNTAX = {
    "pubmed": _Syntax(pubmed_xml.pieces, pubmed_xml.pmids, pubmed_xml.citations),
    "medline": _Syntax(medline.pieces, medline.pmids, medline.citations),
}


@dataclass(frozen=True, slots=True)
class CitationFile:
    source: Source
    format: str
    #: Its entries' PMIDs, and which of them stand. None when every record is wanted.
    pmids: Array | None = None
    stands: Array | None = None


class PubMed:
    """All PubMed files of a corpus, to be read in their order."""

    def __init__(self, parts: Sequence[Part], options: ReadOptions) -> None:
        self._summaries = deque(summary for _, summary in parts)
        files = [CitationFile(source, summary.format) for source, summary in parts]
        if not options.every_record:
            listed: list[Array] = []
            with progress.task("Listing PubMed's revisions", len(files)) as advance:
                for found in _each(_pmids, [replace(f, source=f.source.quiet()) for f in files]):
                    listed += found
                    advance(1)
            fates = np.split(_fates(np.concatenate(listed)), np.cumsum(list(map(len, listed)))[:-1])
            for at, (summary, pmids, fate) in enumerate(
                zip(self._summaries, listed, fates, strict=True)
            ):
                summary.revised = int(np.sum(fate[pmids >= 0] == _REVISED))
                summary.deleted = int(np.sum(fate[pmids >= 0] == _DELETED))
                files[at] = replace(files[at], pmids=pmids, stands=fate == _STANDS)
        self.files = deque(files)

    def read(self, count: int) -> Iterator[Batch]:
        """The batches of the next `count` files."""
        for batches in _each(file_batches, [self.files.popleft() for _ in range(count)]):
            summary = self._summaries.popleft()
            for batch in batches:
                summary.records += len(batch)
                yield batch


def _each(
    work: Callable[[CitationFile], Iterator[Item]], files: list[CitationFile]
) -> Iterator[Iterator[Item]]:
    sizes = [file.source.path.stat().st_size for file in files]
    # Processes pay off only when there is enough to do beside the largest file.
    if thread_count() == 1 or sum(sizes) - max(sizes) < WORTH_PROCESSES or not workers.available():
        yield from map(work, files)
        return
    jobs = (replace(file, source=file.source.quiet()) for file in files)
    for items, file, size in zip(workers.in_processes(work, jobs), files, sizes, strict=True):
        yield items
        file.source.advance(size)


def _pmids(file: CitationFile) -> Iterator[Array]:
    syntax = _SYNTAX[file.format]
    found = chain.from_iterable(in_order(syntax.pmids, syntax.pieces(file.source)))
    yield np.fromiter(found, np.int32)


def file_batches(file: CitationFile) -> Iterator[Batch]:
    syntax = _SYNTAX[file.format]
    deleted: list[str] = []

    def records() -> Iterator[Record]:
        done = 0
        for citations in in_order(syntax.citations, syntax.pieces(file.source)):
            if file.pmids is not None and file.stands is not None:
                span = slice(done, done := done + len(citations))
                found = [pmid_number(entry.pmid, entry.record is None) for entry in citations]
                if found != file.pmids[span].tolist():
                    raise file.source.error(None, "the file changed while it was read. Run again.")
                citations = list(compress(citations, file.stands[span].tolist()))
                deleted.extend(entry.pmid for entry in citations if entry.record is None)
            yield from (entry.record for entry in citations if entry.record)

    yield from batched(records(), file.source.name)
    if deleted:
        yield replace(batch_of([], file.source.name), deleted=tuple(deleted))


def _fates(pmids: Array) -> Array:
    """For each entry: that it is its PMID's last, or what that last entry does to it."""
    order = np.argsort(np.abs(pmids), kind="stable")
    ordered = pmids[order]
    last = np.append(np.diff(np.abs(ordered)) != 0, True)[: len(pmids)] | (ordered == 0)
    earlier = order[~last]
    fates = np.full(len(pmids), _STANDS, np.int8)
    fates[earlier] = np.where(
        np.isin(np.abs(pmids[earlier]), -ordered[last & (ordered < 0)]), _DELETED, _REVISED
    )
    return fates
