"""Plain aligned tables for standard output."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from classmark.cli.terminal import printable


def cell(value: Any) -> str:
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))


def print_table(rows: Iterable[Sequence[Any]], header: Sequence[str] = ()) -> None:
    """Columns of numbers align right. Nothing is cut short or wrapped, so it suits pipes too."""
    from rich.cells import cell_len

    def padded(values: Sequence[Any], head: Sequence[str]) -> list[str]:
        texts = list(map(cell, [*head, *values]))
        sizes = [len(text) if text.isascii() else cell_len(text) for text in texts]
        width = max(sizes)
        pad = str.rjust if all(isinstance(v, int | float) for v in values) else str.ljust
        return [pad(t, width + len(t) - size) for t, size in zip(texts, sizes, strict=True)]

    columns = [
        padded(values, header[at : at + 1]) for at, values in enumerate(zip(*rows, strict=True))
    ]
    sys.stdout.writelines("  ".join(line).rstrip() + "\n" for line in zip(*columns, strict=True))
