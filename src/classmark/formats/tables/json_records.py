"""Reads JSON and JSON Lines. Arrow reads blocks that fit the types seen so far; `json` the rest."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from classmark.formats import limits
from classmark.formats.records.texts import entries
from classmark.formats.source import Source, count_lines
from classmark.formats.tables import arrow
from classmark.formats.tables.arrow import Block

_SAMPLE = 16
_SCALARS = {str: arrow.TEXT, int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_GAP = re.compile(r"[\s,]*")
_WRAPPER = re.compile(
    r'\{\s*("(?!text"|title")\w+"\s*:\s*("[^"]*"|[\w.]+)\s*,\s*)*'
    r'"(documents|data|records|items|results|articles)"\s*:\s*(?=\[\s*\{)'
)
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
    return json_blocks(_JsonRecords(source), source.name)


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


class _JsonRecords:
    """The records of a JSON file, decoded one at a time from a window on it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._texts = codecs.iterdecode(source.utf8(), "utf-8")
        self._text, self._at, self._line = "", 0, 1

    def __iter__(self) -> Iterator[tuple[dict[str, Any], int, int]]:
        self._skip_gap()
        wrapper = _WRAPPER.match(self._text, self._at)
        if wrapper:
            self._move(wrapper.end())
        inside = False
        while mark := self._skip_gap():
            if mark == "[]"[inside]:
                inside = not inside
                self._move(self._at + 1)
                if wrapper and not inside:
                    self._close_wrapper()
                continue
            record, end = self._decode()
            text = self._text[self._at : end]
            yield _checked(record, text, self._source, self._line), self._line, len(text)
            self._move(end)
        if inside:
            raise self._source.error(
                self._line, "the file ends before its closing ]. It was cut short."
            )

    def _close_wrapper(self) -> None:
        self._text, self._at = '{"": 0' + self._text[self._at :], 0
        others, end = self._decode()
        self._move(end)
        lists = (value for value in others.values() if isinstance(value, list))
        if self._skip_gap() or any(isinstance(item, dict) for value in lists for item in value):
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


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 100 else digits


_DECODER = json.JSONDecoder(strict=False, parse_int=_integer)


def read_json_folder(folder: Source) -> Iterator[Block]:
    """Return the blocks of Annif's folder of JSON files, which hold one document each."""
    files = (file for file in entries(folder)[0] if file.suffix == ".json")
    return json_blocks(
        ((record, 0, size) for file in files for record, _, size in _JsonRecords(file)), folder.name
    )
