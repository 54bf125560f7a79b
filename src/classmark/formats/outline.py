"""Finds the elements of plain XML with array operations, and builds no tree.

A PubMed file has some 200 elements a record, of which a tenth are needed, and building the tree
is most of a parser's time. Anything unusual raises `Unusual`, and is left to lxml.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from classmark.base.arrays import Array
from classmark.formats import limits

#: The mask that keeps the first n bytes of a word.
_MASKS = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_REFERENCE = re.compile(r"&(?:#(\d{1,7});|#x([\da-fA-F]{1,6});|([a-z]+);)?")
_TAG = re.compile(r"<[^>]*>")


class Unusual(Exception):
    """The XML has comments, CDATA, a fault, or a layout that the quick way does not follow."""


@dataclass(frozen=True, slots=True)
class Elements:
    """Elements in document order: their opening tags, and the record that each belongs to."""

    tags: Array
    records: Array


def words_of(data: bytes) -> Array:
    """The eight bytes at each position, as one number, with zeros past the end."""
    return np.ndarray((len(data) + 25,), "<u8", data + bytes(32), strides=(1,))


def word(text: bytes) -> int:
    return int.from_bytes(text, "little")


def begin_with(words: Array, text: bytes) -> Array:
    found: Array = (words if len(text) == 8 else words & _MASKS[len(text)]) == word(text)
    return found


class Outline:
    def __init__(self, data: bytes) -> None:
        self.data = data
        codes, self.words = np.frombuffer(data, np.uint8), words_of(data)
        marks = np.flatnonzero((codes | 2) == ord(">"))  # This is true of "<" and ">" alone.
        if not len(marks) or len(marks) % 2:
            raise Unusual
        #: Where each tag's "<" and ">" stand.
        self.starts, self.ends = marks[::2].copy(), marks[1::2].copy()
        heads = self.words[self.starts]
        first, second = heads.view(np.uint8)[::8], heads.view(np.uint8)[1::8]
        special = (second == ord("!")) | (second == ord("?"))
        if special.any() or (first != ord("<")).any() or (codes[self.ends] != ord(">")).any():
            raise Unusual
        closing, empty = second == ord("/"), codes[self.ends - 1] == ord("/")
        depth = np.cumsum(1 - 2 * closing.view(np.int8) - empty.view(np.int8), dtype=np.int32)
        if depth[-1] or depth.min() < 0 or depth.max() > limits.NESTING:
            raise Unusual
        self._levels = (depth + (closing | empty)).astype(np.int8)
        self._heads = heads
        # Within a level, opening and closing tags alternate.
        order = np.argsort(np.where(empty, np.int8(0), self._levels), kind="stable")
        opening, closers = order[np.count_nonzero(empty) :].reshape(-1, 2).T
        shared = _MASKS[np.minimum(self.ends[closers] - self.starts[closers] - 2, 6)]
        if (((heads[opening] >> 8) ^ (heads[closers] >> 16)) & shared).any():
            raise Unusual
        self._closers = np.arange(len(heads))
        self._closers[opening] = closers
        self._outermost = np.flatnonzero((self._levels == 1) & ~closing)

    def records(self, name: str) -> Elements:
        """The outermost elements, which must all have this name."""
        if len(self._named(self._outermost, name)) != len(self._outermost):
            raise Unusual
        return Elements(self._outermost, np.arange(len(self._outermost)))

    def children(self, parents: Elements, name: str) -> Elements:
        if not len(parents.tags):
            return parents
        tags = np.flatnonzero(begin_with(self._heads, f"<{name}".encode()[:8]))
        tags = self._named(tags[self._levels[tags] == self._levels[parents.tags[0]] + 1], name)
        owners = np.searchsorted(parents.tags, tags) - 1
        inside = (owners >= 0) & (tags < self._closers[parents.tags[owners]])
        return Elements(tags[inside], parents.records[owners[inside]])

    def _named(self, tags: Array, name: str) -> Array:
        for at in range(0, len(name), 8):
            found = self.words[self.starts[tags] + 1 + at]
            tags = tags[begin_with(found, name[at : at + 8].encode())]
        after = self.words[self.starts[tags] + 1 + len(name)] & 0xFF
        named: Array = tags[(after <= ord(" ")) | (after == ord(">")) | (after == ord("/"))]
        return named

    def contents(self, tags: Array) -> list[bytes]:
        """What stands between each opening tag and its closing one, markup included."""
        starts, stops = self.ends[tags] + 1, self.starts[self._closers[tags]]
        return list(map(self.data.__getitem__, map(slice, starts.tolist(), stops.tolist())))


def plain_text(content: bytes) -> str:
    """The text of XML content, without its tags and with its references resolved."""
    try:
        return _REFERENCE.sub(_character, _TAG.sub("", content.decode()))
    except (ValueError, KeyError):
        raise Unusual from None


def _character(reference: re.Match[str]) -> str:
    decimal, hexadecimal, name = reference.groups()
    if not (decimal or hexadecimal):
        return _ENTITIES[name]
    character = chr(int(decimal) if decimal else int(hexadecimal, 16))
    character.encode()  # Refuses half of a surrogate pair.
    return character
