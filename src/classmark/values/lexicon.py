"""Numbers for strings: terms, labels and document ids."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from classmark.base.arrays import Array, frozen
from classmark.kernels import words
from classmark.values.bundle import Bundle
from classmark.values.strings import Strings


def _padded(strings: Strings) -> tuple[Array, Array]:
    data = np.concatenate([strings.used, np.zeros(words.PADDING, np.uint8)])
    return frozen(data), frozen(strings.offsets - strings.offsets[0])


def _slots(data: Array, offsets: Array, capacity: int) -> Array:
    slots = np.zeros(1 << (2 * capacity).bit_length(), np.uint32)
    words.place(frozen(data), frozen(offsets), slots)
    return slots


class Interner:
    """Numbers strings in order of first sight. It belongs to one thread."""

    def __init__(self, capacity: int = 255) -> None:
        capacity = (1 << max(capacity, 1).bit_length()) - 1
        self._data = np.zeros(16 * capacity + words.PADDING, np.uint8)
        self._offsets = np.zeros(capacity + 1, np.int64)
        self._slots = _slots(self._data, self._offsets[:1], capacity)
        self._count = np.zeros(1, np.int64)

    @property
    def strings(self) -> Strings:
        return Strings(self._data, self._offsets[: self._count[0] + 1])

    def add(self, strings: Strings) -> Array:
        ids = np.empty(len(strings), np.uint32)
        self.add_ranges(*_padded(strings), 1, ids)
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
    """The distinct strings, none of which may be empty, and each string's number among them."""
    interner = Interner(min(len(strings), 1 << 18))
    ids = interner.add(strings)
    return interner.strings, ids


def hash_table(strings: Strings) -> dict[str, Array]:
    """The arrays of one part of a lexicon, for distinct strings."""
    data, offsets = _padded(strings)
    slots = _slots(data, offsets, len(strings))
    return {"keys.data": data, "keys.offsets": offsets, "keys.slots": slots}


class Lexicon:
    """An immutable numbering. Growth adds a part, so a small update stores little."""

    def __init__(self, parts: Sequence[Bundle] = ()) -> None:
        self.parts = tuple(parts)
        self._firsts = np.cumsum([0, *(part.length("keys.offsets") - 1 for part in parts)])

    @classmethod
    def of(cls, strings: Strings) -> Lexicon:
        return cls([Bundle(hash_table(strings))])

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def __getitem__(self, number: int) -> str:
        part = int(np.searchsorted(self._firsts, number, "right")) - 1
        return Strings.stored(self.parts[part], "keys")[number - int(self._firsts[part])]

    def strings(self) -> Strings:
        return Strings.concatenate([Strings.stored(part, "keys") for part in self.parts])

    def find(self, strings: Strings) -> Array:
        """Each string's number, or -1."""
        numbers = np.full(len(strings), -1, np.int64)
        source, found = _padded(strings), np.empty_like(numbers)
        for first, part in zip(self._firsts, self.parts, strict=False):
            words.find(*source, part["keys.data"], part["keys.offsets"], part["keys.slots"], found)
            np.add(found, first, out=numbers, where=found >= 0)
        return numbers

    def extended(self, strings: Strings) -> tuple[Lexicon, Array]:
        """A lexicon that has all the strings, and their numbers. Old numbers stay."""
        numbers = self.find(strings)
        missing = np.flatnonzero(numbers < 0)
        if not len(missing):
            return self, numbers
        tail, ids = distinct(strings.take(missing) if self.parts else strings)
        numbers[missing] = ids.astype(np.int64) + len(self)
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
