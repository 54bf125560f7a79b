"""Reads CSV, TSV and Annif's TSV. Arrow reads well-formed blocks, and `csv` the rest."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from classmark.formats import limits
from classmark.formats.cells import are_uris
from classmark.formats.source import Source
from classmark.formats.tables import arrow
from classmark.formats.tables.arrow import Block
from classmark.formats.tables.names import NO_DELIMITER, find_dialect
from classmark.runtime import progress
from classmark.runtime.arrays import Array
from classmark.runtime.errors import place

_QUOTE, _NEWLINE = ord('"'), ord("\n")
_HEAD_BYTES = 1 << 18
#: Annif quotes nothing, but a spreadsheet that saves its file does.
_QUOTED_ANNIF = re.compile(r'"\t"?(<|https?:|urn:)')


def read_csv(source: Source, usual: str = ",") -> Iterator[Block]:
    # The module has only this process-wide setting, and its default refuses a long text.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.RECORD_BYTES))
    head = next(source.quiet().blocks(size=_HEAD_BYTES), (b"", 1))[0]
    text = source.decode(head, 1)
    delimiter, names, header_line, skipped = find_dialect(text, source.options, usual)
    if not names:
        return
    limits.check_cells(source.name, header_line, 0, len(names))
    table = _Table(source, names, delimiter, f"{delimiter} " in text.split("\n")[header_line - 1])
    for block in _blocks(source, table, header_line):
        yield replace(_without_headers(block, source), skipped=skipped, delimiter=delimiter)


def _blocks(source: Source, table: _Table, header_line: int) -> Iterator[Block]:
    """Yield the rows below a line. A table that has none still gives one block."""
    rest, line = b"", header_line + 1
    for data, first in chain(source.blocks(), [(b"", 0)]):
        if 0 < first <= header_line:
            data = b"".join(data.split(b"\n", header_line - first + 1)[header_line - first + 1 :])
        last, data = not first, rest + data
        if data:
            block, rest, line = table.parse(data, line, last)
            if len(rest) > limits.RECORD_BYTES:
                raise limits.too_long(source.name, line)
            yield block
        elif last and line == header_line + 1:
            yield _from_rows(table.names, [], [])


def _without_headers(block: Block, source: Source) -> Block:
    """Return a block without the repeats of the header that joined files have."""
    repeated = np.full(len(block.lines), len(block.names) > 1)
    for name, column in zip(block.names, block.columns, strict=True):
        if not repeated.any():
            return block
        named = pc.is_in(column, arrow.text_array([name, f"\ufeff{name}", f" {name}"]))
        repeated &= arrow.to_numpy(named, np.uint8).view(bool)
    if repeated.any():
        line = int(block.lines[repeated][0])
        progress.note(f"{place(source.name, line)}: left out a repeat of the header.")
    return block.rows(~repeated)


def read_tsv(source: Source) -> Iterator[Block]:
    return read_csv(source, "\t")


def read_annif(source: Source) -> Iterator[Block]:
    """Yield the blocks of a file of text, a tab and URIs, with no header."""
    names = ["text", "subject_uris"]
    if _QUOTED_ANNIF.search(source.head()):
        yield from _blocks(source, _Table(source, names, "\t", False), 0)
        return
    for data, line in source.blocks():
        if b"`" in data:  # The fences of a table copied from Markdown.
            data = re.sub(rb"(?m)^```\w*$", b" ", data)
        ends = _line_ends(np.frombuffer(data, np.uint8))
        block = _with_arrow(data, names, "\t", False, line + np.arange(len(ends)))
        if block is None:
            rows = list(map(_annif_row, source.decode(data, line).split("\n")))
            block = _from_rows(names, rows, list(range(line, line + len(rows))))
        yield block


def _annif_row(line: str) -> list[str]:
    """Return a line's text and URIs. Further tabs belong to the text, unless among the URIs."""
    cells = line.rstrip().split("\t")
    first = max(1, len(cells) - 1)
    while first > 1 and are_uris(cells[first - 1]):
        first -= 1
    return ["\t".join(cells[:first]), " ".join(cells[first:])]


