"""The HTTP routes of review queues."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import PurePath
from typing import Annotated, Any
from urllib.parse import quote

import numpy as np
from fastapi import APIRouter, Depends, FastAPI, Query, Response
from fastapi import Request as Http
from starlette.concurrency import run_in_threadpool

from classmark.review.database import Item, Status
from classmark.review.lookup import described
from classmark.review.queue import Queue
from classmark.runtime.errors import InputError, ModelError
from classmark.server import limits, schemas
from classmark.server.replies import PROBLEMS, json_only, reply, require_type
from classmark.server.service import Service

_BYTES = "application/octet-stream"
_FILE = {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}


def add_routes(app: FastAPI, service: Service) -> None:
    """Routes that are not `async` run on threads, since they wait for the disk."""
    router = APIRouter(prefix="/api/projects/{project_id}", tags=["queues"], responses=PROBLEMS)
    as_json = [Depends(json_only)]

    def summary(project_id: str, key: str, queue: Queue | None = None) -> dict[str, Any]:
        queues = service.queues(project_id)
        queue = queues.get(key) if queue is None else queue
        labels = service.project(project_id).model.index.labels
        prefer = others = None
        if queue.prefer is not None:
            (prefer,) = described(labels, [queue.prefer])
            first = labels.identifiers.take(np.flatnonzero(labels.names.lengths)[:3])
            rest = [identifier for identifier in first if identifier != queue.prefer]
            others = described(labels, rest) if len(rest) <= 1 else None
        return {
            "key": key, "name": queue.name, "audit": queue.is_audit, "order": queue.order,
            "prefer": prefer, "otherwise": others, "query": queue.query,
            "progress": asdict(queue.progress()), "untaught": queue.untaught(),
            "trouble": queues.trouble.get(key),
        }  # fmt: skip

    def records(project_id: str, queue: Queue, items: list[Item]) -> Response:
        model = service.project(project_id).model
        labels = model.index.labels

        def record(item: Item) -> dict[str, Any]:
            fields = dict(item.fields)
            if queue.is_audit:
                fields["labels"] = described(labels, fields["labels"])
                for name in ("doubted", "suggested"):
                    fields[name] = fields[name] and described(labels, [fields[name]])[0]
            attributes = {k: v for k, v in item.attributes.items() if k in model.settings.fields}
            named = described(labels, item.labels)
            return {**asdict(item), "fields": fields, "labels": named, "attributes": attributes}

        return reply({"records": list(map(record, items))})

    @router.get("/queues", response_model=schemas.QueueSummaries)
    def list_queues(project_id: str) -> Response:
        """List the model's queues, newest first."""
        summaries = []
        for key, queue in service.queues(project_id).all().items():
            with suppress(ModelError):  # A damaged one is in the log, and must not hide the others.
                summaries.append(summary(project_id, key, queue))
        return reply({"queues": summaries})

    @router.post(
        "/queues", response_model=schemas.QueueSummary, openapi_extra={"requestBody": _FILE}
    )
    async def upload_queue(
        project_id: str, options: Annotated[schemas.Upload, Query()], http: Http
    ) -> Response:
        """Queue the records of a file, which is the body. The same records keep their queue."""
        queues = service.queues(project_id)
        require_type(http, _BYTES)
        content, chosen = await http.body(), options.model_dump()
        order = {name: chosen.pop(name) for name in ("prefer", "order", "query")}
        name, reading = chosen.pop("name"), {name: v for name, v in chosen.items() if v}
        key = await run_in_threadpool(queues.upload, name, content, reading, **order)
        return reply(await run_in_threadpool(summary, project_id, key))

    @router.post("/audit", response_model=schemas.QueueSummary, dependencies=as_json)
    async def audit(project_id: str, body: schemas.StrictBody, http: Http) -> Response:
        """Audit the stored labels, and queue the findings. It takes as long as a few trainings."""
        key = await service.run(service.queues(project_id).add_audit, http.receive, slow=True)
        return reply(await run_in_threadpool(summary, project_id, key))

    @router.get("/queues/{key}", response_model=schemas.QueueSummary)
    def show_queue(project_id: str, key: str) -> Response:
        """Give a queue's progress and, in screening, its recall curve and stopping test."""
        return reply(summary(project_id, key))

    @router.post("/queues/{key}/next", response_model=schemas.QueueRecords, dependencies=as_json)
    def next_records(project_id: str, key: str, body: schemas.NextRequest) -> Response:
        """Reserve the next records. A reviewer gets the same ones until they are decided."""
        queue = service.queues(project_id).get(key)
        return records(project_id, queue, queue.next(body.count, reviewer=body.reviewer))

    @router.post(
        "/queues/{key}/decisions", response_model=schemas.QueueRecords, dependencies=as_json
    )
    def decide(project_id: str, key: str, body: schemas.Decision) -> Response:
        """Decide, skip or undo one record. The reply comes once that is on disk."""
        queues = service.queues(project_id)
        queue = queues.get(key)
        if body.status == "decided":
            if body.labels is None:
                raise InputError("A decision needs labels. An empty list says that none applies.")
            item = queue.decide(body.id, body.labels, version=body.version)
        elif body.labels:
            raise InputError(f"A record that is {body.status} has no labels.")
        elif body.status == "skipped":
            item = queue.skip(body.id, version=body.version)
        else:
            item = queue.undo(body.id, version=body.version, reviewer=body.reviewer)
        queues.wake()
        return records(project_id, queue, [item])

    @router.get("/queues/{key}/records", response_model=schemas.QueueRecords)
    def latest_records(
        project_id: str, key: str, limit: schemas.Limit = 10,
        offset: Annotated[int, Query(ge=0, le=2**31)] = 0, status: Status | None = None,
        id: Annotated[str | None, Query(max_length=limits.NAME_CHARACTERS)] = None,
    ) -> Response:  # fmt: skip
        """List the records that no longer wait, latest first, or give the one with an `id`."""
        queue = service.queues(project_id).get(key)
        return records(
            project_id, queue, [queue[id]] if id else queue.latest(limit, offset, status)
        )

    @router.post("/queues/{key}/accept", response_model=schemas.Count, dependencies=as_json)
    async def accept(project_id: str, key: str, body: schemas.Acceptance, http: Http) -> Response:
        """Give waiting records the labels that pass a precision, marked as the model's."""
        queues = service.queues(project_id)

        def accepted() -> int:
            return queues.get(key).accept(body.precision, dry_run=body.dry_run)

        return reply({"records": await service.run(accepted, http.receive, slow=True)})

    @router.post("/queues/{key}/reopen", response_model=schemas.Count, dependencies=as_json)
    def reopen(project_id: str, key: str, body: schemas.Reopening) -> Response:
        """Make all skipped records, or all that the model labelled, wait again."""
        queues = service.queues(project_id)
        count = queues.get(key).reopen(body.status)
        queues.wake()
        return reply({"records": count})

    @router.get("/queues/{key}/download", response_class=Response, responses={200: _FILE})
    def download(project_id: str, key: str) -> Response:
        """Give the queue's file, with each record's labels and who gave them."""
        queue = service.queues(project_id).get(key)
        suffix, content = queue.download()
        name = quote(f"{PurePath(queue.name.removesuffix('.gz')).stem}-reviewed{suffix}", safe="")
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
        return Response(content, headers=headers, media_type=_BYTES)

    @router.post("/queues/{key}/delete", status_code=204, dependencies=as_json)
    def delete_queue(project_id: str, key: str, body: schemas.StrictBody) -> Response:
        """Delete a queue with its decisions. The model keeps what it learned from them."""
        service.queues(project_id).delete(key)
        return Response(status_code=204)

    app.include_router(router)
