"""Reads spreadsheets: xlsx, and through the same library xls, xlsb and ods."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np

from classmark.formats import limits
from classmark.formats.cells import cell_text
from classmark.formats.processes import LimitExceeded, WorkerFailed, run_limited
from classmark.formats.source import Source
from classmark.formats.tables import arrow
from classmark.formats.tables.arrow import Block
from classmark.formats.tables.names import HEADER_ROWS, find_header, is_known, key, quoted
from classmark.formats.tables.sheets import Row, load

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
    if set(map(type, cells)) != {str}:
        if {type(cell) for cell in cells if cell != ""} <= {int, float}:
            return arrow.floats(np.array([np.nan if cell == "" else cell for cell in cells], float))
        cells = tuple(map(cell_text, cells))
    # Looking for one character is several times as fast as looking for a pair.
    return arrow.text_array(
        [cell.replace("\r\n", "\n") if "\r" in cell else cell for cell in cells]
    )


def _header(rows: list[Row], source: Source) -> int:
    return find_header(
        [list(map(cell_text, cells)) for _, cells in rows[:HEADER_ROWS]], source.options
    )


def _rows(source: Source) -> list[Row]:
    """Return the filled rows of the sheet that holds the records."""
    sheets = {name: rows for name, rows in _sheets(source).items() if rows}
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


def _sheets(source: Source) -> dict[str, list[Row]]:
    data, wanted = b"".join(source.raw()), source.options.sheet
    sheets = _load(data, None if wanted is None else [wanted], source)
    if wanted is None or wanted in sheets:
        return sheets
    if alike := [name for name in sheets if key(name) == key(wanted)]:
        return _load(data, alike, source)
    raise source.error(
        None, f"there is no sheet '{wanted}'. The sheets are {quoted(list(sheets))}."
    )


def _load(data: bytes, wanted: list[str] | None, source: Source) -> dict[str, list[Row]]:
    """Return the sheets, loaded under limits: the library fills the space between cells."""
    unpacked = _unpacked_size(data, source)
    memory = limits.workbook_memory(len(data), unpacked)
    try:
        return run_limited(
            load, data, wanted, limits.CELLS, memory=memory, seconds=limits.seconds_for(unpacked)
        )
    except LimitExceeded:
        raise source.error(
            None,
            f"this workbook is past the limit of {limits.CELLS:,} cells a sheet, or of the memory "
            f"({memory // limits.MIB:,} MiB) and time for a file of its size. Clear any stray far "
            "cell (Ctrl+End goes to the last one), or save the sheet as CSV.",
        ) from None
    except WorkerFailed as error:
        raise _unreadable(source, error) from None


def _unpacked_size(data: bytes, source: Source) -> int:
    unpacked = len(data)
    if data.startswith(b"PK"):
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
        except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
            raise _unreadable(source, error) from None
    limits.check_unpacked(source.name, len(data), unpacked)
    if unpacked > limits.WORKBOOK_BYTES:
        raise source.error(
            None,
            f"this workbook unpacks to over {limits.WORKBOOK_BYTES >> 30} GiB, the limit. "
            "Save it as CSV.",
        )
    return unpacked


def _unreadable(source: Source, error: Exception) -> Exception:
    return source.error(
        None,
        f"this is not a workbook that can be read ({error}). If it is a ZIP archive, unpack "
        "it; if it has a password or is damaged, save a plain copy.",
    )
