"""Turns a table's label columns into clean lists of labels.

Labels may be one a cell, lists, objects, class numbers, vectors of 0 and 1, or indicator columns.
"""

from __future__ import annotations

import ast
import csv
import json
import re
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmark.arrays.strings import Strings
from classmark.formats.cells import (
    FLAGS,
    FRACTION,
    LABEL_KEYS,
    LIST_KEYS,
    LabelVectors,
    bare_uri,
    clean_label,
    label_texts,
)
from classmark.formats.options import ReadOptions
from classmark.formats.tables import arrow
from classmark.formats.tables.arrow import Block, Column
from classmark.formats.tables.names import Layout, holds_labels, key
from classmark.runtime.arrays import Array, offsets_of
from classmark.runtime.errors import InputError

#: Makes the error for a row.
RowError = Callable[[int, str], InputError]
#: Labels laid end to end, and how many each row has.
Lists = tuple[Strings, Array]

#: A list in brackets, a tuple, an object, or PostgreSQL's {a,b}.
_LITERAL = (
    r"""^\s*(\[[^\[\]]*\]|\[\s*["'{].*|\(\s*["'].*["'],?\s*\)"""
    r"""|\([\d.]+(,\s*[\d.]+)+\)|\{\s*["'].*\}|\{[^{},]+(,[^{},]+)+\})\s*$"""
)
_URIS = r"^\s*<[^\s<>]+:[^\s<>]+>"
_QUOTED = re.compile(r"""'([^'\\]*)'|"([^"\\]*)\"""")
_PLAIN_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED.pattern})(?:,\s*|\s+|(?=\])))*\]")


class LabelReader:
    """Reads the label columns of one source, whose first rows settle what kind they are."""

    def __init__(self, separator: str | None) -> None:
        self._separator = separator
        self._vectors = LabelVectors()
        #: Whether each column is named after a label, and its cells say if that applies.
        self._indicators: bool | None = None

    def read(
        self, block: Block, layout: Layout, row_error: RowError
    ) -> tuple[Strings, Array, Array | None]:
        """Return the labels laid end to end, each row's offset, and the negative examples."""
        pairs = zip(block.names, block.columns, strict=True)
        columns = [(name, column) for name, column in pairs if name in layout.labels]
        only = layout.labels[0] if len(layout.labels) == 1 else ""
        if not only or (_parent(only) and only.rpartition(".")[2] not in (*LIST_KEYS, *LABEL_KEYS)):
            flags = self._flags(columns, row_error)
            if flags is not None:
                return _from_flags(flags, [name for name, _ in columns])
        separator = layout.separator if self._separator is None else self._separator
        parts = [
            _lists(column, separator, key(n) == "subjecturis", row_error) for n, column in columns
        ]
        labels, counts = _interleaved(parts)
        negative = None
        if len(columns) == 1 and self._vectors.width != 0 and len(labels):
            labels, counts, negative = self._from_vectors(labels, counts, row_error)
        if (names := block.codebooks.get(only)) and self._vectors.width in (None, 0, len(names)):
            labels = _decoded(labels, counts, names, row_error)
        if layout.separator == "||" and _any(arrow.to_arrow(labels), "::"):
            # DSpace appends an authority's key and its confidence.
            labels = Strings.of(re.sub(r"::.*::-?\d+$", "", label) for label in labels)
        return *_cleaned(labels, counts), negative

    def _flags(self, columns: list[tuple[str, Column]], row_error: RowError) -> Array | None:
        """Return a (rows, columns) table of 1, 0 and NaN, or None if these are no indicators."""
        if self._indicators is False:
            return None
        flags, odd, strays = [], [], []
        for name, column in columns:
            cells, codes = arrow.distinct(arrow.to_strings(column))
            words = list(map(_flag_word, cells))
            flags.append(np.array([FLAGS.get(word) for word in words], float)[codes])
            odd.append(np.array([word not in FLAGS for word in words], bool)[codes])
            for row in np.flatnonzero(odd[-1])[:1].tolist():
                strays.append((name, row, cells[codes[row]].strip()))
        table = np.column_stack(flags)
        filled = np.isfinite(table)
        if self._indicators is None and (strays or filled.any()):
            # Scores, and a few other cells or columns among the flags, are mistakes.
            few = 10 * np.sum(odd) <= filled.sum() or len(strays) < filled.all(axis=0).sum()
            self._indicators = bool(few or all(FRACTION.fullmatch(s[2]) for s in strays))
        if self._indicators and strays:
            name, row, cell = strays[0]
            raise row_error(
                row,
                f"'{cell[:40]}' in column '{name}' does not say whether that label applies, as "
                "the other label cells do. Write 1 or 0, or leave that column out.",
            )
        return table if self._indicators else None

    def _from_vectors(
        self, labels: Strings, counts: Array, row_error: RowError
    ) -> tuple[Strings, Array, Array | None]:
        if self._vectors.width is None and not _any(arrow.to_arrow(labels)[:1], r"(?i)^\s*[\d.tf]"):
            self._vectors.width = 0
            return labels, counts, None
        cells = list(labels)
        try:
            vectors = self._vectors.decode([cells[a:b] for a, b in pairwise(offsets_of(counts))])
        except ValueError as error:
            raise row_error(self._vectors.row, str(error)) from None
        return (labels, counts, None) if vectors is None else (*_flat(vectors[0]), vectors[1])


