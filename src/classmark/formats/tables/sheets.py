"""Loads a workbook's cells. This runs in a process of its own, so it imports little."""

from __future__ import annotations

import io
from bisect import bisect_right
from operator import itemgetter
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

#: A row's number in the sheet, and its cells.
Row = tuple[int, list[Any]]


def load(data: bytes, wanted: list[str] | None, cells: int) -> dict[str, list[Row]]:
    """Return every sheet by name. Only the wanted ones, or else the visible ones, have rows."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    # Only xlsx and xls say which cells are merged.
    merged = not data.startswith(b"PK") or b"xl/workbook.xml" in data
    sheets: dict[str, list[Row]] = {}
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            name, visible = about.name, about.visible == SheetVisibleEnum.Visible
            sheets[name] = (
                _filled(book.get_sheet_by_name(name, load_merged_cells=merged), merged, cells)
                if (visible if wanted is None else name in wanted)
                else []
            )
    return sheets


def _filled(sheet: CalamineSheet, merged: bool, cells: int) -> list[Row]:
    if sheet.start is None:
        return []
    if sheet.height * sheet.width > cells:
        raise MemoryError
    (top, left), width = sheet.start, sheet.width
    grid = sheet.to_python()
    rows = [pair for pair in enumerate(grid, top + 1) if pair[1].count("") < width]
    # A label merged down several rows belongs to each of them.
    for (first, column), (last, _) in sheet.merged_cell_ranges if merged else ():
        if 0 <= first - top < len(grid) and 0 <= column - left < width:
            start, stop = (bisect_right(rows, at + 1, key=itemgetter(0)) for at in (first, last))
            for _, row in rows[start:stop]:
                row[column - left] = grid[first - top][column - left]
    return [pair for pair in rows if any(map(str.strip, map(str, pair[1])))]
