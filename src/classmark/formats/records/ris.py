"""RIS, as reference managers and bibliographic databases export it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from classmark.formats import limits
from classmark.formats.cells import clean_labels
from classmark.formats.records.batching import Record
from classmark.formats.source import Source
from classmark.values.document import Document

#: Web pages and word processors turn the spaces into no-break ones, and the hyphen into a dash.
_TAG = re.compile(r"\ufeff?([A-Z][A-Z\d])[ \xa0]{1,2}[-–](?:[ \xa0](.*)|$)")
#: EndNote and others fill `ID` with a number that starts from 1 in every library.
_ROW_NUMBER = re.compile(r"\d{0,6}")


def read_ris(source: Source) -> Iterator[Record]:
    fields: dict[str, list[str]] = {}
    current: list[str] = []
    start = size = 0
    for line, text in source.lines():
        if tag := _TAG.match(text):
            if tag[1] in ("TY", "ER") and fields:
                yield _document(fields, source, start), start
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


def _document(fields: dict[str, list[str]], source: Source, line: int) -> Document:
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
