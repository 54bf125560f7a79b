"""Checks a request's host, origin, token and size before anything reads its body."""

from __future__ import annotations

from fastapi import Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from classmark.server import limits
from classmark.server.access import Access
from classmark.server.replies import problem

HEALTH = "/health"
_PAGES = ("/", "/docs")
_TOO_LARGE = f"The body is past the limit of {limits.BODY_BYTES >> 20} MiB. Send less at a time."
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="classmark", charset="UTF-8"'}
_PROTECTIONS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class Guard:
    """Plain ASGI, since it runs on every request."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        received = 0

        async def counted() -> Message:
            # A chunked body states no length.
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limits.BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_PROTECTIONS]
            await send(message)

        await (self._refusal(scope) or self._app)(scope, counted, protected)

    def _refusal(self, scope: Scope) -> Response | None:
        headers: dict[bytes, bytes] = dict(scope["headers"])
        host = headers.get(b"host", b"").decode("latin-1")
        if not self._access.knows_host(host):
            return problem(400, f"This server is not '{host}'. If it is, pass --allow-host.")
        if b"origin" in headers:
            origin = headers[b"origin"].decode("latin-1")
            if not self._access.allows_origin(origin, host):
                return problem(403, f"Pages from '{origin}' may not call this: see --allow-origin.")
        # A browser names no origin for an image or a script. A link to a page is harmless.
        elif headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site") and not (
            scope["path"] in _PAGES and headers.get(b"sec-fetch-dest") == b"document"
        ):
            return problem(403, "Pages from other origins may not load this.")
        if scope["path"] != HEALTH and not self._access.accepts(headers.get(b"authorization", b"")):
            return problem(401, "Send the token, as a Bearer token or a password.", _CHALLENGE)
        if int(headers.get(b"content-length", 0)) > limits.BODY_BYTES:
            return problem(413, _TOO_LARGE)
        return None
