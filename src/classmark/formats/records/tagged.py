"""Reads the formats that have a tag on each line: SMART, which OHSUMED uses, and RIS."""

from __future__ import annotations

import re
from collections.abc import Iterator

from classmark.analysis.document import Document
from classmark.formats import limits
from classmark.formats.cells import clean_labels, heading_labels
from classmark.formats.source import Record, Source

_SMART_TAG = re.compile(r"\.([A-Z])(?:\s+(.*))?")


def smart_fields(source: Source) -> Iterator[tuple[dict[str, str], int]]:
    """Yield each SMART record's fields by their letter, and the number of its first line."""
    fields: dict[str, list[str]] = {}
    current: list[str] = []
    start = size = 0
    for line, text in source.lines():
        tag = _SMART_TAG.fullmatch(text.rstrip()) if text.startswith(".") else None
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
    for fields, line in smart_fields(source):
        # A full stop closes the field, but that of "P.H.S." belongs to the name.
        headings = re.sub(r"(?<!\.[A-Z])\.$", "", fields.get("M", "")).split(";")
        labels = heading_labels(headings, source.options.target)
        identifier = fields.get("U") or fields["I"] or None
        yield Document(fields.get("W", ""), labels, identifier, fields.get("T", "")), line


#: Web pages and word processors turn the spaces into no-break ones, and the hyphen into a dash.
_RIS_TAG = re.compile(r"\ufeff?([A-Z][A-Z\d])[ \xa0]{1,2}[-–](?:[ \xa0](.*)|$)")
#: EndNote and others fill `ID` with a number that starts from 1 in every library.
_ROW_NUMBER = re.compile(r"\d{0,6}")


def read_ris(source: Source) -> Iterator[Record]:
    fields: dict[str, list[str]] = {}
    current: list[str] = []
    start = size = 0
    for line, text in source.lines():
        if tag := _RIS_TAG.match(text):
            if tag[1] in ("TY", "ER") and fields:
                yield _ris_document(fields, source, start), start
                fields = {}
            if tag[1] == "ER":
                continue
            if not fields:
                start, size = line, 0
            current, text = fields.setdefault(tag[1], []), tag[2] or ""
        # Lines outside a record are an exporter's notes; inside, they continue the field.
        if fields and text.strip():
            current.append(text.strip())
            size += len(text)
            limits.check_record(source.name, start, line, size)
    if fields:
        raise source.error(start, "this record has no closing 'ER  -'. The file was cut short.")


def _ris_document(fields: dict[str, list[str]], source: Source, line: int) -> Document:
    def first(*tags: str) -> str:
        return " ".join(next((fields[tag] for tag in tags if fields.get(tag)), []))

    options = source.options
    keywords = [] if options.ignore_labels else fields.get("KW", [])
    if options.label_separator:
        keywords = [part for cell in keywords for part in cell.split(options.label_separator)]
    elif options.label_separator is None and len(keywords) == 1 and ";" in keywords[0]:
        raise source.error(
            line,
            f"the keyword {keywords[0][:80]!r} looks like a list. Pass --label-separator ';' to "
            "split such lines, or --label-separator '' if each is one label.",
        )
    if options.id_column is not None:
        identifier = first(options.id_column.upper()) or None
    else:
        identifier = (first("AN") if _ROW_NUMBER.fullmatch(first("ID")) else first("ID")) or None
    return Document(
        first("AB", "N2"), clean_labels(keywords), identifier, first("TI", "T1", "CT", "BT")
    )
