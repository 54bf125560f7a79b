"""Runs a library's parser in a process of its own, with a cap on memory and processor time.

A native parser allocates whatever a file tells it to, and aborts or panics when that fails.
Only Linux applies the caps; elsewhere the process still keeps a crash from the caller.
"""

from __future__ import annotations

import gc
import io
import os
import pickle
import re
import sys
from collections.abc import Callable
from typing import TypeVar, cast

Result = TypeVar("Result")

#: How Python, Rust, Arrow and the workbook library say that they have run out of room.
_NO_ROOM = re.compile(r"MemoryError|memory allocation|bad_alloc|alloc of size|Cell limit exceeded")
_SETTINGS = {
    "OPENBLAS_NUM_THREADS": "1",
    "RUST_BACKTRACE": "0",
    # Arrow's usual allocator reserves far more addresses than it fills.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


class Exhausted(Exception):
    """The work passed a cap."""


class Failed(Exception):
    """The work raised an error or crashed."""


def confined(work: Callable[..., Result], *arguments: object, memory: int, seconds: int) -> Result:
    """`work(*arguments)`. Its module is imported anew each time, so that should be a light one."""
    # Imported here, to spare the new process.
    import signal
    import subprocess
    import tempfile
    from contextlib import suppress

    from classmark.formats import workers

    if not workers.available():
        try:
            return work(*arguments)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # Rust's panic is no Exception.
            raise _failure(f"{type(error).__name__}: {error}") from None
    with tempfile.TemporaryFile() as report:
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        paths = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        with subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=report,
            env=os.environ | _SETTINGS | paths,
        ) as process:
            assert process.stdin and process.stdout
            try:
                with suppress(EOFError, OSError, pickle.UnpicklingError):
                    with process.stdin as job:
                        pickle.dump((work, arguments, memory, seconds), job)
                    return cast(Result, pickle.load(process.stdout))
                process.stdout.close()
                process.wait()
            finally:
                process.kill()
        if sys.platform == "linux" and process.returncode == -signal.SIGKILL:
            raise Exhausted
        report.seek(0)
        raise _failure(report.read().decode(errors="replace"))


def _failure(report: str) -> Exception:
    if _NO_ROOM.search(report):
        return Exhausted()
    last = report.strip().rpartition("\n")[2]
    return Failed(re.sub(r"^[\w.]+: ", "", last)[:200] or "its reader stopped")


def serve() -> None:
    work, arguments, memory, seconds = pickle.load(sys.stdin.buffer)
    if sys.platform == "linux":
        _cap(memory, seconds)
    gc.disable()
    reply = io.BytesIO()
    pickler = pickle.Pickler(reply)
    # Each use of a shared value is then written out, and so counts towards the cap.
    pickler.fast = True
    pickler.dump(work(*arguments))
    sys.stdout.buffer.write(reply.getbuffer())


def _cap(memory: int, seconds: int) -> None:
    import resource

    with open("/proc/self/statm") as sizes:  # noqa: PTH123 - pathlib is slow to import.
        in_use = int(sizes.read().split()[0]) * resource.getpagesize()
    caps = {
        resource.RLIMIT_AS: in_use + memory,
        resource.RLIMIT_CPU: seconds,
        resource.RLIMIT_CORE: 0,
    }
    for kind, cap in caps.items():
        least = min({cap, *resource.getrlimit(kind)} - {resource.RLIM_INFINITY})
        resource.setrlimit(kind, (least, least))
