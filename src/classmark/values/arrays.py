"""Array types, and the bundle: the unit in which arrays are stored."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


def frozen(values: Any, dtype: DTypeLike = None) -> Array:
    """A read-only, contiguous view. Kernels compile once for each type, flags included."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


def offsets_of(lengths: Any) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def joined_offsets(parts: list[Array]) -> Array:
    """The offsets of several ragged arrays laid end to end."""
    return offsets_of(np.concatenate([np.diff(part) for part in parts] or [np.zeros(0, np.int64)]))


class Bundle:
    """Named arrays that are written together and never change.

    The store's subclass maps a file and checks each block before handing it out.
    """

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = {name: frozen(array) for name, array in arrays.items()}

    def names(self) -> list[str]:
        return list(self._arrays)

    def length(self, name: str) -> int:
        """The array's first dimension, without reading it."""
        return len(self._arrays[name])

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def partly(self, name: str, starts: Array, stops: Array) -> Array:
        """The whole array, for a caller that reads only `array[start:stop]` of each pair."""
        return self._arrays[name]

    @property
    def checked(self) -> bool:
        """Whether all of it may be read, so that working out ranges for `partly` is needless."""
        return True
