"""Full copies, in memory, of the long rows of a stored table of terms x labels.

They hold the same weights, so scores are the same with them or without.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.rows import Rows
from classmark.kernels.scores import LANES, fill_table
from classmark.runtime.arrays import Array, frozen

# All rows are copied if there are few labels, or else those that have one cell in `_LONG` filled.
_FEW_LABELS, _LONG, _MOST_CELLS = 128, 8, 1 << 23
_MANY_DOCUMENTS = 128


class Copies(NamedTuple):
    #: Each term's row in `table`, or -1.
    places: Array
    table: Array


NO_COPIES = Copies(frozen((), np.int32), frozen(np.zeros((0, 0)), np.float32))


@dataclass
class _Use:
    documents: int = 0
    copies: Copies = NO_COPIES


_uses: WeakKeyDictionary[Bundle, dict[tuple[str, int], _Use]] = WeakKeyDictionary()


def copies_of(bundle: Bundle, name: str, labels: int, documents: int) -> Copies:
    """To score so many more documents. None are made until enough have come to repay them."""
    use = _uses.setdefault(bundle, {}).setdefault((name, labels), _Use())
    use.documents += documents
    if use.copies is NO_COPIES and use.documents >= _MANY_DOCUMENTS:
        use.copies = _copied(bundle, name, labels)
    return use.copies


def _copied(bundle: Bundle, name: str, labels: int) -> Copies:
    lengths, width = np.diff(bundle[f"{name}.offsets"]), labels + -labels % LANES
    most, terms = _MOST_CELLS // max(1, width), np.arange(len(lengths))
    if labels > _FEW_LABELS or len(terms) > most:
        terms = np.flatnonzero(lengths * _LONG >= labels)
        terms = np.sort(terms[np.argsort(-lengths[terms])[:most]])
    places, table = np.full(len(lengths), -1, np.int32), np.zeros((len(terms), width), np.float32)
    places[terms] = np.arange(len(terms))
    fill_table(*Rows.stored(bundle, name, labels, terms).parts, terms, table)
    return Copies(frozen(places), frozen(table))
