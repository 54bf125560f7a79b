"""Finds a table's header row, below any title, and a delimited file's separator."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice

from classmark.formats.options import ReadOptions
from classmark.formats.tables.names import is_known

ROWS = 20
#: Stands for the separator of a file with one column, whose commas are text.
NO_DELIMITER = "\x1f"


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> int:
    """The header's place. A row is passed over only for a wider one, or one plainly a header."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [sum(is_known(cell, options) for cell in row) for row in rows]
    first = next((at for at, width in enumerate(widths) if width), 0)
    for at, width in enumerate(widths):
        widest = width > max([1, *widths[:at]]) and known[at] > max([0, *known[:at]])
        if widest or (known[at] > 1 and not any(known[:at])):
            # Under a header such as ",text" a record may hold a word such as "question".
            return first if known[first] and len(rows[first]) > 1 and known[at] < 2 else at
        if known[at] and width > 1:
            break
    if rows and known[first]:
        return first
    return next((at for at, width in enumerate(widths) if width > 1), first)


def find_dialect(head: str, options: ReadOptions, usual: str) -> tuple[str, list[str], int, int]:
    """The separator, the column names, the header's last line, and how many rows stand above it."""
    stated = re.match(r'"?sep=([,;\t|])"?\s*\n', head)
    best: tuple[tuple[int, ...], tuple[str, list[str], int, int]] | None = None
    for delimiter in stated[1] if stated else dict.fromkeys(usual + ",;\t|"):
        reader = csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True)
        found = list(
            islice(((row, reader.line_num) for row in reader if "".join(row).strip()), ROWS)
        )
        if not found:
            continue
        at = find_header([row for row, _ in found], options)
        names, line = found[at]
        known = sum(is_known(name, options) for name in names)
        even = sum(len(row) == len(names) for row, _ in found[at:])
        score = (known, len(names) > 1, even, len(names))
        if best is None or score > best[0]:
            mark = delimiter if len(names) > 1 else NO_DELIMITER
            best = score, (mark, [name.strip() for name in names], line, at - bool(stated and at))
    return best[1] if best else (usual, [], 0, 0)
