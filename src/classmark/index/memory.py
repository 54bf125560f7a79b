"""Gives freed memory back between the stages of a large training."""

from __future__ import annotations

import ctypes
import sys


def release_freed() -> None:
    """Allocators keep what each thread has freed, so the next stage would pile on top of it."""
    if (arrow := sys.modules.get("pyarrow")) is not None:
        arrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
