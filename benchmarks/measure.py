"""Time and memory of a job, each contender in a process of its own."""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
Job = Callable[[], Any]
Contender = Callable[[], Job]
"""Imports, loads and warms up, untimed, and returns the job to time. It must be picklable."""

WARM_UP = slice(200)
"""The documents that a contender runs on before the clock starts."""
ROUNDS = 3
_THREAD_LIMITS = ("OMP", "OPENBLAS", "MKL", "RAYON")
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak: int
    """The most bytes that the process or one of its children has held, set-up included."""


def limit_threads(threads: int) -> None:
    """Holds the native pools of every process started from now on to this many threads."""
    os.environ.update({f"{library}_NUM_THREADS": str(threads) for library in _THREAD_LIMITS})


def timed(job: Callable[[], T]) -> tuple[Cost, T]:
    cpu_before, _ = _usage()
    start = time.perf_counter()
    result = job()
    wall = time.perf_counter() - start
    cpu, peak = _usage()
    return Cost(wall, cpu - cpu_before, peak), result


def isolated(function: Callable[..., T], *arguments: Any, log: Path | None = None) -> T:
    """The function's result from a new process. All that it prints is appended to the log."""
    with _process() as process:
        if log:
            process.submit(_print_to, log).result()
        return process.submit(function, *arguments).result()


def race(
    contenders: Mapping[str, Contender], rounds: int = ROUNDS
) -> tuple[dict[str, Cost], dict[str, Any]]:
    """Each contender's best times and last result. They take turns, so a busy spell hits all."""
    runs: dict[str, list[Cost]] = {name: [] for name in contenders}
    results = {}
    with ExitStack() as stack:
        processes = {name: stack.enter_context(_process()) for name in contenders}
        for name, contender in contenders.items():
            processes[name].submit(_prepare, contender).result()
        for _ in range(rounds):
            for name, process in processes.items():
                cost, results[name] = process.submit(_run_prepared).result()
                runs[name].append(cost)
    return {name: _best(costs) for name, costs in runs.items()}, results


def command(*words: object, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Job:
    """A job that runs a program, and raises with the end of its errors if it fails."""
    return partial(_run_program, [str(word) for word in words], cwd, env or {})


def _run_program(arguments: list[str], cwd: Path | None, env: Mapping[str, str]) -> None:
    done = subprocess.run(
        arguments,
        cwd=cwd,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(arguments)} failed:\n{done.stderr[-2000:]}")


def _process() -> ProcessPoolExecutor:
    # A forked or spawned child starts with its parent's peak memory. A fork server's does not.
    return ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"))


def _print_to(log: Path) -> None:
    # By descriptor, because native libraries bypass sys.stdout.
    with log.open("ab") as file:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)


def _usage() -> tuple[float, int]:
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in both)
    return cpu, max(usage.ru_maxrss for usage in both) * _MAXRSS_UNIT


def _best(costs: list[Cost]) -> Cost:
    # Later rounds add the heap that earlier ones fragmented, so the first peak is the true one.
    return Cost(min(cost.wall for cost in costs), min(cost.cpu for cost in costs), costs[0].peak)


_prepared: Job


def _prepare(contender: Contender) -> None:
    global _prepared
    _prepared = contender()


def _run_prepared() -> tuple[Cost, Any]:
    return timed(_prepared)
