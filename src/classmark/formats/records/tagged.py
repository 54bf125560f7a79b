"""Reads the formats that tag their lines: SMART, RIS, Web of Science and fastText."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from classmark.analysis.document import Document
from classmark.formats import limits
from classmark.formats.cells import clean_labels, heading_labels
from classmark.formats.records.fields import Fields, UsualFields, documents_of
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
RIS_TAG = re.compile(r"\ufeff? *([A-Z][A-Z\d])(?:[ \xa0\t]+[-–](?=\s|$)|[ \xa0]{2}[-–])(.*)")
_RIS = UsualFields(("id", "AN"), ("TI", "T1", "CT", "BT"), ("AB", "N2"), ("KW",))
#: EndNote and others fill `ID` with a number that starts from 1 in every library.
_ROW_NUMBER = re.compile(r"\d{1,6}")


def ris_records(source: Source) -> Iterator[tuple[Fields, int, int]]:
    """Yield each RIS record's fields, its first line, and the last line of its last field."""
    fields: Fields = {}
    current: list[str] = []
    start = last = size = 0
    for line, text in source.lines():
        if tag := RIS_TAG.match(text):
            # Not every exporter puts TY first.
            if fields and (tag[1] == "ER" or (tag[1] == "TY" and "TY" in fields)):
                yield fields, start, last
                fields = {}
            if tag[1] == "ER":
                continue
            if not fields:
                start, size = line, 0
            current, text, last = fields.setdefault(tag[1], []), tag[2], line
        # Lines outside a record are an exporter's notes; inside, they continue the field.
        if fields and text.strip():
            current.append(text.strip())
            size, last = size + len(text), line
            limits.check_record(source.name, start, line, size)
    if fields:
        raise source.error(start, "this record has no closing 'ER  -'. The file was cut short.")
    if not start and source.head().strip():
        raise source.error(None, "this is not RIS: no line is a field such as 'TY  - JOUR'.")


def ris_documents(records: Iterable[tuple[Fields, int, int]], source: Source) -> Iterator[Record]:
    def with_id(fields: Fields) -> Fields:
        ids = [value for value in fields.get("ID", ()) if not _ROW_NUMBER.fullmatch(value)]
        return fields | {"id": ids} if ids else fields

    return documents_of(((with_id(fields), line) for fields, line, _ in records), _RIS, source)


def read_ris(source: Source) -> Iterator[Record]:
    return ris_documents(ris_records(source), source)


_WOS_TAG = re.compile(r"\ufeff?([A-Z][A-Z\d])(?:[ \xa0](.*)|$)")
_WOS = UsualFields(("UT",), ("TI",), ("AB",), ("DE",), ";")


def read_wos(source: Source) -> Iterator[Record]:
    """Return the documents of Web of Science's plain text, also known as .ciw or ISI."""
    return documents_of(_wos_records(source), _WOS, source)


def _wos_records(source: Source) -> Iterator[tuple[Fields, int]]:
    fields: Fields = {}
    current: list[str] = []
    start = size = 0
    for line, text in source.lines():
        if tag := _WOS_TAG.match(text.rstrip()):
            if fields and (tag[1] == "ER" or (tag[1] == "PT" and "PT" in fields)):
                yield {name: [" ".join(lines)] for name, lines in fields.items() if lines}, start
                fields = {}
            if tag[1] in ("FN", "VR", "ER", "EF"):
                continue
            if not fields:
                start, size = line, 0
            current, text = fields.setdefault(tag[1], []), tag[2] or ""
        if fields and text.strip():
            current.append(text.strip())
            size += len(text)
            limits.check_record(source.name, start, line, size)
    if fields:
        raise source.error(start, "this record has no closing 'ER'. The file was cut short.")
    if not start and not source.head().startswith("FN "):
        raise source.error(None, "this is not Web of Science's format: no line is such as 'PT J'.")


#: Scripts that write these lines often put a comma after each label.
FASTTEXT_LABEL = re.compile(r"(?<![^\s,;])__label__(\S+?)[,;]?(?:\s+(?:,\s+)?|$|(?<=[,;])(?=__))")


def read_fasttext(source: Source) -> Iterator[Record]:
    for line, text in source.lines():
        if text.strip():
            parts = FASTTEXT_LABEL.split(text)
            yield Document("".join(parts[::2]).strip(), clean_labels(parts[1::2])), line
