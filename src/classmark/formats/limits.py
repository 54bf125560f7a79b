"""Sizes past which input is refused. docs/formats.md states them."""

from __future__ import annotations

from classmark.runtime.errors import InputError

MIB = 1 << 20
#: How much is read at a time.
BLOCK_BYTES = 4 * MIB
XML_BYTES = MIB
BATCH_RECORDS = 50_000

RECORD_BYTES = 64 * MIB
#: Of a PDF or a Word file, most of which may be pictures.
DOCUMENT_BYTES = 1024 * MIB
#: Of a RIS or SMART record, whose lines cost far more than their bytes.
RECORD_LINES = 1_000_000
NESTING = 100
COLUMNS = 20_000
#: Compressed input may unpack to the larger of these: a size, or a multiple of its own size.
UNPACKED_BYTES = 256 * MIB
UNPACKED_RATIO = 200
#: Held at one time: a block of rows, or a whole sheet.
CELLS = 30_000_000
WORKBOOK_BYTES = 2048 * MIB
#: What a parser's own process may take, on top of what the size of its file earns.
PARSER_BYTES = 500 * MIB
PARSER_SECONDS = 10


def unpacked_bytes(packed: int) -> int:
    return max(UNPACKED_BYTES, UNPACKED_RATIO * packed)


def workbook_memory(packed: int, unpacked: int) -> int:
    """Return the bytes that loading may take. A number of 6 bytes in xls needs about 200."""
    return PARSER_BYTES + min(50 * unpacked, 500 * packed)


def seconds_for(unpacked: int) -> int:
    return PARSER_SECONDS + unpacked // MIB


def too_long(source: str, line: int | None, limit: str = "") -> InputError:
    return InputError.at(
        source,
        line,
        f"this record is longer than the limit of {limit or f'{RECORD_BYTES // MIB} MiB'}. "
        "Split it, or look for a quote or tag that is never closed.",
    )


def check_record(source: str, start: int, line: int, size: int) -> None:
    """Refuse a record that began on the line `start`, if it is too large by `line`."""
    if size > RECORD_BYTES:
        raise too_long(source, start)
    if line - start > RECORD_LINES:
        raise too_long(source, start, f"{RECORD_LINES:,} lines")


def check_cells(source: str, line: int, rows: int, columns: int) -> None:
    """Refuse a block of too many cells. Short rows are padded, so its bytes prove nothing."""
    if columns > COLUMNS or rows * columns > CELLS:
        limit = f"{COLUMNS:,}" if columns > COLUMNS else f"{CELLS:,} cells in {rows:,} rows"
        message = (
            f"{columns:,} columns are past the limit of {limit}. "
            "Remove the columns that are not needed."
        )
        raise InputError.at(source, line, message)


def check_unpacked(source: str, packed: int, unpacked: int) -> None:
    if unpacked > unpacked_bytes(packed):
        raise InputError(
            f"{source} unpacks to more than {UNPACKED_RATIO} times its size, which is the limit. "
            "If you trust it, unpack it first."
        )