class _Table:
    def __init__(self, source: Source, names: list[str], delimiter: str, padded: bool) -> None:
        self._source = source
        self.names = names
        self._delimiter = delimiter
        #: Whether a space follows each separator, as the header shows.
        self._padded = padded
        # Many writers of TSV never quote, so that a quote may be ordinary text.
        self._lax = delimiter in ("\t", NO_DELIMITER)

    def parse(self, data: bytes, line: int, last: bool) -> tuple[Block, bytes, int]:
        """Return the whole records in `data`, the bytes left over, and the line of those."""
        return (
            None if last or self._padded else self._parse_with_arrow(data, line)
        ) or self._parse_with_csv(data, line, last)

    def _parse_with_arrow(self, data: bytes, line: int) -> tuple[Block, bytes, int] | None:
        codes = np.frombuffer(data, np.uint8)
        ends = _line_ends(codes)
        quotes = np.flatnonzero(codes == _QUOTE)
        # Arrow forgives a stray quote by merging records, so it sees only strict quoting.
        edges = [ord(self._delimiter), _NEWLINE, _QUOTE]
        opening, closing = quotes[::2], quotes[1::2]
        beside = np.concatenate([opening[opening > 0] - 1, closing[closing < len(codes) - 1] + 1])
        if not np.isin(codes[beside], edges).all():
            return None
        closed = np.flatnonzero(np.searchsorted(quotes, ends) % 2 == 0)
        if not len(closed):
            return None if self._lax else (_from_rows(self.names, [], []), data, line)
        stop, used = int(ends[closed[-1]]) + 1, int(closed[-1]) + 1
        tabs = len(closed) * (len(self.names) - 1)
        if self._lax and used > len(closed) and data.count(b"\t", 0, stop) > tabs:
            return None  # The quotes may span whole rows, which takes a closer look.
        starts = line + np.concatenate([[0], closed[:-1] + 1])
        block = _with_arrow(data[:stop], self.names, self._delimiter, len(quotes) > 0, starts)
        return None if block is None else (block, data[stop:], line + used)

    def _parse_with_csv(self, data: bytes, line: int, last: bool) -> tuple[Block, bytes, int]:
        lines = [
            text + "\n" for text in self._source.decode(data, line).removesuffix("\n").split("\n")
        ]
        rows, starts, at, width = [], [], 0, len(self.names)
        limits.check_cells(self._source.name, line, len(lines), width)
        while at < len(lines):
            if lines[at] == "```\n" and width > 1:  # The end of a table copied from Markdown.
                at += 1
                continue
            row, used = self._record(lines, at, line, last)
            if not used:
                break
            if "".join(row[width:]).strip():
                raise self._source.error(
                    line + at,
                    f"this row has {len(row)} cells and the header has {width}. "
                    f"Put quotes around any cell that holds {self._delimiter!r}.",
                )
            rows.append(row[:width] + [""] * (width - len(row)))
            starts.append(line + at)
            at += used
        return _from_rows(self.names, rows, starts), "".join(lines[at:]).encode(), line + at

    def _record(self, lines: list[str], at: int, line: int, last: bool) -> tuple[list[str], int]:
        """Return the record that starts at a line, and its count of lines: 0 if it runs on."""
        plain = lines[at][:-1].split(self._delimiter)
        if '"' not in lines[at]:
            return [cell.lstrip(" ") for cell in plain] if self._padded else plain, 1
        following = (lines[index] for index in range(at, len(lines)))
        padded = self._padded or (
            not self._lax and f'{self._delimiter} "' in lines[at] and len(plain) > len(self.names)
        )
        reader = csv.reader(
            following, delimiter=self._delimiter, strict=True, skipinitialspace=padded
        )
        try:
            row = next(reader)
        except csv.Error as error:
            unclosed = "end of data" in str(error)
            if unclosed and not last and not self._are_rows(lines[at : at + reader.line_num]):
                return [], 0
            if self._lax or (
                not unclosed and reader.line_num == 1 and len(plain) == len(self.names)
            ):
                return plain, 1
            raise self._source.error(
                line + at,
                "a quote opens in this row and is not closed at the end of its cell. "
                'Close it, and write a quote inside a quoted cell twice ("").',
            ) from None
        if self._are_rows(lines[at : at + reader.line_num]):
            return plain, 1
        return row, reader.line_num

    def _are_rows(self, lines: list[str]) -> bool:
        """Return whether the lines that a quote seems to span are each a full row of TSV."""
        tabs = {line.count("\t") for line in lines}
        return self._delimiter == "\t" and len(lines) > 1 and tabs == {len(self.names) - 1}


def _line_ends(codes: Array) -> Array:
    ends = np.flatnonzero(codes == _NEWLINE)
    return ends if codes[-1] == _NEWLINE else np.append(ends, len(codes))


def _with_arrow(
    data: bytes, names: list[str], delimiter: str, quoted: bool, lines: Array
) -> Block | None:
    places = [str(index) for index in range(len(names))]
    threads = arrow.all_cores()
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=threads,
                block_size=limits.MIB if threads else len(data) + 1,
                column_names=places,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char=quoted and '"',
                newlines_in_values=quoted,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, arrow.TEXT)),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(lines):
        return None
    columns = [arrow.whole(column) for column in table.columns]
    filled = np.zeros(len(lines), bool)
    for column in columns:
        strings = arrow.to_strings(column)
        filled |= (strings.lengths > 0) & ~arrow.to_numpy(pc.utf8_is_space(column), np.uint8).view(
            bool
        )
        if filled.all():
            return Block(names, columns, lines)
    return Block(names, columns, lines).rows(filled)


def _from_rows(names: list[str], rows: list[list[str]], lines: list[int]) -> Block:
    filled = [at for at, row in enumerate(rows) if "".join(row).strip()]
    columns = [arrow.text_array(rows[at][index] for at in filled) for index in range(len(names))]
    return Block(names, columns, np.array([lines[at] for at in filled], np.int64))
