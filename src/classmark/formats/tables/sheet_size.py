"""Measures a zipped workbook's sheets before they are loaded."""

from __future__ import annotations

import io
import math
import re
import zipfile
from collections.abc import Iterator
from typing import IO

from classmark.formats import limits
from classmark.formats.source import Source

_FILLED_CELL = re.compile(
    rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,9})(\d{1,12})["'][^<>]*(?<!/)>"""
)
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)([\s/][^<>]*)?>")
_ODS_REPEATS = re.compile(rb"""-repeated=["'](\d{1,18})""")


def check_size(data: bytes, source: Source) -> None:
    """The library fills the whole rectangle between a sheet's cells, and aborts if it cannot."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_unpacked(source.name, len(data), unpacked)
        if unpacked > limits.WORKBOOK_BYTES:
            raise source.error(
                None,
                f"this workbook unpacks to over {limits.WORKBOOK_BYTES >> 30} GiB, the limit. "
                "Save it as CSV.",
            )
        for member in archive.infolist():
            name = member.filename
            if name != "content.xml" and "sheet" not in name:
                continue
            with archive.open(member) as stream:
                measure = _ods_extent if name == "content.xml" else _xlsx_extent
                height, width = measure(_whole_tags(stream))
            if height * width > limits.CELLS:
                raise source.error(
                    None,
                    f"a sheet spans {height:,} rows and {width:,} columns, past the limit of "
                    f"{limits.CELLS:,} cells. Clear any stray far cell, or save it as CSV.",
                )


def _whole_tags(stream: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while block := stream.read(limits.BLOCK_BYTES):
        data, opening, last = (rest + block).rpartition(b"<")
        rest = opening + last[: limits.MIB]
        yield data
    yield rest


def _xlsx_extent(blocks: Iterator[bytes]) -> tuple[int, int]:
    height = width = 0
    for block in blocks:
        if cells := _FILLED_CELL.findall(block):
            letters, numbers = zip(*cells, strict=True)
            height = max(height, *map(int, set(numbers)))
            width = max(width, *map(_column_number, set(letters)))
    return height, width


def _ods_extent(blocks: Iterator[bytes]) -> tuple[int, int]:
    """Of the largest sheet. Rows and cells have no addresses here, only counts of repeats."""
    sheets, row, column = [(0, 0)], 0, 0
    for block in blocks:
        for tag, attributes in _ODS_TAG.findall(block):
            repeats = int(found[1]) if (found := _ODS_REPEATS.search(attributes)) else 1
            if tag == b"table":
                sheets, row = [max(sheets, key=math.prod), (0, 0)], 0
            elif tag == b"table-row":
                row, column = row + repeats, 0
            else:
                column += repeats
                if b"value" in attributes or b"formula" in attributes:
                    sheets[-1] = row, max(sheets[-1][1], column)
    return max(sheets, key=math.prod)


def _column_number(letters: bytes) -> int:
    return sum((code - ord("A") + 1) * 26**place for place, code in enumerate(reversed(letters)))
