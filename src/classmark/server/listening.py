"""Runs the application on uvicorn."""

from __future__ import annotations

import asyncio
import socket

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from classmark.base.errors import SettingError

_BACKLOG = 2048
#: Longer than proxies and connection pools keep an idle connection, so that they close it first.
_KEEP_ALIVE_SECONDS = 75
_SHUTDOWN_SECONDS = 30
#: A connection is closed if its client makes no progress between two checks this far apart.
_STALL_SECONDS = 15.0


class _StallClosingProtocol(HttpToolsProtocol):
    """Closes a connection whose client stops sending its request or reading its reply.

    uvicorn itself times only the silence between two requests.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._steps = self._body_bytes = 0
        self._last_progress = (0, 0, 0)
        self._stall_timer = self.loop.call_later(_STALL_SECONDS, self._close_if_stalled)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stall_timer.cancel()
        super().connection_lost(exc)

    def on_message_begin(self) -> None:
        self._steps += 1
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._body_bytes += len(body)
        super().on_body(body)

    def _close_if_stalled(self) -> None:
        cycle, unsent = self.cycle, self.transport.get_write_buffer_size()
        working = cycle is not None and not (cycle.more_body or cycle.response_complete)
        idle = self.timeout_keep_alive_task is not None
        # A trickle of header bytes, or of less than a KiB of body, is no progress.
        progress = (self._steps, self._body_bytes >> 10, unsent)
        if progress == self._last_progress and (unsent or not (working or idle)):
            self.transport.abort()
            return
        self._last_progress = progress
        self._stall_timer = self.loop.call_later(_STALL_SECONDS, self._close_if_stalled)


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SettingError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None
    # Connections inherit this. Without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def server_for(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        lifespan="on",
        http=_StallClosingProtocol,
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
        backlog=_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)
