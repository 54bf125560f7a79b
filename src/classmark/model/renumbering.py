"""Numbers an index's terms alphabetically, in every part that goes by term.

Terms are numbered as they are first met, so the plain list of them retells the first documents.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

import numpy as np

from classmark.base.arrays import Array
from classmark.index.snapshot import Arrays, Index
from classmark.values.bundle import Bundle
from classmark.values.lexicon import Lexicon, hash_table
from classmark.values.rows import Rows
from classmark.values.strings import Strings

#: The parts whose sparse tables and named vectors have a row for each term, and the tables' names.
_BY_TERM = {
    "weighting": ("scales",),
    "bayes": ("totals", "odds", "own_zeros", "rest_zeros"),
    "rocchio": ("totals", "weights"),
    "linear": ("weights",),
}
#: The same for `auto`, whose rows are word pairs, then n-grams, then terms.
_BY_COLUMN = {
    "auto.frequencies": ("documents",),
    "auto.view.*": ("scales",),
    "auto.knowledge": ("weights.?",),
    "auto.recent": ("weights.?",),
}
_HALF = np.uint64(32)


class Renumbering:
    def __init__(self, index: Index) -> None:
        self._index, strings = index, index.terms.strings()
        spellings, weighed = list(map(bytes, strings.views())), len(index.weighting.scales)
        # Terms that came after the weighting was learned stay past its end.
        bands = range(weighed), range(weighed, len(strings))
        #: The old number of each term, and the new.
        self.order = np.array(
            [n for band in bands for n in sorted(band, key=spellings.__getitem__)]
        )
        self.numbers = np.argsort(self.order)
        self.terms = Lexicon.of(strings.take(self.order))

    def parts(self, parts: dict[str, Bundle]) -> dict[str, Bundle]:
        changes: dict[str, Arrays] = {}

        def move(plan: Mapping[str, tuple[str, ...]], order: Array) -> None:
            for pattern, names in plan.items():
                for part in filter(_matching(pattern), parts):
                    changes[part] = _moved(parts[part], names, order)

        move(_BY_TERM, self.order)
        # On a sphere, the first row is the added axis.
        lifted = "gis.sphere" in self._index.learned_parts
        order = np.append(0, self.order + 1) if lifted else self.order
        move({"gis": ("weights",), "gis.newcomers": ("weights",)}, order)
        if "gis.sphere" in parts:
            axes = self.numbers[parts["gis.sphere"]["axes"]]
            centre = parts["gis.sphere"]["centre"][np.argsort(axes)]
            changes["gis.sphere"] = {"axes": np.sort(axes), "centre": centre}
        if "stretch" in parts:
            factors = parts["stretch"]["factors"]  # The last is for all later terms.
            moved = np.append(factors.take(self.order, mode="clip"), factors[-1])
            changes["stretch"] = {"factors": moved}
        if "auto.extras" in parts:
            changes["auto.extras"], order = self._extras(parts)
            move(_BY_COLUMN, order)
        return parts | {
            part: Bundle({name: parts[part][name] for name in parts[part].names()} | arrays)
            for part, arrays in changes.items()
        }

    def _extras(self, parts: dict[str, Bundle]) -> tuple[Arrays, Array]:
        """`auto`'s pairs under the new numbers, and the old place of each of its columns."""
        extras = parts["auto.extras"]
        keys = Strings.stored(extras, "keys").used.view("<u8")
        numbers = self.numbers.astype(np.uint64)
        keys = numbers[keys >> _HALF] << _HALF | numbers[keys & np.uint64(0xFFFFFFFF)]
        # A pair that only one document has weighs nothing, and would spell that document out.
        shared = np.flatnonzero(parts["auto.frequencies"]["documents"][: len(keys)] > 1)
        shared = shared[np.argsort(keys[shared])]
        table = Strings(keys[shared].astype("<u8").view(np.uint8), np.arange(len(shared) + 1) * 8)
        first_word = len(keys) + extras.length("grams")
        order = np.concatenate([shared, np.arange(len(keys), first_word), first_word + self.order])
        return hash_table(table), order


def _matching(pattern: str) -> Callable[[str], bool]:
    return lambda name: fnmatchcase(name, pattern)


def _moved(bundle: Bundle, patterns: tuple[str, ...], order: Array) -> Arrays:
    """The vectors and sparse tables of these names, with row `order[i]` as row i."""
    arrays: Arrays = {}
    for pattern in patterns:
        for name in filter(_matching(pattern), bundle.names()):
            arrays[name] = bundle[name][order[order < bundle.length(name)]]
        for key in filter(_matching(f"{pattern}.offsets"), bundle.names()):
            name = key.removesuffix(".offsets")
            rows = Rows.stored(bundle, name, 0)
            # A table has no rows yet for terms that came after it.
            rows = Rows.concatenate([rows, Rows.empty(1, 0)])
            arrays |= rows.take(np.minimum(order, len(rows) - 1)).arrays(name)
    return arrays
