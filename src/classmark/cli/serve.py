"""`classmark serve`."""

from __future__ import annotations

import gc
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from classmark.cli.options import Threads
from classmark.runtime import progress
from classmark.runtime.errors import ClassmarkError

_EXTRA = ("fastapi", "fastapi_offline", "uvicorn")


def serve(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Model folders.")],
    host: Annotated[
        str, Option(help="The address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 5000,
    learn: Annotated[bool, Option("--learn", help="Accept corrections, and save them.")] = False,
    token: Annotated[
        str | None, Option(envvar="CLASSMARK_TOKEN", help="A secret that clients must send.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A DNS name of this server; repeatable.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, Option(metavar="URL", help="A site whose pages may call; repeatable.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Serve models over HTTP: a review page, and an API that Annif's clients can use."""
    if not all(map(find_spec, _EXTRA)):
        raise ClassmarkError(
            "Serving needs FastAPI and uvicorn. Install them with: pip install 'classmark[server]'"
        )
    from classmark.server.access import Access
    from classmark.server.app import create_app, listen, server_for, url_of

    access = Access(host, learn, token, tuple(allow_host or ()), tuple(allow_origin or ()))
    # Before the models load, so that a port in use is reported at once.
    with listen(host, port) as listener:
        with progress.task("Loading"):
            server = server_for(app := create_app(models, access, threads))
        # A full collection would otherwise walk every imported module while clients wait.
        gc.collect()
        gc.freeze()
        url = url_of(listener)
        projects = app.state.service.projects.values()
        learners = [project.id for project in projects if not project.why_not_learning()]
        learning = "Learning is off; --learn allows it."
        if learn:
            learning = f"Corrections are saved for {', '.join(learners) or 'no model'}."
        progress.note(f"Review page: {url}\nAnnif's API: {url}v1/\nAPI docs:    {url}docs")
        for project in projects:
            if learn and (reason := project.why_not_learning()):
                progress.note(f"{project.id} will not learn. {reason}")
        progress.note(f"{learning} Press Ctrl-C to stop.")
        with suppress(KeyboardInterrupt):
            server.run([listener])
