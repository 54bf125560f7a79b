"""The memory budget, and the scratch files that take what does not fit it."""

from __future__ import annotations

import ctypes
import mmap
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import DTypeLike

from classmark.runtime.arrays import Array, frozen
from classmark.runtime.errors import ClassmarkError, SettingError
from classmark.runtime.pool import holding

DEFAULT_BUDGET, LEAST_BUDGET = 2 << 30, 64 << 20
# An entry is 8 bytes. A step holds a few blocks, and makes a few temporary copies of one.
_BUDGET_AN_ENTRY = 128
_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([MGT])(?:i?B)?\s*", re.IGNORECASE)
_STATUS = Path("/proc/self/statm")

_budget: ContextVar[tuple[int, Path | None]] = ContextVar("room", default=(DEFAULT_BUDGET, None))
_maps: WeakSet[mmap.mmap] = WeakSet()
_maps_lock = threading.Lock()


def budget_of(size: int | str | None) -> int:
    """Return the bytes meant by a number, or by a size such as "4G" or "500 MiB"."""
    if size is None:
        return DEFAULT_BUDGET
    amount = size if isinstance(size, int) else 0
    if isinstance(size, str) and (match := _SIZE.fullmatch(size)):
        amount = int(float(match[1]) * 1024 ** ("MGT".index(match[2].upper()) + 2))
    if amount < LEAST_BUDGET:
        raise SettingError(
            f"memory must be a size of {LEAST_BUDGET >> 20}M or more, such as 4G, not {size!r}."
        )
    return amount


def using(budget: int, folder: Path | None = None) -> AbstractContextManager[None]:
    """Give the work inside a budget, and a folder for scratch files: by default, the system's."""
    return holding(_budget, (budget, folder))


def block_size() -> int:
    """Return how many entries of sparse rows a step may hold at once."""
    return max(1, _budget.get()[0] // _BUDGET_AN_ENTRY)


class SpillFile:
    """An array that grows in a file with no name, which not even a killed process leaves behind."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype, self._folder = np.dtype(dtype), _budget.get()[1]
        with self._reporting():
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115

    def __enter__(self) -> SpillFile:
        return self

    def __exit__(self, *_: object) -> None:
        with self._reporting():
            self._file.close()

    def append(self, values: Array) -> None:
        # Written and not mapped: a full disk is then an error, and not a bus fault.
        with self._reporting():
            self._file.write(frozen(values, self._dtype).data)

    def array(self) -> Array:
        """Return all that was appended, mapped. The file lasts as long as the array."""
        if not self._file.tell():
            return np.zeros(0, self._dtype)
        with self._reporting():
            self._file.flush()
            mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        watch(array := np.frombuffer(mapped, self._dtype))
        return array

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ClassmarkError(
                f"Cannot keep scratch files in {self._folder or tempfile.gettempdir()}: "
                f"{error.strerror or error}. Make room there, or allow more memory with --memory."
            ) from error


def watch(array: Array) -> None:
    """If the array lies in a mapped file, let `release` drop that file's pages."""
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    # A writable map may hold changes, which dropping its pages would lose.
    if isinstance(owner, memoryview) and isinstance(owner.obj, mmap.mmap):
        with memoryview(owner.obj) as whole, _maps_lock:
            if whole.readonly:
                _maps.add(owner.obj)


def crowded() -> bool:
    """Return whether this process holds over half its budget. Only Linux tells."""
    try:
        pages = int(_STATUS.read_text().split()[1])
    except OSError:
        return False
    return 2 * pages * mmap.PAGESIZE > _budget.get()[0]


def release() -> None:
    """If memory is short, unmap the pages read so far. The system's cache still has them."""
    if crowded():
        with _maps_lock:
            maps = list(_maps)
        for mapped in maps:
            mapped.madvise(mmap.MADV_DONTNEED)


def release_freed() -> None:
    """Hand freed memory back to the system, since allocators keep it for each thread."""
    if (arrow := sys.modules.get("pyarrow")) is not None:
        arrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
