"""JSON replies, and errors as `application/problem+json`."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from classmark.model.update import IdClashError
from classmark.review.database import ConflictError
from classmark.runtime.errors import ClassmarkError, InputError, SettingError

JSON, PROBLEM = "application/json", "application/problem+json"
# ASCII, so that a lone surrogate that a client sent can be echoed.
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_FAULTS_SHOWN = 3

_FIELDS = {"type": "string", "title": "string", "detail": "string", "status": "integer"}
_SCHEMA = {
    "type": "object",
    "required": list(_FIELDS),
    "properties": {name: {"type": kind} for name, kind in _FIELDS.items()},
}
_CONTENT = {PROBLEM: {"schema": _SCHEMA}}
#: For OpenAPI. Naming the range also keeps out FastAPI's 422, which is never sent.
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused. `detail` gives the cause.", "content": _CONTENT},
    503: {"description": "The model's folder cannot be read or written.", "content": _CONTENT},
}


def reply(content: Any) -> Response:
    """Return JSON as a Response, which FastAPI sends without validating it."""
    return Response(_encode(content), media_type=JSON)


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    title = HTTPStatus(status).phrase
    content = {"type": "about:blank", "title": title, "detail": detail, "status": status}
    return Response(_encode(content), status, headers, PROBLEM)


def require_type(request: Request, wanted: str) -> None:
    actual = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if actual != wanted:
        raise HTTPException(415, f"Send the body as {wanted}, not '{actual}'.")


async def json_only(request: Request) -> None:
    require_type(request, JSON)


def _describe_errors(faults: Sequence[Any]) -> str:
    def one(fault: Any) -> str:
        if fault["type"] == "json_invalid":
            return f"The body is not JSON: {fault['ctx']['error']} at character {fault['loc'][1]}."
        place = ".".join(str(step)[:100] for step in fault["loc"][1:] or fault["loc"])
        return f"{place}: {fault['msg']}."

    return " ".join(map(one, faults[:_FAULTS_SHOWN]))


async def _as_problem(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return problem(400, _describe_errors(error.errors()))
    if isinstance(error, IdClashError):
        remedy = 'To keep both, send another id or none. To overwrite, send "replace": true.'
        return problem(409, f"{error.clash} {remedy}")
    if isinstance(error, ConflictError):
        return problem(409, str(error))
    if isinstance(error, ClassmarkError):
        return problem(400 if isinstance(error, InputError | SettingError) else 503, str(error))
    return problem(500, "classmark failed on this request. The server's log has the details.")


def report_errors(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, ClassmarkError, Exception):
        app.add_exception_handler(kind, _as_problem)
