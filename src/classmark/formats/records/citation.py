"""An entry of a PubMed file, in either of its formats."""

from __future__ import annotations

from typing import NamedTuple

from classmark.formats.records.batching import Record


class Citation(NamedTuple):
    """A record, or with none, the deletion of one."""

    pmid: str
    record: Record | None


def pmid_number(pmid: str, deletion: bool = False) -> int:
    """Negative for a deletion, and 0 for what is no PMID."""
    number = int(pmid) if pmid.isdecimal() and len(pmid) < 10 else 0
    return -number if deletion else number