def _parent(name: str) -> str:
    """Return the `labels` of a column such as `labels.spam`, or else ""."""
    parent = name.rpartition(".")[0]
    return parent if holds_labels(parent, ReadOptions()) else ""


def _flag_word(cell: str) -> str:
    """Return a cell in lower case, with any whole number in its plainest spelling."""
    try:
        return f"{float(cell.replace(',', '.')):g}"
    except ValueError:
        return cell.strip().lower()


def _from_flags(flags: Array, columns: list[str]) -> tuple[Strings, Array, Array]:
    parents = {name.rpartition(".")[0] for name in columns}
    nested = len(parents) == 1 and all(parents)
    names = Strings.of(name.rpartition(".")[2] if nested else name for name in columns)
    rows, places = np.nonzero(flags == 1)
    counts = np.bincount(rows, minlength=len(flags))
    # Where only the labels that apply are marked, an empty row says that none does.
    judged = (flags == 0).any(axis=1) if nested or (flags == 0).any() else True
    return *_cleaned(arrow.take(names, places), counts), (counts == 0) & judged


def _decoded(labels: Strings, counts: Array, names: list[str], row_error: RowError) -> Strings:
    """Return the names of class numbers. The number -1 stands for no label."""
    numbers, codes = arrow.distinct(labels)
    codebook = {"": "", "-1": ""} | {str(number): name for number, name in enumerate(names)}
    for place, number in enumerate(numbers):
        if number.isdecimal() and number not in codebook:
            row = int(np.searchsorted(np.cumsum(counts), np.argmax(codes == place), "right"))
            raise row_error(row, f"the table names {len(names)} classes, and none is {number}.")
    return arrow.take(Strings.of(codebook.get(number, number) for number in numbers), codes)


def _interleaved(parts: list[Lists]) -> Lists:
    """Return the labels of several columns, row by row."""
    if len(parts) == 1:
        return parts[0]
    rows = np.concatenate([np.repeat(np.arange(len(counts)), counts) for _, counts in parts])
    labels = Strings.concatenate([labels for labels, _ in parts])
    return arrow.take(labels, np.argsort(rows, kind="stable")), np.sum([c for _, c in parts], 0)


def _flat(lists: Sequence[Sequence[str]]) -> Lists:
    counts = np.fromiter(map(len, lists), np.int64, len(lists))
    return Strings.of(label for labels in lists for label in labels), counts


def _lists(column: Column, separator: str | None, uris: bool, row_error: RowError) -> Lists:
    """Return a column's labels as they are written."""
    if arrow.is_list(column) and not pa.types.is_nested(column.type.value_type):
        counts = arrow.to_numpy(pc.list_value_length(column), np.int64)
        return arrow.to_strings(column.flatten()), counts
    if isinstance(column, list) or arrow.is_list(column):
        cells = arrow.values_of(column)
        if separator is None:
            _refuse_lists([cell if isinstance(cell, str) else "" for cell in cells], row_error)
        return _each(cells, separator, row_error)
    return _split(arrow.to_strings(column), separator, uris, row_error)


def _split(strings: Strings, separator: str | None, uris: bool, row_error: RowError) -> Lists:
    cells = arrow.to_arrow(strings)
    if separator == "":
        return strings, np.ones(len(strings), np.int64)
    if separator is None and (uris or _any(cells, _URIS)):
        lists = pc.ascii_split_whitespace(cells)
        labels = pc.ascii_trim(lists.flatten(), "<>")
    elif _any(cells, f"(?s){_LITERAL}"):
        return _lists(list(strings), separator, uris, row_error)
    elif separator:
        lists = pc.split_pattern(cells, separator)
        labels = lists.flatten()
    else:
        if _any(cells, "[,;|#/+ \t\n]"):
            _refuse_lists(list(strings), row_error)
        return strings, np.ones(len(strings), np.int64)
    return arrow.to_strings(labels), arrow.to_numpy(pc.list_value_length(lists), np.int64)


def _any(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(cells, pattern).true_count)


def _each(cells: Sequence[Any], separator: str | None, row_error: RowError) -> Lists:
    lists: list[list[str]] = []
    try:
        for cell in cells:
            lists.append(cell_labels(cell, separator))
    except ValueError as error:
        raise row_error(len(lists), str(error)) from None
    return _flat(lists)


