"""Builds the ASGI application, and runs it on uvicorn."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

import classmark
from classmark.runtime.errors import SettingError
from classmark.server import annif, api, queue_api
from classmark.server.access import HEALTH, Access, AccessMiddleware
from classmark.server.examples import describe
from classmark.server.replies import PROBLEMS, reply, report_errors
from classmark.server.schemas import Health
from classmark.server.service import Service

_STATIC = Path(__file__).with_name("static")


def create_app(paths: Sequence[Path], access: Access, threads: int | None = None) -> FastAPI:
    """Load and warm up the models, and return an application that is ready to serve them."""
    service = Service(paths, access.learn, threads)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.start()
        yield
        service.stop()

    app = FastAPI(
        title="classmark",
        version=classmark.__version__,
        summary="Assigns labels to documents. The /v1 routes are those of Annif.",
        lifespan=lifespan,
        # FastAPI's own pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
    )
    app.state.service = service
    report_errors(app)
    app.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=400))
    annif.add_routes(app, service)
    api.add_routes(app, service)
    queue_api.add_routes(app, service)
    app.openapi = partial(describe, app.openapi, service)  # type: ignore[method-assign]

    @app.get(HEALTH, response_model=Health, responses=PROBLEMS, tags=["classmark"])
    async def health() -> Response:
        """Give `ok`, or `stale` while a folder cannot be loaded. This needs no token."""
        stale = any(project.trouble for project in service.projects.values())
        return reply({"status": "stale" if stale else "ok"})

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return FileResponse(_STATIC / "docs.html")

    app.mount("/static", StaticFiles(directory=_STATIC))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.add_middleware(AccessMiddleware, access=access)
    if access.origins:
        # Outside the guard: a preflight carries no token, and a refusal should be readable too.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
        )
    return app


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
