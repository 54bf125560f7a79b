"""Who may use the service, and for what."""

from __future__ import annotations

import base64
import hmac
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from classmark.base.errors import SettingError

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
        """A stranger's DNS name that points here would make the stranger's pages same-origin."""
        name = _host_name(header)
        if not name:
            return False
        if is_loopback(name) or name == self.host.lower() or name in self.names:
            return True
        return _address(name) is not None and not is_loopback(self.host)

    def allows_origin(self, origin: str, host: str) -> bool:
        return origin in self.origins or origin.lower().partition("://")[2] == host.lower()

    def accepts(self, authorization: bytes) -> bool:
        """The token as a Bearer token, or as either half of Basic credentials."""
        if self.token is None:
            return True
        scheme, _, given = authorization.partition(b" ")
        offers = [given.strip()] if scheme.lower() == b"bearer" else []
        if scheme.lower() == b"basic":
            try:
                offers = base64.b64decode(given).split(b":", 1)
            except ValueError:
                return False
        return any(hmac.compare_digest(offer, self.token.encode()) for offer in offers)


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
    """In lower case, without the port. None if this is more than a host and a port."""
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return None
    return parts.hostname if parts.netloc == authority and "@" not in authority else None


def _checked_name(given: str) -> str:
    if "*" in given or not (name := _host_name(given)):
        raise SettingError(f"--allow-host takes a name such as labels.example.org, not '{given}'.")
    return name


def _checked_origin(given: str) -> str:
    """As a browser would send it."""
    scheme, _, authority = given.lower().removesuffix("/").partition("://")
    if scheme not in _DEFAULT_PORTS or "*" in authority or not _host_name(authority):
        raise SettingError(
            f"--allow-origin takes one origin, such as https://example.org, not '{given}'."
        )
    return f"{scheme}://{authority.removesuffix(f':{_DEFAULT_PORTS[scheme]}')}"
