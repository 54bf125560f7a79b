"""Keeps Python's cycle collector from rescanning the heap while many small objects are made."""

from __future__ import annotations

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_YOUNG_OBJECTS = 200_000


@contextmanager
def paused() -> Iterator[None]:
    """Pause the collector for a short step. The thread that paused it resumes it."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def for_one_command() -> None:
    """Collect seldom, since most objects of a short process last until it ends."""
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)
