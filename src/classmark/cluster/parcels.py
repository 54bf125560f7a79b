"""Values on their way to or from a worker. Large arrays go by the shared folder, and are mapped."""

from __future__ import annotations

import io
import mmap
import pickle
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.cluster.shared import SharedFolder
from classmark.index.index import Index
from classmark.runtime import spill
from classmark.store.bundle_file import Entry, MappedBundle
from classmark.store.folder import reporting

_SMALL_BYTES = 1 << 16
# A smaller file is read, since each map keeps a descriptor open and results can be many.
_WORTH_MAPPING = 4 << 20


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, MappedBundle):
            return _reopened, (value.path.parent, value.entry, value.checked)
        if isinstance(value, Index):  # Without what it has cached, which can be large.
            return Index, tuple(vars(replace(value)).values())
        return NotImplemented


def _reopened(folder: Path, entry: Entry, checked: bool) -> MappedBundle:
    with reporting("share with a worker", folder):
        return MappedBundle(folder, entry, just_written=checked)


@dataclass(frozen=True)
class Parcel:
    """The pickle itself travels through Dask: nothing in the folder is ever unpickled."""

    pickled: bytes
    path: Path | None = None
    #: Where each large array lies in that file, and whether it is read-only.
    arrays: tuple[tuple[int, int, bool], ...] = ()

    @classmethod
    def of(cls, value: Any, folder: SharedFolder | None) -> Parcel:
        large: list[memoryview] = []

        def stays(buffer: pickle.PickleBuffer) -> bool:
            if folder is None or (raw := buffer.raw()).nbytes < _SMALL_BYTES:
                return True
            large.append(raw)
            return False

        _Pickler(stream := io.BytesIO(), 5, buffer_callback=stays).dump(value)
        if folder is None or not large:
            return cls(stream.getvalue())
        entry = folder.write(Bundle({str(n): np.asarray(raw) for n, raw in enumerate(large)}))
        starts = (start for _, _, start in entry["arrays"].values())
        places = (
            (at, at + raw.nbytes, raw.readonly) for at, raw in zip(starts, large, strict=True)
        )
        return cls(stream.getvalue(), folder.path / entry["file"], tuple(places))

    def open(self) -> Any:
        if self.path is None:
            return pickle.loads(self.pickled)
        with reporting("share with a worker", self.path.parent), self.path.open("rb") as file:
            if self.arrays[-1][1] < _WORTH_MAPPING:
                whole = np.frombuffer(file.read(), np.uint8)
            else:
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                whole = np.frombuffer(mapped, np.uint8)
        spill.watch(whole)
        # Kernels are compiled for read-only and writable arrays apart, so each stays as it was.
        buffers = (whole[a:b] if fixed else whole[a:b].copy() for a, b, fixed in self.arrays)
        return pickle.loads(self.pickled, buffers=buffers)

    def discard(self) -> None:
        """What was opened stays readable."""
        if self.path is not None:
            with suppress(OSError):  # Windows keeps a mapped file, until the job clears up.
                self.path.unlink()

    def take(self) -> Any:
        value = self.open()
        self.discard()
        return value
