"""Spreadsheets: xlsx, and through the same library xls, xlsb and ods."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from classmark.base.errors import InputError
from classmark.formats.cells import cell_text
from classmark.formats.source import Source
from classmark.formats.tables import arrow
from classmark.formats.tables.arrow import Block
from classmark.formats.tables.header import ROWS, find_header
from classmark.formats.tables.names import is_known, key, quoted
from classmark.formats.tables.sheet_size import check_size

#: A row's number in the sheet, and its cells.
Row = tuple[int, list[Any]]

_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)
_ROWS_A_BLOCK = 5_000


def read_workbook(source: Source) -> Iterator[Block]:
    rows = _rows(source)
    if not rows:
        return
    at = _header(rows, source)
    names = [cell_text(cell).strip() for cell in rows[at][1]]
    for start in range(at + 1, len(rows), _ROWS_A_BLOCK):
        lines, cells = zip(*rows[start : start + _ROWS_A_BLOCK], strict=True)
        columns = [_column(column) for column in zip_longest(*cells, fillvalue="")]
        yield Block(names, columns, np.array(lines), skipped=at)


def _column(cells: tuple[Any, ...]) -> Any:
    if {type(cell) for cell in cells if cell != ""} in ({float}, {int}, {int, float}):
        return arrow.floats(np.array([np.nan if cell == "" else cell for cell in cells], float))
    return arrow.text_array(cell_text(cell).replace("\r\n", "\n") for cell in cells)


def _header(rows: list[Row], source: Source) -> int:
    return find_header([list(map(cell_text, cells)) for _, cells in rows[:ROWS]], source.options)


def _rows(source: Source) -> list[Row]:
    """The filled rows of the sheet that holds the records."""
    data = b"".join(source.raw())
    try:
        if data.startswith(b"PK"):
            check_size(data, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        # Only xlsx and xls say which cells are merged.
        merged = not data.startswith(b"PK") or b"xl/workbook.xml" in data
        sheets = {
            name: _filled(book.get_sheet_by_name(name, load_merged_cells=merged), merged)
            for name in _sheet_names(book, source)
        }
    except InputError:
        raise
    except _DAMAGE as error:
        raise source.error(
            None,
            f"this is not a workbook that can be read ({error}). If it is a ZIP archive, unpack "
            "it; if it has a password, save a copy without one.",
        ) from None
    sheets = {name: rows for name, rows in sheets.items() if rows}
    known = {
        name: sum(
            is_known(cell_text(cell), source.options) for cell in rows[_header(rows, source)][1]
        )
        * (len(rows) > 1)
        for name, rows in sheets.items()
    }
    best = [name for name in sheets if min(known[name], 2) == min(max(known.values()), 2)]
    if len(best) > 1:
        raise source.error(
            None, f"the sheets {quoted(best)} could each hold the records. Choose with --sheet."
        )
    return sheets[best[0]] if best else []


def _sheet_names(book: CalamineWorkbook, source: Source) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if (wanted := source.options.sheet) is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    if found := [name for name in names if key(name) == key(wanted)]:
        return [wanted] if wanted in found else found
    raise source.error(None, f"there is no sheet '{wanted}'. The sheets are {quoted(names)}.")


def _filled(sheet: Any, merged: bool) -> list[Row]:
    if sheet.start is None:
        return []
    rows, (top, left) = sheet.to_python(), sheet.start
    # A label merged down several rows belongs to each of them.
    for (first, column), (last, _) in (merged and sheet.merged_cell_ranges) or ():
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in islice(rows, first - top + 1, last - top + 1):
                if any(cell != "" for cell in row):
                    row[column - left] = rows[first - top][column - left]
    numbered = (pair for pair in enumerate(rows, top + 1) if pair[1].count("") < len(pair[1]))
    return [(line, row) for line, row in numbered if any(str(cell).strip() for cell in row)]
