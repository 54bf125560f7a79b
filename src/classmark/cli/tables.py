"""Plain aligned tables for standard output."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from classmark.cli.terminal import printable


def cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))


def print_table(rows: Iterable[Sequence[Any]], header: Sequence[str] = ()) -> None:
    """Columns of numbers align right. Nothing is cut short or wrapped, so it suits pipes too."""
    from rich.cells import cell_len

    rows = list(rows)
    numeric = [
        all(isinstance(v, int | float) for v in column) for column in zip(*rows, strict=True)
    ]
    lines = [[cell(value) for value in row] for row in ([header] if header and rows else []) + rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (
            " " * (width - cell_len(text)) + text
            if right
            else text + " " * (width - cell_len(text))
            for text, width, right in zip(line, widths, numeric, strict=True)
        )
        print("  ".join(padded).rstrip())
