"""MEDLINE's tagged format, which PubMed also exports as .nbib."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from classmark.formats.records.citation import Citation, pmid_number
from classmark.formats.records.headings import heading_labels
from classmark.formats.source import Source
from classmark.values.document import Document

_TAG = r"[A-Z][A-Z\d ]{3}-"
_FIELD = re.compile(rf"\n(PMID|PMC |TI  |BTI |AB  |MH  )-(.*(?:\n(?!{_TAG}).*)*)")
_PMID = re.compile(r"\nPMID-(.*)")
#: PubMed's records open with PMID. PMC's open with PMC, and have their PMID on a later line.
_START = re.compile(r"\nPM(?:ID|C )-")
_BLANK_LINE = re.compile(r"\n[ \t]*$")


class Piece(NamedTuple):
    source: Source
    data: bytes
    line: int


def pieces(source: Source) -> Iterator[Piece]:
    return (Piece(source, *block) for block in source.blocks(_cut))


def _cut(data: bytes) -> int:
    at = max(data.rfind(b"\n\nPMID-"), data.rfind(b"\n\nPMC -"))
    return (at if at >= 0 else data.rfind(b"\nPMID-")) + 1


def _records(piece: Piece) -> Iterator[tuple[str, int]]:
    """Each record's text from the line end before it, and its line."""
    text = "\n" + piece.source.decode(piece.data, piece.line)
    starts: list[int] = []
    seen: set[str] = set()
    for tag in _START.finditer(text):
        at = tag.start()
        if not starts or tag[0] in seen or _BLANK_LINE.search(text, max(0, at - 80), at):
            # Other exporters put further tags first, straight after the blank line.
            gap = text.rfind("\n\n", starts[-1] + 1 if starts else 0, at + 1)
            starts.append(gap + 1 if gap >= 0 else at if starts else 0)
            seen = set()
        seen.add(tag[0])
    if not starts and text.strip():
        raise piece.source.error(
            piece.line, "this is not MEDLINE's format: no line starts with 'PMID- '."
        )
    line, counted = piece.line, 0
    for start, stop in zip(starts, [*starts[1:], len(text)], strict=False):
        line, counted = line + text.count("\n", counted, start), start
        yield text[start:stop], line


def pmids(piece: Piece) -> list[int]:
    found = (_PMID.search(record) for record, _ in _records(piece))
    return [pmid_number(pmid[1].strip()) if pmid else 0 for pmid in found]


def citations(piece: Piece) -> list[Citation]:
    found = []
    for record, line in _records(piece):
        fields: dict[str, list[str]] = {}
        for tag, value in _FIELD.findall(record):
            fields.setdefault(tag.strip(), []).append(value)
        pmid, pmc = (fields.get(tag, [""])[0].partition("\n")[0].strip() for tag in ("PMID", "PMC"))
        title = _unfolded(fields.get("TI") or fields.get("BTI", []))
        labels = heading_labels(fields.get("MH", ()), piece.source.options.target)
        document = Document(_unfolded(fields.get("AB", [])), labels, pmid or pmc or None, title)
        found.append(Citation(pmid, (document, line)))
    return found


def _unfolded(values: list[str]) -> str:
    return " ".join(map(str.strip, "\n".join(values).split("\n"))).strip()
