"""Runs parsers in other processes, since Python code on threads shares one core.

`multiprocessing` would either fork a process that has threads or run the user's script again.
These workers are fresh interpreters that import only the function they are sent.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from classmark.base.errors import ClassmarkError
from classmark.base.pool import using_threads
from classmark.formats.ahead import in_order

Job = TypeVar("Job")
Item = TypeVar("Item")


def available() -> bool:
    return "python" in Path(sys.executable or "").name.lower()


def in_processes(
    work: Callable[[Job], Iterable[Item]], jobs: Iterable[Job]
) -> Iterator[Iterator[Item]]:
    """For each job in order, its items. They wait in a private temporary file, not in memory."""
    idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
    started: list[subprocess.Popen[bytes]] = []

    def run(numbered: tuple[int, Job]) -> Path:
        try:
            worker = idle.get_nowait()
        except Empty:
            started.append(worker := _start())
        path = Path(folder, str(numbered[0]))
        assert worker.stdin and worker.stdout
        try:
            pickle.dump((work, numbered[1], path), worker.stdin)
            worker.stdin.flush()
            failure = pickle.load(worker.stdout)
        except (EOFError, OSError):
            raise ClassmarkError("A reading process stopped. Try again with --threads 1.") from None
        idle.put(worker)
        if failure:
            raise failure
        return path

    def stop() -> None:
        for worker in started:
            worker.kill()

    def reap() -> None:
        for worker in started:
            with suppress(OSError), worker:
                worker.kill()

    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="classmark-"))
        stack.callback(reap)
        paths = stack.enter_context(closing(in_order(run, enumerate(jobs))))
        stack.callback(stop)  # First, so that no thread is left waiting for a worker.
        yield from map(_items, paths)


def _start() -> subprocess.Popen[bytes]:
    # The default action ends a worker on Ctrl-C without a traceback, even while it imports.
    program = (
        f"import signal; signal.signal(2, signal.SIG_DFL); from {__name__} import serve; serve()"
    )
    paths = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    return subprocess.Popen(
        [sys.executable, "-P", "-c", program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"},
    )


def _items(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)
    path.unlink()


def serve() -> None:
    """A worker's loop. It ends when its parent does, which closes the pipe."""
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        work, job, path = pickle.load(sys.stdin.buffer)
        failure: Exception | None = None
        try:
            with using_threads(1), path.open("wb") as file:
                for item in work(job):
                    pickle.dump(item, file, protocol=5)  # This protocol keeps arrays read-only.
        except OSError as error:
            failure = ClassmarkError(
                f"Cannot write to {path.parent}: {error.strerror}. Set TMPDIR, or use --threads 1."
            )
        except Exception as error:
            failure = error
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), pickle.dumps(failure))
