"""Many strings in one UTF-8 buffer, laid out as Arrow's large_string."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Sized
from functools import cache
from itertools import accumulate, pairwise, repeat, starmap
from types import ModuleType

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.runtime.arrays import PADDING, Array, frozen, joined_offsets, offsets_of

_FEW = 32


@cache
def _kernels() -> ModuleType:
    from classmark.kernels import ragged  # Here, so that readers need no Numba.

    return ragged


def _running_lengths(items: Sequence[Sized]) -> Array:
    if len(items) < _FEW:
        return np.array([0, *accumulate(map(len, items))], np.int64)
    return offsets_of(np.fromiter(map(len, items), np.int64, len(items)))


class Strings:
    """String i is `data[offsets[i]:offsets[i + 1]]`. The first offset need not be zero."""

    __slots__ = ("data", "offsets")

    def __init__(self, data: Array, offsets: Array) -> None:
        self.data = frozen(data, np.uint8)
        self.offsets = frozen(offsets, np.int64)

    @classmethod
    def of(cls, strings: Iterable[str]) -> Strings:
        # A lone surrogate becomes one "?", so character offsets still hold.
        encoded = list(map(str.encode, strings, repeat("utf-8"), repeat("replace")))
        return cls(np.frombuffer(b"".join(encoded), np.uint8), _running_lengths(encoded))

    @classmethod
    def blank(cls, count: int) -> Strings:
        return _BLANKS[count] if count < 2 else cls(_BLANKS[0].data, np.zeros(count + 1, np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence[Strings]) -> Strings:
        if len(parts) == 1:
            return parts[0]
        data = np.concatenate([part.used for part in parts] or [np.zeros(0, np.uint8)])
        return cls(data, joined_offsets([part.offsets for part in parts]))

    @classmethod
    def stored(cls, bundle: Bundle, name: str) -> Strings:
        return cls(bundle[f"{name}.data"], bundle[f"{name}.offsets"])

    def arrays(self, name: str) -> dict[str, Array]:
        return {f"{name}.data": self.used, f"{name}.offsets": self.offsets - self.offsets[0]}

    @property
    def used(self) -> Array:
        return self.data[self.offsets[0] : self.offsets[-1]]

    @property
    def size(self) -> int:
        """The total length in bytes."""
        return int(self.offsets.item(-1) - self.offsets.item(0))

    @property
    def lengths(self) -> Array:
        """Each string's length in bytes."""
        return self.offsets[1:] - self.offsets[:-1]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> str:
        return str(self.data[self.offsets[index] : self.offsets[index + 1]].data, "utf-8")

    def __iter__(self) -> Iterator[str]:
        return map(str, self.views(), repeat("utf-8"))

    def views(self) -> Iterator[memoryview]:
        return map(self.data.data.__getitem__, starmap(slice, pairwise(self.offsets.tolist())))

    def slice(self, span: slice) -> Strings:
        if span.start == 0 and span.stop == len(self.offsets) - 1:
            return self
        return Strings(self.data, self.offsets[span.start : span.stop + 1])

    def take(self, indices: Array) -> Strings:
        return Strings(*_kernels().take_ranges(self.data, self.offsets, indices))

    def blanked(self, mask: Array) -> Strings:
        """Return the same strings, with the masked ones made empty."""
        return Strings(self.take(np.flatnonzero(~mask)).data, offsets_of(self.lengths * ~mask))

    def padded(self) -> Array:
        """Return the data, with `PADDING` bytes to spare after the last string."""
        stop = self.offsets.item(-1)
        if len(self.data) >= stop + PADDING:
            return self.data
        data = np.empty(stop + PADDING, np.uint8)
        data[self.offsets[0] : stop] = self.used
        return frozen(data)

    @classmethod
    def of_lines(cls, lines: bytes) -> Strings:
        """Return the strings of newline-terminated lines, as `lines` writes them."""
        data = np.zeros(len(lines) + PADDING, np.uint8)
        offsets = np.zeros(lines.count(b"\n") + 2, np.int64)
        _kernels().split_lines(np.frombuffer(lines, np.uint8), data, offsets)
        return cls(data, offsets[:-1])

    def lines(self) -> bytes:
        """Return the strings as lines, so that one call can work on all of them."""
        lines = np.empty(self.size + len(self), np.uint8)
        _kernels().join_lines(self.data, self.offsets, lines)
        return lines.tobytes()

    def decoded(self) -> list[str]:
        """Return `list(self)`, several times faster for short strings."""
        strings = self.lines().decode().split("\n")
        strings.pop()
        return strings if len(strings) == len(self) else list(self)


_BLANKS = [Strings(np.zeros(0, np.uint8), np.zeros(count + 1, np.int64)) for count in (0, 1)]


class Unencoded:
    """Python's strings, encoded a slice at a time as they are read. `offsets` count characters."""

    def __init__(self, strings: Sequence[str]) -> None:
        self._strings, self.offsets = strings, _running_lengths(strings)

    def slice(self, span: slice) -> Strings:
        return Strings.of(self._strings[span])
