"""The bundle: the unit in which arrays are stored."""

from __future__ import annotations

from collections.abc import Mapping

from classmark.runtime.arrays import Array, frozen

Arrays = dict[str, Array]


class Bundle:
    """Named arrays that are written together and never change.

    The store's subclass maps a file and checks each block before handing it out.
    """

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = {name: frozen(array) for name, array in arrays.items()}

    def names(self) -> list[str]:
        return list(self._arrays)

    def arrays(self) -> Arrays:
        return {name: self[name] for name in self.names()}

    def length(self, name: str) -> int:
        """Return the array's first dimension, without reading it."""
        return len(self._arrays[name])

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def partly(self, name: str, starts: Array, stops: Array) -> Array:
        """Return the whole array, to a caller that reads only `array[start:stop]` of each pair."""
        return self._arrays[name]

    @property
    def checked(self) -> bool:
        """Whether all of it may be read, so that working out ranges for `partly` is needless."""
        return True


#: What a ranker has learned, by name.
Parameters = dict[str, Bundle]
