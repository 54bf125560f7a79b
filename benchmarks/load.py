"""Starts a server on the loopback address, and loads it with clients that keep their connections.

The client is a few lines over a socket, because a library's would cost more than the replies do.
"""

import asyncio
import itertools
import json
import socket
import subprocess
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode

import psutil

HOST = "127.0.0.1"
_START_SECONDS = 600
_REPLY_SECONDS = 120


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process

    def cpu(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in self._family())

    def memory(self) -> int:
        return sum(each.memory_info().rss for each in self._family())

    def _family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]


@contextmanager
def serving(words: Sequence[object], folder: Path) -> Iterator[Server]:
    """Runs a command that takes --host and --port, in a folder that also gets its log."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [*map(str, words), "--host", HOST, "--port", str(port)]
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(arguments, cwd=folder, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not _answers(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{' '.join(arguments)} failed:\n{log.read_text()[-2000:]}")
            time.sleep(0.1)
        yield Server(port, psutil.Process(process.pid))
    finally:
        process.terminate()
        process.wait()


def _answers(port: int) -> bool:
    try:
        with socket.create_connection((HOST, port), _START_SECONDS) as connection:
            connection.sendall(f"GET /v1/ HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode())
            return bool(connection.recv(1))
    except OSError:
        return False


def _post(path: str, kind: str, body: str) -> bytes:
    head = f"POST {path} HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/{kind}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode("ascii")


def suggestion(project: str, text: str) -> bytes:
    form = urlencode({"text": text, "limit": 10})
    return _post(f"/v1/projects/{project}/suggest", "x-www-form-urlencoded", form)


def call(project: str, action: str, body: object) -> bytes:
    return _post(f"/api/projects/{project}/{action}", "json", json.dumps(body))


def correction(project: str, document: dict[str, object]) -> bytes:
    return call(project, "corrections", {"documents": [document]})


@dataclass
class Traffic:
    """Requests for some clients to share, and what came of them."""

    requests: Iterator[bytes]
    clients: int
    latencies: list[float] = field(default_factory=list)
    accepted: list[bytes] = field(default_factory=list)
    """Every reply with status 200, if `keeps_replies`."""
    keeps_replies: bool = False
    errors: list[bytes] = field(default_factory=list)

    @classmethod
    def repeating(cls, requests: Sequence[bytes], clients: int) -> "Traffic":
        return cls(itertools.cycle(requests), clients)


def drive(
    server: Server,
    seconds: float,
    *kinds: Traffic,
    beside: Callable[[], Awaitable[None]] | None = None,
) -> float:
    """Each client sends its next request when it has the last reply. Gives the time taken."""

    async def run() -> float:
        start = time.perf_counter()
        clients = [
            _client(server.port, traffic, start + seconds)
            for traffic in kinds
            for _ in range(traffic.clients)
        ]
        async with asyncio.timeout(seconds + _REPLY_SECONDS):
            await asyncio.gather(*clients, *([beside()] if beside else []))
        return time.perf_counter() - start

    return asyncio.run(run())


async def _client(port: int, traffic: Traffic, deadline: float) -> None:
    reader, writer = await asyncio.open_connection(HOST, port)
    for request in traffic.requests:
        start = time.perf_counter()
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        length = head.lower().partition(b"content-length:")[2].partition(b"\r")[0]
        body = await reader.readexactly(int(length))
        traffic.latencies.append(time.perf_counter() - start)
        if not head.startswith(b"HTTP/1.1 200"):
            traffic.errors.append(head + body)
        elif traffic.keeps_replies:
            traffic.accepted.append(body)
        if time.perf_counter() >= deadline:
            break
    writer.close()
    await writer.wait_closed()
