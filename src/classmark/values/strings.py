"""Many strings in one UTF-8 buffer, laid out as Arrow's large_string."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, repeat

import numpy as np

from classmark.base.arrays import Array, frozen, joined_offsets, offsets_of
from classmark.values.bundle import Bundle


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
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets_of(lengths))

    @classmethod
    def blank(cls, count: int) -> Strings:
        return cls(np.zeros(0, np.uint8), np.zeros(count + 1, np.int64))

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
    def lengths(self) -> Array:
        """In bytes."""
        return self.offsets[1:] - self.offsets[:-1]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> str:
        return str(self.data[self.offsets[index] : self.offsets[index + 1]].data, "utf-8")

    def __iter__(self) -> Iterator[str]:
        return (str(view, "utf-8") for view in self.views())

    def views(self) -> Iterator[memoryview]:
        data = self.data.data
        return (data[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def slice(self, span: slice) -> Strings:
        return Strings(self.data, self.offsets[span.start : span.stop + 1])

    def take(self, indices: Array) -> Strings:
        from classmark.kernels.ragged import take_ranges  # Here, so that readers need no Numba.

        return Strings(*take_ranges(self.data, self.offsets, indices))

    def blanked(self, mask: Array) -> Strings:
        """The same strings, with the masked ones made empty."""
        return Strings(self.take(np.flatnonzero(~mask)).data, offsets_of(self.lengths * ~mask))

    @classmethod
    def of_lines(cls, lines: bytes) -> Strings:
        """The inverse of `lines`."""
        data = np.frombuffer(lines, np.uint8)
        breaks = np.flatnonzero(data == ord("\n"))
        return cls(data[data != ord("\n")], np.append(0, breaks - np.arange(len(breaks))))

    def lines(self) -> bytes:
        """Each string and a newline, so that one call can work on all of them."""
        data = np.full(len(self.used) + len(self), ord("\n"), np.uint8)
        is_text = np.ones(len(data), np.bool_)
        is_text[self.offsets[1:] - self.offsets[0] + np.arange(len(self))] = False
        data[is_text] = self.used
        return data.tobytes()
