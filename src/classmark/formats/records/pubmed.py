"""PubMed's state across files: each PMID's last record, unless a later file deletes it.

A quick first pass lists the PMIDs alone, so that no record is held in memory.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classmark.base import progress
from classmark.base.pool import parallel
from classmark.formats.ahead import in_order
from classmark.formats.options import ReadOptions, SourceSummary
from classmark.formats.records import medline, pubmed_xml
from classmark.formats.records.batching import batch_of
from classmark.formats.records.citation import Citation, pmid_number
from classmark.formats.source import Source
from classmark.values.arrays import Array
from classmark.values.document import Batch

Part = tuple[Source, SourceSummary]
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


class PubMed:
    def __init__(self, parts: Sequence[Part], options: ReadOptions) -> None:
        self._parts = parts
        self._next = 0
        self._applied = not options.every_record
        if self._applied:
            with progress.task("Listing PubMed's revisions", len(parts)) as advance:
                self._pmids = parallel(lambda part: _listed(part, advance), parts)
            ends = np.cumsum([len(pmids) for pmids in self._pmids])
            self._fates = np.split(_fates(np.concatenate(self._pmids)), ends[:-1])

    def read(self, count: int) -> Iterator[Batch]:
        """The batches of the next `count` files."""
        files = range(self._next, self._next + count)
        self._next += count
        done = dict.fromkeys(files, 0)
        for file, citations in in_order(self._parse, self._pieces(files)):
            source, summary = self._parts[file]
            deleted: tuple[str, ...] = ()
            if self._applied:
                span = slice(done[file], done[file] + len(citations))
                done[file] = span.stop
                if [pmid_number(c.pmid, c.record is None) for c in citations] != self._pmids[file][
                    span
                ].tolist():
                    raise source.error(None, "the file changed while it was being read. Run again.")
                fates = self._fates[file][span]
                is_record = self._pmids[file][span] >= 0
                summary.revised += int((is_record & (fates == _REVISED)).sum())
                summary.deleted += int((is_record & (fates == _DELETED)).sum())
                citations = [citations[at] for at in np.flatnonzero(fates == _STANDS).tolist()]
                deleted = tuple(citation.pmid for citation in citations if citation.record is None)
            records = [citation.record for citation in citations if citation.record]
            summary.records += len(records)
            if records or deleted:
                yield replace(batch_of(records, source.name), deleted=deleted)

    def _pieces(self, files: range) -> Iterator[tuple[int, Any]]:
        for file in files:
            source, summary = self._parts[file]
            yield from ((file, piece) for piece in _SYNTAX[summary.format].pieces(source))

    def _parse(self, job: tuple[int, Any]) -> tuple[int, list[Citation]]:
        file, piece = job
        return file, _SYNTAX[self._parts[file][1].format].citations(piece)


def _listed(part: Part, advance: progress.Advance) -> Array:
    syntax = _SYNTAX[part[1].format]
    pmids = [pmid for piece in syntax.pieces(part[0].quiet()) for pmid in syntax.pmids(piece)]
    advance(1)
    return np.array(pmids, np.int32)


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
