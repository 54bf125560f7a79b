"""`classmark serve`."""

from __future__ import annotations

import gc
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import classmark
from classmark.cli.options import Threads, reads_corpora
from classmark.runtime import progress
from classmark.runtime.errors import ClassmarkError, SettingError

_EXTRA = ("fastapi", "fastapi_offline", "uvicorn")


@reads_corpora
def serve(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Model folders.")],
    reading: dict[str, Any],
    host: Annotated[
        str, Option(help="The address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 5000,
    learn: Annotated[bool, Option("--learn", help="Accept corrections, and save them.")] = False,
    queue: Annotated[
        str | None, Option(metavar="FILE", help="Records to label on the page. Needs --learn.")
    ] = None,
    prefer: Annotated[
        str | None, Option(metavar="LABEL", help="Screen: queue this label's likeliest first.")
    ] = None,
    query: Annotated[
        str | None, Option(metavar="TEXT", help="Words that describe what --prefer is after.")
    ] = None,
    order: Annotated[
        str | None, Option(help="The queue's order: informative, likely or file.")
    ] = None,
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

    if queue is None and (prefer or query or order or reading):
        raise SettingError("--prefer, --query, --order and reading options need --queue FILE.")
    if queue is not None and not (learn and len(models) == 1):
        raise SettingError("--queue needs --learn and one model, whose folder keeps the decisions.")
    records = None if queue is None else classmark.read(queue, **reading)
    access = Access(host, learn, token, tuple(allow_host or ()), tuple(allow_origin or ()))
    # Before the models load, so that a port in use is reported at once.
    with listen(host, port) as listener:
        with progress.task("Loading"):
            server = server_for(app := create_app(models, access, threads))
        projects, address = app.state.service.projects.values(), ""
        if records is not None:
            (project,) = projects
            if reason := project.why_not_learning():
                raise SettingError(f"{project.id} cannot keep a queue. {reason}")
            queues = app.state.service.queues(project.id)
            key = queues.add(records, prefer, order, query)
            counts, address = queues.get(key).progress(), f"#queue?key={key}"
            progress.note(f"{queue}: {counts.waiting:,} of {counts.total:,} records are waiting.")
        # A full collection would otherwise walk every imported module while clients wait.
        gc.collect()
        gc.freeze()
        url = url_of(listener)
        learners = [project.id for project in projects if not project.why_not_learning()]
        learning = "Learning is off; --learn allows it."
        if learn:
            learning = f"Corrections are saved for {', '.join(learners) or 'no model'}."
        progress.note(f"Review page: {url}{address}")
        progress.note(f"Annif's API: {url}v1/\nAPI docs:    {url}docs")
        for project in projects:
            if learn and (reason := project.why_not_learning()):
                progress.note(f"{project.id} will not learn. {reason}")
        progress.note(f"{learning} Press Ctrl-C to stop.")
        with suppress(KeyboardInterrupt):
            server.run([listener])
