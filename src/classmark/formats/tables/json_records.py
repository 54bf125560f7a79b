"""Reads JSON and JSON Lines. Arrow reads blocks that fit the types seen so far; `json` the rest."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from classmark.formats import limits
from classmark.formats.options import ReadOptions
from classmark.formats.records.texts import entries
from classmark.formats.source import Source, count_lines
from classmark.formats.tables import arrow
from classmark.formats.tables.arrow import Block
from classmark.formats.tables.names import holds_content, holds_labels

_SAMPLE = 16
_SCALARS = {str: arrow.TEXT, int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_GAP = re.compile(r"(?:[\s,]|```\w*)*+")
_KEY = re.compile(r'[\s,]*"((?:[^"\\]|\\.)*+)"\s*:\s*')
_RECORDS = re.compile(r"\[\s*(?=\{)")
#: How many objects deep a list of records is looked for.
_WRAPPERS = 3
_REPLY_KEYS = ("message", "query", "description", "summary", "comment")
_TOO_DEEP = f"this record is nested deeper than the limit of {limits.NESTING} levels."


class ColumnBuilder:
    """Lays records out in columns: one for each key seen so far, with a.b for a nested one."""

    def __init__(self, source: str) -> None:
        self._source = source
        self.names: dict[str, None] = {}

    def block(self, records: Sequence[Mapping[Any, Any]], lines: Sequence[int]) -> Block:
        rows = [_flat(record) for record in records]
        self.names.update((name, None) for row in rows for name in row)
        names = list(self.names)
        limits.check_cells(self._source, lines[0], len(rows), len(names))
        return Block(names, [[row.get(name) for row in rows] for name in names], np.array(lines))

    def widened(self, block: Block) -> Block:
        self.names.update(dict.fromkeys(block.names))
        blank = pa.nulls(len(block.lines))
        columns = dict(zip(block.names, block.columns, strict=True))
        return Block(
            list(self.names), [columns.get(name, blank) for name in self.names], block.lines
        )


def _flat(record: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat.update(_flat(value, f"{prefix}{name}."))
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def read_jsonl(source: Source) -> Iterator[Block]:
    keys = ColumnBuilder(source.name)
    shape: dict[str, Any] = {}
    for data, line in source.blocks():
        sample = b"\n".join(data[: data.find(b"\n", 1 << 15) + 1 or None].split(b"\n")[:_SAMPLE])
        for record in _parse_lines(source, sample, line)[0]:
            shape = _merged(shape, record)
        if block := _with_arrow(data, line, shape):
            yield keys.widened(block)
            continue
        records, lines = _parse_lines(source, data, line)
        for record in records:
            shape = _merged(shape, record)
        if records:
            yield keys.block(records, lines)


def _merged(shape: Any, value: Any) -> Any:
    """Return one example record that has every key of both."""
    if isinstance(value, dict) and isinstance(shape, dict | None):
        shape = shape or {}
        for name, item in value.items():
            shape[name] = _merged(shape.get(name), item)
        return shape
    if isinstance(value, list) and isinstance(shape, list | None):
        item = shape[0] if shape else None
        for other in value[:_SAMPLE]:
            item = _merged(item, other)
        return [item]
    return value if shape is None or (type(shape), type(value)) == (int, float) else shape


def _type(example: Any) -> pa.DataType:
    if isinstance(example, dict):
        return pa.struct([(name, _type(item)) for name, item in example.items()])
    if isinstance(example, list):
        return pa.list_(_type(example[0]))
    return _SCALARS.get(type(example), arrow.TEXT)


def _with_arrow(data: bytes, line: int, shape: dict[str, Any]) -> Block | None:
    # Types are given and never inferred, since Arrow would turn "2020-01-01" into a time.
    threads = arrow.all_cores()
    codes = np.frombuffer(data, np.uint8)
    starts = np.concatenate([[0], np.flatnonzero(codes[:-1] == ord("\n")) + 1])
    opens = codes[starts] == ord("{")
    plain = (opens | (codes[starts] == ord("\n"))).all()
    if not plain or not 0 < len(_flat(shape)) <= min(limits.COLUMNS, limits.CELLS // len(starts)):
        return None
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(threads, limits.MIB if threads else len(data) + 1),
            pyarrow.json.ParseOptions(pa.schema(_type(shape)), unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except (pa.ArrowException, UnicodeError):
        return None
    return Block.of(table, line + np.flatnonzero(opens)) if opens.sum() == len(table) else None


def _parse_lines(source: Source, data: bytes, first: int) -> tuple[list[dict[str, Any]], list[int]]:
    records, lines = [], []
    for line, text in enumerate(source.decode(data, first).split("\n"), first):
        # Files laid end to end keep their byte order marks.
        if (text := text.strip().lstrip("\ufeff")) and not text.startswith(("```", "//", "#")):
            try:
                records.append(_checked(_DECODER.decode(text), text, source, line))
            except RecursionError:
                raise source.error(line, _TOO_DEEP) from None
            except json.JSONDecodeError as error:
                raise source.error(
                    line, _malformed(error, " Each line must be one object.")
                ) from None
            lines.append(line)
    return records, lines


def _malformed(error: json.JSONDecodeError, advice: str = "") -> str:
    near = error.doc[max(0, error.pos - 20) : error.pos + 20]
    return f"this is not valid JSON ({error.msg.removesuffix(' at')}, near {near!r}).{advice}"


def _checked(record: Any, text: str, source: Source, line: int) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise source.error(
            line, 'a record must be an object such as {"text": "...", "labels": ["..."]}.'
        )
    if text.count("{") + text.count("[") > limits.NESTING:
        level: list[Any] = [record]
        for _ in range(limits.NESTING):
            inside = (
                item
                for held in level
                for item in (held.values() if isinstance(held, dict) else held)
            )
            level = [item for item in inside if isinstance(item, dict | list)]
        if level:
            raise source.error(line, _TOO_DEEP)
    return record


def read_json(source: Source) -> Iterator[Block]:
    """Return the blocks of an array of records, of one under a key, or of objects in a row."""
    return json_blocks(JsonRecords(source), source.name)


def json_blocks(values: Iterable[tuple[dict[str, Any], int, int]], source: str) -> Iterator[Block]:
    keys, records, lines, size = ColumnBuilder(source), [], [], 0
    for record, line, length in values:
        records.append(record)
        lines.append(line)
        size += length
        if size > limits.BLOCK_BYTES:
            yield keys.block(records, lines)
            records, lines, size = [], [], 0
    if records:
        yield keys.block(records, lines)


class JsonRecords:
    """The records of a JSON file, decoded one at a time from a window on it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._texts = codecs.iterdecode(source.utf8(), "utf-8")
        self._text, self._at, self._line = "", 0, 1

    def __iter__(self) -> Iterator[tuple[dict[str, Any], int, int]]:
        self._skip_gap()
        only = self._only_object()
        if only is not None and (rows := _transposed(only)):
            size = len(self._text) // len(rows)
            yield from ((row, number, size) for number, row in enumerate(rows, 1))
            return
        depth = self._enter_wrapper()
        inside = False
        while mark := self._skip_gap():
            if mark == "[]"[inside]:
                inside = not inside
                self._move(self._at + 1)
                if depth and not inside:
                    self._close_wrapper(depth)
                continue
            record, end = self._decode()
            text = self._text[self._at : end]
            yield _checked(record, text, self._source, self._line), self._line, len(text)
            self._move(end)
        if inside:
            raise self._source.error(
                self._line, "the file ends before its closing ]. It was cut short."
            )

    def _only_object(self) -> dict[str, Any] | None:
        """Return the first value, if it is an object that the window holds whole, and no more."""
        if not self._text.startswith("{", self._at):
            return None
        with suppress(json.JSONDecodeError, RecursionError):
            value, end = _DECODER.raw_decode(self._text, self._at)
            if not self._text[end:].strip() and not self._more():
                return _checked(value, self._text, self._source, self._line)
        return None

    def _has_content(self, record: Any, nested: bool = True) -> bool:
        """Return whether a value is an object with a title or a text."""
        if not isinstance(record, dict):
            return False
        options = self._source.options
        cells = _flat(record) if nested else record
        names = (name for name, cell in cells.items() if isinstance(cell, str))
        # An API's reply may have a message or a query beside its records.
        return any(holds_content(n, options) and (nested or n not in _REPLY_KEYS) for n in names)

    def _enter_wrapper(self) -> int:
        """Move to the list of records inside an object, and return its depth, or else 0."""
        lists: list[tuple[int, int, bool]] = []
        with suppress(ValueError, RecursionError):
            end = self._find_lists(self._at, 1, lists)
            if self._text[end:].strip():
                return 0  # Another object follows, so this one is a record.
        start, depth, _ = max(lists, key=lambda place: place[2], default=(self._at, 0, False))
        self._move(start)
        return depth

    def _find_lists(self, at: int, depth: int, lists: list[tuple[int, int, bool]]) -> int:
        """Note each list of objects: its start, its depth and if it has texts. Return the end."""
        text, options = self._text, self._source.options
        if not text.startswith("{", at):
            raise ValueError
        at += 1
        while member := _KEY.match(text, at):
            name, at = member[1], member.end()
            if text.startswith("{", at) and depth < _WRAPPERS:
                at = self._find_lists(at, depth + 1, lists)
                continue
            if (opening := _RECORDS.match(text, at)) and not holds_labels(name, options):
                first = _DECODER.raw_decode(text, opening.end())[0]
                lists.append((at, depth, self._has_content(first)))
            value, at = _DECODER.raw_decode(text, at)
            if depth == 1 and self._has_content({name: value}, nested=False):
                lists.clear()
                raise ValueError
        return text.index("}", at) + 1

    def _close_wrapper(self, depth: int) -> None:
        self._text, self._at = '{"":' * depth + "0" + self._text[self._at :], 0
        others, end = self._decode()
        self._move(end)
        lists = (value for value in _flat(others).values() if isinstance(value, list))
        if self._skip_gap() or any(self._has_content(item) for value in lists for item in value):
            message = "this file holds more than one list of records. Save each in its own file."
            raise self._source.error(self._line, message)

    def _decode(self) -> tuple[Any, int]:
        while True:
            try:
                return _DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise self._source.error(self._line, _TOO_DEEP) from None
            except json.JSONDecodeError as error:
                line = self._line + self._text.count("\n", self._at, error.pos)
                cut = "Unterminated" in error.msg or error.pos > len(self._text) - 16
                if not (cut and self._more()):
                    raise self._source.error(line, _malformed(error)) from None

    def _skip_gap(self) -> str:
        """Move to the next value or bracket, and return its first character."""
        while True:
            gap = _GAP.match(self._text, self._at)
            self._move(gap.end() if gap else self._at)
            if self._at < len(self._text) or not self._more():
                return self._text[self._at : self._at + 1]

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _more(self) -> bool:
        if len(self._text) - self._at > limits.RECORD_BYTES:
            raise limits.too_long(self._source.name, self._line)
        try:
            more = next(self._texts, "")
        except UnicodeDecodeError as error:
            line = (
                self._line
                + self._text.count("\n", self._at)
                + count_lines(error.object[: error.start])
            )
            raise self._source.undecodable(line) from None
        self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)


def _transposed(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the rows of an object that holds a table by column, as pandas and R write one."""
    if set(columns) >= {"columns", "data"} and all(isinstance(v, list) for v in columns.values()):
        rows = [row for row in columns["data"] if isinstance(row, list)]
        return [dict(zip(map(str, columns["columns"]), row, strict=False)) for row in rows]
    if not any(holds_content(name, ReadOptions()) for name in columns):
        return []
    cells = [dict(enumerate(c)) if isinstance(c, list) else c for c in columns.values()]
    if not all(isinstance(c, dict) and c.keys() == cells[0].keys() for c in cells):
        return []
    places = list(cells[0]) if all(str(place).isdecimal() for place in cells[0]) else []
    return [{name: c[place] for name, c in zip(columns, cells, strict=True)} for place in places]


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 100 else digits


_DECODER = json.JSONDecoder(strict=False, parse_int=_integer)


def read_json_folder(folder: Source) -> Iterator[Block]:
    """Return the blocks of Annif's folder of JSON files, which hold one document each."""
    files = (file for file in entries(folder)[0] if file.suffix == ".json")
    return json_blocks(
        ((record, 0, size) for file in files for record, _, size in JsonRecords(file)), folder.name
    )
