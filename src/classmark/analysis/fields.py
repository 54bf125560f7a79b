"""The fields beside a text, such as its journal, its authors or a price: their terms and storage.

A segment stores each as a column of strings, under its name with a mark for its kind in front.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping

from classmark.arrays.strings import Strings
from classmark.runtime.arrays import Array

_WORDS, _NUMBERS = "@", "#"
#: What stands between the items of a list in one cell.
SEPARATOR = "; "
_ITEM = re.compile(r"[^;|\n]+")
_WORD = re.compile(r"[\w+#]+")
_NUMBER = re.compile(r"[-+]?\d{1,15}(\.\d*)?([eE][-+]?\d\d?)?", re.ASCII)
#: A paper can have thousands of authors, of whom the first few say enough.
_MOST_ITEMS = 32


def stored_columns(attributes: Mapping[str, Array | Strings]) -> dict[str, Strings]:
    """Return a batch's attributes as a segment stores them."""
    columns = {}
    for name, cells in attributes.items():
        if isinstance(cells, Strings):
            columns[_WORDS + name] = cells
        else:
            spelled = ("" if math.isnan(cell) else repr(cell) for cell in cells.tolist())
            columns[_NUMBERS + name] = Strings.of(cell.removesuffix(".0") for cell in spelled)
    return columns


def field_names(stored: Iterable[str]) -> list[str]:
    """Return the names of the fields among stored columns, without the title and the text."""
    return sorted({key[1:] for key in stored if key[0] in (_WORDS, _NUMBERS)})


def cells_of(stored: Mapping[str, Strings], row: int) -> dict[str, float | str | None]:
    """Return one document's filled fields, as they were given."""
    cells = ((key, stored[key][row]) for key in stored if key[0] in (_WORDS, _NUMBERS))
    return {key[1:]: float(cell) if key[0] == _NUMBERS else cell for key, cell in cells if cell}


def without_fields(stored: Mapping[str, Strings], masks: Mapping[str, Array]) -> dict[str, Strings]:
    """Return the columns, with each named field emptied in the documents that its mask marks."""
    return {
        key: cells.blanked(masks[key[1:]]) if key[0] in (_WORDS, _NUMBERS) else cells
        for key, cells in stored.items()
    }


def cell_terms(cell: str) -> list[str]:
    """Return a cell's items, without case or punctuation. A number also gives ranges around it."""
    if _NUMBER.fullmatch(cell := unicodedata.normalize("NFKC", cell).strip()):
        digits, exponent = f"{float(cell):+.14e}".split("e")
        # 1987 is also "a thousand or so", "1xxx", "19xx" and "198x".
        return [f"={digits[:stop]}e{exponent}" for stop in (1, 2, 4, 5, None)]
    items = (
        " ".join(_WORD.findall(item)) or item.strip() for item in _ITEM.findall(cell.casefold())
    )
    return list(dict.fromkeys(filter(None, items)))[:_MOST_ITEMS]


def field_cells(stored: Mapping[str, Strings], name: str, count: int) -> list[str]:
    """Return one field of so many documents as text, whether it holds words or numbers."""
    columns = [stored[key].decoded() for key in (_WORDS + name, _NUMBERS + name) if key in stored]
    return list(map("".join, zip(*columns, strict=True))) or [""] * count


def fields_conflict(one: Mapping[str, object], other: Mapping[str, object]) -> bool:
    """Return whether some field is filled in both of two documents, and differs."""

    def terms(cell: object) -> set[str]:
        return set() if cell is None else set(cell_terms(str(cell)))

    pairs = ((terms(one[name]), terms(other[name])) for name in one.keys() & other.keys())
    return any(first and second and first != second for first, second in pairs)
