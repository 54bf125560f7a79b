"""Checks a request's host, origin, token and size before anything reads its body."""

from __future__ import annotations

import base64
import hmac
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from fastapi import Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from classmark.runtime.errors import SettingError
from classmark.server import limits
from classmark.server.replies import problem

_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Access:
    #: The address to listen on.
    host: str
    learn: bool = False
    token: str | None = None
    #: Further names that the Host header may give.
    names: tuple[str, ...] = ()
    #: Origins whose pages may call the service.
    origins: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(map(_checked_name, self.names)))
        object.__setattr__(self, "origins", tuple(map(_checked_origin, self.origins)))
        if self.token is not None and (not self.token or self.token != self.token.strip()):
            raise SettingError("The token is empty, or starts or ends with a space.")
        public = [name for name in (self.host, *self.names) if not is_loopback(name)]
        if public and self.token is None:
            raise SettingError(
                f"Serving as '{public[0]}' needs a token, because other machines can reach it and "
                "explanations show training text. Set CLASSMARK_TOKEN to a long random string, "
                "such as the output of: python -c 'import secrets; print(secrets.token_urlsafe())'"
            )

    def knows_host(self, header: str) -> bool:
        """Return whether a Host header names this server, which defeats DNS rebinding."""
        name = _host_name(header)
        if not name:
            return False
        if is_loopback(name) or name == self.host.lower() or name in self.names:
            return True
        return _address(name) is not None and not is_loopback(self.host)

    def allows_origin(self, origin: str, host: str) -> bool:
        return origin in self.origins or origin.lower().partition("://")[2] == host.lower()

    def accepts(self, authorization: bytes) -> bool:
        """Return whether the header has the token, as Bearer or in Basic credentials."""
        if self.token is None:
            return True
        scheme, _, value = authorization.partition(b" ")
        candidates = [value.strip()] if scheme.lower() == b"bearer" else []
        if scheme.lower() == b"basic":
            try:
                candidates = base64.b64decode(value).split(b":", 1)
            except ValueError:
                return False
        return any(hmac.compare_digest(candidate, self.token.encode()) for candidate in candidates)


def is_loopback(name: str) -> bool:
    if name.lower() in ("localhost", "127.0.0.1"):
        return True
    address = _address(name)
    return address is not None and address.is_loopback


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _host_name(authority: str) -> str | None:
    """Return the host in lower case, or None if this is more than a host and a port."""
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return None
    return parts.hostname if parts.netloc == authority and "@" not in authority else None


def _checked_name(value: str) -> str:
    if "*" in value or not (name := _host_name(value)):
        raise SettingError(f"--allow-host takes a name such as labels.example.org, not '{value}'.")
    return name


def _checked_origin(value: str) -> str:
    """Return the origin as a browser would send it, or raise if it is not one."""
    scheme, _, authority = value.lower().removesuffix("/").partition("://")
    if scheme not in _DEFAULT_PORTS or "*" in authority or not _host_name(authority):
        raise SettingError(
            f"--allow-origin takes one origin, such as https://example.org, not '{value}'."
        )
    return f"{scheme}://{authority.removesuffix(f':{_DEFAULT_PORTS[scheme]}')}"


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


class AccessMiddleware:
    """Refuses requests that `Access` forbids. It is plain ASGI, since it runs on every one."""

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