def cell_labels(cell: Any, separator: str | None) -> list[str]:
    if not isinstance(cell, str) or separator == "":
        return label_texts(cell)
    if _PLAIN_LIST.fullmatch(cell.strip()):
        # This includes NumPy's ['a' 'b'], which Python would read as the one label 'ab'.
        return [single or double for single, double in _QUOTED.findall(cell)]
    if re.match(_LITERAL, cell, re.DOTALL):
        return label_texts(_literal(cell.strip(), separator))
    if separator is None and re.match(_URIS, cell):
        return [bare_uri(uri) for uri in cell.split()]
    return cell.split(separator) if separator else [cell]


def _literal(cell: str, separator: str | None) -> Any:
    if re.fullmatch(r"(?i)\[(?:[-\d.,\s]|true|false)*+\]", cell):
        return [re.sub(r"\.0?$", "", number) for number in re.findall(r"[-\w.]+", cell)]
    if not re.match(r""".\s*["'{]""", cell):
        # Java, Go and PostgreSQL print a list without quotes.
        inside = cell[1:-1]
        mark = next((mark for mark in (separator, ";", "|") if mark and mark in inside), ",")
        return (
            next(csv.reader([inside], skipinitialspace=True)) if mark == "," else inside.split(mark)
        )
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                return parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    raise ValueError(
        f"the label cell {cell[:60]} opens like a list but is not a whole one. "
        "Mend it, or pass --label-separator '' if each cell is one label."
    )


def _refuse_lists(cells: list[str], row_error: RowError) -> None:
    different = [cell for cell in dict.fromkeys(cells) if not re.match(_LITERAL, cell, re.DOTALL)]
    if example := _list_like(different):
        cell, mark = example
        shown = f"${mark!r}" if mark in "\t\n" else f"'{mark}'"
        raise row_error(
            cells.index(cell),
            f"the label cell {cell[:80]!r} looks like a list. Pass --label-separator {shown} to "
            "split such cells, or --label-separator '' if each cell is one label.",
        )


def _list_like(cells: list[str]) -> tuple[str, str] | None:
    for mark in ("||", "|", ";", "\n", "\t"):
        if cell := next((cell for cell in cells if mark in cell.strip()), None):
            return cell, mark
    hashed = (cell for cell in cells if re.search(r"\w ?#[^\W\d]", cell) and ":" not in cell)
    if cell := next(hashed, None):
        return cell, "#"
    # These marks stand in many names, so they part labels only where the parts are labels too.
    whole = set(cells)
    for mark in "#/+ ":
        marked = {cell: cell.split(mark) for cell in cells if mark in cell.strip()}
        lists = [
            cell
            for cell, pieces in marked.items()
            if whole.issuperset(map(str.strip, pieces)) or set(pieces) <= {"0", "1"}
        ]
        if lists and 5 * len(lists) >= 4 * len(marked) and not any("," in cell for cell in marked):
            return lists[0], mark
    # Commas also stand inside names such as "Influenza, Human". There they have a space after
    # them, the name has a capital, and what follows the comma seldom opens another label.
    parts = {cell: [part.strip() for part in cell.split(",")] for cell in cells}
    openers = {pieces[0] for pieces in parts.values()}
    with_commas = [cell for cell, pieces in parts.items() if len(pieces) > 1]
    lists = [
        cell
        for cell in with_commas
        if not openers.isdisjoint(parts[cell][1:])
        or len(parts[cell]) > 3
        or cell.islower()
        or re.search(r"[^\d],(?!\s|\w'?-)|^[\d\s,]+$", cell)
    ]
    return (lists[0], ",") if lists and len(lists) * 4 >= len(with_commas) else None


def _cleaned(labels: Strings, counts: Array) -> tuple[Strings, Array]:
    """Return labels stripped and composed, with none empty or twice in a row, and offsets."""
    names, codes = arrow.distinct(labels)
    changed = False
    if _any(arrow.to_arrow(names), r"^[^!-~]|[^!-~]$|\xa0|[^\x00-\x{2ff}]"):
        before = list(names)
        after = [clean_label(name) for name in before]
        if changed := after != before:
            names, merged = arrow.distinct(Strings.of(after))
            codes = merged[codes]
    rows = np.repeat(np.arange(len(counts)), counts)
    keep = labels.lengths > 0 if not changed else names.lengths[codes] > 0
    pairs = rows * len(names) + codes
    if not np.diff(np.sort(pairs)).all():
        first = np.zeros(len(pairs), bool)
        first[np.unique(pairs, return_index=True)[1]] = True
        keep &= first
    if changed or not keep.all():
        labels = arrow.take(names, codes[keep])
        counts = np.bincount(rows[keep], minlength=len(counts))
    return labels, offsets_of(counts)
