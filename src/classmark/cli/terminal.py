"""Progress bars and notes, on standard error."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from classmark.runtime.progress import Advance

if TYPE_CHECKING:
    from rich.progress import Progress

# Quick work shows no bar, and spares the import of Rich.
_PATIENCE_SECONDS = 0.4
_CONTROLS = {
    code: " " if chr(code).isspace() else "\ufffd" for code in (*range(32), *range(127, 160))
}


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return text if text.isprintable() else text.translate(_CONTROLS)


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


class Terminal:
    """A progress listener. Bars show only on a terminal, and vanish when their work is done."""

    def __init__(self, quiet: bool = False) -> None:
        self.quiet = quiet
        self._bars: Progress | None = None
        self._lock = threading.Lock()

    def note(self, message: str) -> None:
        if not self.quiet:
            say(message)

    @contextmanager
    def task(self, name: str, total: int | None) -> Iterator[Advance]:
        done, bar, started = 0, None, time.monotonic()
        visible = not self.quiet and sys.stderr.isatty()

        def advance(amount: int) -> None:
            nonlocal done, bar
            with self._lock:
                done += amount
                if visible and time.monotonic() - started >= _PATIENCE_SECONDS:
                    bars = self._started()
                    bar = bars.add_task(name, total=total) if bar is None else bar
                    bars.update(bar, completed=done)

        # Work that is slow to make its first step gets its bar all the same.
        timer = threading.Timer(_PATIENCE_SECONDS, advance, [0])
        timer.daemon = True
        if visible:
            timer.start()
        try:
            yield advance
        finally:
            timer.cancel()
            with self._lock:
                visible = False
                if bar is not None and self._bars is not None:
                    self._bars.remove_task(bar)
                    if not self._bars.tasks:
                        self._bars.stop()
                        self._bars = None

    def _started(self) -> Progress:
        if self._bars is None:
            from rich.console import Console
            from rich.progress import Progress

            # Results that go to the same terminal are printed above the bars.
            self._bars = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
            )
            self._bars.start()
        return self._bars
