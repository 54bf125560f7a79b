"""The tagged format of the SMART collections and OHSUMED."""

from __future__ import annotations

import re
from collections.abc import Iterator

from classmark.formats import limits
from classmark.formats.records.batching import Record
from classmark.formats.records.headings import heading_labels
from classmark.formats.source import Source
from classmark.values.document import Document

_TAG = re.compile(r"\.([A-Z])(?:\s+(.*))?")


def tagged(source: Source) -> Iterator[tuple[dict[str, str], int]]:
    """Each record's fields by their letter, and its line."""
    fields: dict[str, list[str]] = {}
    current: list[str] = []
    start = size = 0
    for line, text in source.lines():
        tag = _TAG.fullmatch(text.rstrip()) if text.startswith(".") else None
        if tag and tag[1] == "I":
            if fields:
                yield _joined(fields), start
            fields, start, size = {}, line, 0
        elif not fields and text.strip():
            raise source.error(line, "a SMART record must open with a line such as '.I 1'.")
        # A value may share its tag's line, but a tag that repeats in that way is running text.
        if tag and not (tag[2] and tag[1] in fields):
            current, text = fields.setdefault(tag[1], []), tag[2] or ""
        if text := text.strip():
            current.append(text)
            size += len(text) + 1
            limits.check_record(source.name, start, line, size)
    if fields:
        yield _joined(fields), start


def _joined(fields: dict[str, list[str]]) -> dict[str, str]:
    return {tag: " ".join(lines) for tag, lines in fields.items()}


def read_smart(source: Source) -> Iterator[Record]:
    for fields, line in tagged(source):
        # A full stop closes the field, but that of "P.H.S." belongs to the name.
        headings = re.sub(r"(?<!\.[A-Z])\.$", "", fields.get("M", "")).split(";")
        labels = heading_labels(headings, source.options.target)
        identifier = fields.get("U") or fields["I"] or None
        yield Document(fields.get("W", ""), labels, identifier, fields.get("T", "")), line
