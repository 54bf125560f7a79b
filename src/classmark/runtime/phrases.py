"""Numbers and lists, as messages word them."""

from __future__ import annotations

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(items: Sequence[str], most: int = 8, between: str = ", ", then: str = " and ") -> str:
    """Join the first `most` items, and say how many are left out."""
    rest = len(items) - most
    return between.join(items[:most]) + (f"{then}{rest:,} more" if rest > 0 else "")
