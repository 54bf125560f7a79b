"""Puts the service together as an ASGI application."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

import classmark
from classmark.server import annif, api
from classmark.server.access import Access
from classmark.server.guard import HEALTH, Guard
from classmark.server.replies import PROBLEMS, reply, report_errors
from classmark.server.schemas import Health
from classmark.server.service import Service

_STATIC = Path(__file__).with_name("static")


def create_app(paths: Sequence[Path], access: Access, threads: int | None = None) -> FastAPI:
    """Loads and warms the models, so the application is ready when this returns."""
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

    @app.get(HEALTH, response_model=Health, responses=PROBLEMS, tags=["classmark"])
    async def health() -> Response:
        """Needs no token. `stale`: a folder cannot be loaded, so its earlier model is served."""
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
    app.add_middleware(Guard, access=access)
    if access.origins:
        # Outside the guard: a preflight carries no token, and a refusal should be readable too.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
        )
    return app
