"""Reads a table's feature columns as numbers or categories."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmark.arrays.strings import Strings
from classmark.formats.cells import clean_label
from classmark.formats.tables import arrow
from classmark.formats.tables.arrow import Column
from classmark.formats.tables.labels import RowError
from classmark.runtime.arrays import Array

_SAMPLE = 2_000
_PLAIN = r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$"
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "–", "—", "."}


def _number_pattern(point: str, group: str) -> Callable[[str], re.Match[str] | None]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)"
    pattern = rf"[-+−]?({whole}([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d+)?"
    return re.compile(pattern, re.ASCII).fullmatch


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


#: A currency sign or a per cent sign, as a spreadsheet writes it beside a number.
_UNIT = re.compile(r"^([-+−]?)([$£¥\u20a0-\u20c0]) ?(?=[-\d.,])|(?<=\d) ?([%$£¥\u20a0-\u20c0])$")


def _unit(cell: str) -> str:
    return (match[2] or match[3]) if (match := _UNIT.search(cell)) else ""


def _without_unit(cell: str) -> str:
    return _UNIT.sub(r"\1", cell, count=1)


def _fits(mark: str, cell: str) -> bool:
    return bool(_NUMBER[mark](_without_unit(cell)))


def _is_number(cell: str) -> bool:
    return any(_fits(mark, cell) for mark in _NUMBER)


def _is_numeric_type(column: Column) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return not isinstance(column, list) and any(kind(column.type) for kind in kinds)


def are_numbers(cells: Strings) -> bool:
    """Return whether some cells are filled, and all of those hold a number."""
    spelled = (unicodedata.normalize("NFKC", cell).strip() for cell in arrow.distinct(cells)[0])
    filled = [cell for cell in spelled if cell.lower() not in _MISSING]
    return bool(filled) and all(map(_is_number, filled))


def is_free_text(column: Column) -> bool:
    """Return whether cells read as sentences rather than as numbers or short categories."""
    if _is_numeric_type(column):
        return False
    strings = arrow.to_strings(column[:_SAMPLE])
    cells = [cell for cell in arrow.distinct(strings)[0] if cell.strip()]
    wordy = [cell for cell in cells if not _is_number(cell.strip())]
    if not wordy:
        return False
    words = sum(len(cell.split()) for cell in wordy) / len(wordy)
    size = sum(len(cell.encode()) for cell in wordy) / len(wordy)
    repeats = len(wordy) <= 0.7 * np.count_nonzero(strings.lengths)
    return size > 60 or words > 6 or (not repeats and (words >= 2 or size > 20 or len(wordy) > 30))


class Attribute:
    """One feature column. Its first cells settle its kind, and each file's its decimal mark."""

    def __init__(self, name: str, categorical: bool, decimal: str | None) -> None:
        self._name = name
        self._numeric: bool | None = False if categorical else None
        self._stated = self._decimal = decimal
        self._source = self._unit = ""

    def read(
        self, column: Column, source: str, delimiter: str, row_error: RowError
    ) -> Array | Strings:
        if source != self._source:
            self._source, self._decimal = source, self._stated
        if self._numeric is not False and _is_numeric_type(column):
            self._numeric = True
            return self._finite(arrow.to_numpy(column, np.float64, np.nan), row_error)
        strings = arrow.to_strings(column)
        if self._numeric is not False and (values := self._plain(strings, delimiter)) is not None:
            self._numeric = True
            return self._finite(values, row_error)
        names, codes = arrow.distinct(strings)
        cells = [clean_label(cell) for cell in names]
        categories = Strings.of(cells)
        if self._numeric is False:
            return arrow.take(categories, codes)
        cells = [unicodedata.normalize("NFKC", cell) for cell in cells]
        present = np.array([cell.lower() not in _MISSING for cell in cells], bool)
        stray = present & ~np.array([_is_number(cell) for cell in cells], bool)
        if self._numeric is None:
            strays, filled = stray[codes].sum(), present[codes].sum()
            # A few words among numbers are mistakes; many, as in 2, 3, 4, 5more, are categories.
            self._numeric = bool(strays * 10 <= filled or (strays == 1 and filled > 2))
            if not self._numeric:
                return arrow.take(categories, codes)

        def refuse(cell: str, problem: str) -> Exception:
            row = int(np.argmax(codes == cells.index(cell)))
            return row_error(row, f"'{cell[:40]}' in column '{self._name}' {problem}")

        if stray.any():
            raise refuse(
                cells[int(stray.argmax())],
                "is not a number, as the column's other cells are. Mend it, leave it empty, "
                f"or pass --categorical-column '{self._name}'.",
            )
        values = np.full(len(cells), np.nan)
        numbers = [cell for cell, filled in zip(cells, present, strict=True) if filled]
        units = list(map(_unit, numbers))
        self._unit = self._unit or next(filter(None, units), "")
        for cell, unit in zip(numbers, units, strict=True):
            if unit not in ("", self._unit):
                raise refuse(cell, f"is not in {self._unit}, as other cells are. Convert it.")
        values[present] = self._parse(numbers, delimiter, refuse)
        values[present] /= [100 if unit == "%" else 1 for unit in units]
        return self._finite(values[codes], row_error)

    def _plain(self, strings: Strings, delimiter: str) -> Array | None:
        """Return the values, if Arrow can read every cell and a point cannot mark thousands."""
        filled = np.flatnonzero(strings.lengths)
        cells = arrow.to_arrow(strings).take(arrow.integers(filled))
        pointed = bool(pc.match_substring(cells, ".").true_count)
        if pc.match_substring_regex(cells, _PLAIN).false_count or (
            pointed and (self._decimal or ("," if delimiter == ";" else ".")) == ","
        ):
            return None
        self._decimal = "." if pointed else self._decimal
        values = np.full(len(strings), np.nan)
        values[filled] = arrow.to_numpy(cells, np.float64)
        return values

    def _parse(
        self, cells: list[str], delimiter: str, refuse: Callable[[str, str], Exception]
    ) -> list[float]:
        marked = [cell for cell in cells if "." in cell or "," in cell]
        if marked and self._decimal is None:
            fits = ([mark for mark in _NUMBER if _fits(mark, cell)] for cell in marked)
            self._decimal = next((marks[0] for marks in fits if len(marks) == 1), None)
        if marked and self._decimal is None:
            # Only cells such as 1,234 or 1.234. Semicolons go with decimal commas.
            usual = "," if delimiter == ";" else "."
            if odd := next((cell for cell in marked if usual not in cell), None):
                raise refuse(
                    odd, "could be thousands or a fraction. Pass --decimal . or --decimal ,"
                )
            self._decimal = usual
        mark = self._decimal or "."
        if odd := next((cell for cell in marked if not _fits(mark, cell)), None):
            raise refuse(odd, f"does not have the column's decimal mark, '{mark}'. Mend it.")
        plain = str.maketrans(dict.fromkeys(",. '’", "") | {mark: ".", "−": "-"})
        return [float(_without_unit(cell).translate(plain)) for cell in cells]

    def _finite(self, values: Array, row_error: RowError) -> Array:
        if (infinite := np.isinf(values)).any():
            message = f"column '{self._name}' holds an infinite number. Mend it, or leave it empty."
            raise row_error(int(infinite.argmax()), message)
        return values
