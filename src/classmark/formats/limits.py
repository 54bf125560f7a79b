"""Sizes past which input is refused. docs/formats.md states them."""

from __future__ import annotations

from classmark.base.errors import InputError

MIB = 1 << 20
#: How much is read at a time.
BLOCK_BYTES = 4 * MIB
XML_BYTES = MIB
BATCH_RECORDS = 50_000

RECORD_BYTES = 64 * MIB
NESTING = 100
COLUMNS = 20_000
#: Compressed input may unpack to the larger of these: a size, or a multiple of its own size.
UNPACKED_BYTES = 256 * MIB
UNPACKED_RATIO = 200
#: Held at one time: a block of rows, or a whole sheet.
CELLS = 30_000_000
WORKBOOK_BYTES = 2048 * MIB


def too_long(source: str, line: int | None) -> InputError:
    return InputError.at(
        source,
        line,
        f"this record is longer than the limit of {RECORD_BYTES // MIB} MiB. "
        "Split it, or look for a quote or tag that is never closed.",
    )


def check_cells(source: str, line: int, rows: int, columns: int) -> None:
    """Short rows are padded, so a few bytes of them can stand for a great many cells."""
    if columns > COLUMNS or rows * columns > CELLS:
        message = (
            f"{rows:,} rows under {columns:,} columns are past the limit of {COLUMNS:,} columns "
            f"or {CELLS:,} cells at a time. Remove the columns that are not needed."
        )
        raise InputError.at(source, line, message)


def check_unpacked(source: str, packed: int, unpacked: int) -> None:
    if unpacked > max(UNPACKED_BYTES, UNPACKED_RATIO * packed):
        raise InputError(
            f"{source} unpacks to more than {UNPACKED_RATIO} times its size, which is the limit. "
            "If you trust it, unpack it first."
        )
