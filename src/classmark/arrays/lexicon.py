"""Numbers for strings: terms, labels and document ids."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import cast

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.strings import Strings
from classmark.kernels import words
from classmark.runtime.arrays import PADDING, Array, frozen

#: The arrays of one part of a lexicon.
KEYS = ("keys.data", "keys.offsets", "keys.slots")


def _slot_count(capacity: int) -> int:
    return 1 << (2 * capacity).bit_length()


def _slots(data: Array, offsets: Array, capacity: int) -> Array:
    slots = np.zeros(_slot_count(capacity), np.uint32)
    words.place(frozen(data), frozen(offsets), slots)
    return slots


class Interner:
    """Numbers strings in order of first sight. It belongs to one thread."""

    def __init__(self, capacity: int = 255) -> None:
        capacity = (1 << max(capacity, 1).bit_length()) - 1
        self._data = np.zeros(16 * capacity + PADDING, np.uint8)
        self._offsets = np.zeros(capacity + 1, np.int64)
        self._slots = np.zeros(_slot_count(capacity), np.uint32)
        self._count = np.zeros(1, np.int64)

    def __len__(self) -> int:
        return int(self._count.item())

    @property
    def strings(self) -> Strings:
        return Strings(self._data, self._offsets[: len(self) + 1])

    def table(self) -> dict[str, Array]:
        """Return the `hash_table` of its strings. Nothing may be added afterwards."""
        strings = self.strings
        if len(self._slots) != _slot_count(len(strings)):
            return hash_table(strings)
        arrays = self._data[: strings.size + PADDING], strings.offsets, self._slots
        return dict(zip(KEYS, arrays, strict=True))

    def add(self, strings: Strings) -> Array:
        """Add the strings that are new, and return each string's number."""
        ids = np.empty(len(strings), np.uint32)
        self.add_ranges(strings.padded(), strings.offsets, 1, ids)
        return ids

    def add_ranges(self, source: Array, bounds: Array, step: int, ids: Array) -> None:
        """Number ranges of a padded buffer: offsets if `step` is 1, start-stop pairs if 2."""
        source, bounds, done = frozen(source), frozen(bounds, np.int64), 0
        while True:
            table = self._data, self._offsets, self._slots, self._count
            done += words.intern(source, bounds[done * step :], step, *table, ids[done:])
            if done == len(ids):
                return
            self._grow()

    def _grow(self) -> None:
        if self._count[0] + 1 == len(self._offsets):
            self._slots = _slots(self._data, self._offsets, 4 * len(self._offsets) - 1)
            self._offsets = _enlarged(self._offsets)
        else:
            self._data = _enlarged(self._data)


def _enlarged(array: Array) -> Array:
    larger = np.zeros(4 * len(array), array.dtype)
    larger[: len(array)] = array
    return larger


def distinct(strings: Strings) -> tuple[Strings, Array]:
    """Return the distinct strings and each string's number among them. None may be empty."""
    interner, ids = _interned(strings)
    return interner.strings, ids


def _interned(strings: Strings) -> tuple[Interner, Array]:
    interner = Interner(min(len(strings), 1 << 18))
    return interner, interner.add(strings)


def hash_table(strings: Strings) -> dict[str, Array]:
    """Return the arrays of one part of a lexicon, for distinct strings."""
    data = np.concatenate([strings.used, np.zeros(PADDING, np.uint8)])
    offsets = strings.offsets - strings.offsets[0]
    return dict(zip(KEYS, (data, offsets, _slots(data, offsets, len(strings))), strict=True))


class Lexicon:
    """An immutable numbering. Growth adds a part, so a small update stores little."""

    def __init__(self, parts: Sequence[Bundle] = ()) -> None:
        self.parts = tuple(parts)
        self._firsts = list(accumulate((p.length("keys.offsets") - 1 for p in parts), initial=0))

    @classmethod
    def of(cls, strings: Strings) -> Lexicon:
        return cls([Bundle(hash_table(strings))])

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, number: int) -> str:
        part = bisect_right(self._firsts, number) - 1
        return Strings.stored(self.parts[part], "keys")[number - self._firsts[part]]

    def strings(self) -> Strings:
        return Strings.concatenate([Strings.stored(part, "keys") for part in self.parts])

    def find(self, strings: Strings) -> Array:
        """Return each string's number, or -1."""
        if not self.parts:
            return np.full(len(strings), -1, np.int64)
        source, offsets, numbers = strings.padded(), strings.offsets, None
        for first, part in zip(self._firsts, self.parts, strict=False):
            local = np.empty(len(offsets) - 1, np.int64)
            words.find(source, offsets, *map(part.__getitem__, KEYS), local)
            numbers = local if numbers is None else np.add(local, first, numbers, where=local >= 0)
        return cast(Array, numbers)

    def numbered(self, strings: Strings) -> tuple[Strings, Array]:
        """Return the distinct unknown strings, and all numbers as if those were appended.

        An empty string has the number -1.
        """
        numbers = self.find(strings)
        missing = np.flatnonzero((numbers < 0) & (strings.lengths > 0))
        if not len(missing):
            return Strings.blank(0), numbers
        tail, ids = distinct(strings.take(missing) if len(missing) < len(strings) else strings)
        numbers[missing] = ids.astype(np.int64) + len(self)
        return tail, numbers

    def extended(self, strings: Strings) -> tuple[Lexicon, Array]:
        """Return a lexicon that has all the strings, and their numbers. Old numbers stay."""
        if not self.parts and len(strings) and strings.lengths.all():
            interner, ids = _interned(strings)
            return Lexicon([Bundle(interner.table())]), ids.astype(np.int64)
        tail, numbers = self.numbered(strings)
        if not len(tail):
            return self, numbers
        parts = list(self.parts)
        while parts and parts[-1].length("keys.offsets") < 8 * len(tail) + 1024:
            tail = Strings.concatenate([Strings.stored(parts.pop(), "keys"), tail])
        return Lexicon([*parts, Bundle(hash_table(tail))]), numbers

    def without(self, numbers: Array) -> Lexicon:
        """Erase strings and leave gaps, so that the other numbers stay."""
        erased = np.zeros(len(self), np.bool_)
        erased[numbers] = True
        parts = list(self.parts)
        for place, first in enumerate(self._firsts[:-1]):
            if (gaps := erased[first : self._firsts[place + 1]]).any():
                kept = Strings.stored(parts[place], "keys").blanked(gaps)
                parts[place] = Bundle(hash_table(kept))
        return Lexicon(parts)
