"""Turns a table's label cells into clean lists of labels."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmark.arrays.strings import Strings
from classmark.formats.cells import bare_uri, clean_label, label_texts
from classmark.formats.tables import arrow
from classmark.formats.tables.arrow import Column
from classmark.runtime.arrays import Array, offsets_of
from classmark.runtime.errors import InputError

#: Makes the error for a row.
RowError = Callable[[int, str], InputError]
#: Labels laid end to end, and how many each row has.
Lists = tuple[Strings, Array]

_LITERAL = r"""^\s*(\[\s*(["'{].*|[-\d.,\s]*)\]|[({]\s*["'].*["'],?\s*[)}]|\[\s*["'].*)\s*$"""
_URIS = r"^\s*<[^\s<>]+:[^\s<>]+>"
_QUOTED = re.compile(r"""'([^'\\]*)'|"([^"\\]*)\"""")
_PLAIN_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED.pattern})(?:,\s*|\s+|(?=\])))*\]")


def read_labels(
    column: Column, separator: str | None, uris: bool, row_error: RowError
) -> tuple[Strings, Array]:
    """Return a column's labels laid end to end, and each row's offset among them."""
    if arrow.is_list(column) and not pa.types.is_nested(column.type.value_type):
        counts = arrow.to_numpy(pc.list_value_length(column), np.int64)
        return _cleaned(arrow.to_strings(column.flatten()), counts)
    if isinstance(column, list) or arrow.is_list(column):
        cells = arrow.values_of(column)
        if separator is None:
            _refuse_lists([cell if isinstance(cell, str) else "" for cell in cells], row_error)
        return _cleaned(*_each(cells, separator, row_error))
    return _cleaned(*_split(arrow.to_strings(column), separator, uris, row_error))


def _split(strings: Strings, separator: str | None, uris: bool, row_error: RowError) -> Lists:
    cells = arrow.to_arrow(strings)
    if separator == "":
        return strings, np.ones(len(strings), np.int64)
    if separator is None and (uris or _any(cells, _URIS)):
        lists = pc.ascii_split_whitespace(cells)
        labels = pc.ascii_trim(lists.flatten(), "<>")
    elif _any(cells, f"(?s){_LITERAL}"):
        return _each(list(strings), separator, row_error)
    elif separator:
        lists = pc.split_pattern(cells, separator)
        labels = lists.flatten()
    else:
        if _any(cells, "[,;|\n]"):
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
    counts = np.fromiter(map(len, lists), np.int64, len(lists))
    return Strings.of(label for labels in lists for label in labels), counts


def cell_labels(cell: Any, separator: str | None) -> list[str]:
    if not isinstance(cell, str) or separator == "":
        return label_texts(cell)
    if _PLAIN_LIST.fullmatch(cell.strip()):
        # This includes NumPy's ['a' 'b'], which Python would read as the one label 'ab'.
        return [single or double for single, double in _QUOTED.findall(cell)]
    if re.match(_LITERAL, cell, re.DOTALL):
        return label_texts(_literal(cell.strip()))
    if separator is None and re.match(_URIS, cell):
        return [bare_uri(uri) for uri in cell.split()]
    return cell.split(separator) if separator else [cell]


def _literal(cell: str) -> Any:
    if re.fullmatch(r"\[[-\d.,\s]*\]", cell):
        return [re.sub(r"\.0?$", "", number) for number in re.findall(r"[-\d.]+", cell)]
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
        shown = "$'\\n'" if mark == "\n" else f"'{mark}'"
        raise row_error(
            cells.index(cell),
            f"the label cell {cell[:80]!r} looks like a list. Pass --label-separator {shown} to "
            "split such cells, or --label-separator '' if each cell is one label.",
        )


def _list_like(cells: list[str]) -> tuple[str, str] | None:
    for mark in ("||", "|", ";", "\n"):
        if cell := next((cell for cell in cells if mark in cell.strip()), None):
            return cell, mark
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
