"""Keeps a web page on another site from driving the server through its visitor's browser."""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from casemate.errors import InvalidArgument
from casemate_server.transport.connect import refusal


def origin_of(url: str) -> str:
    """An origin as browsers send it, from one as people type it."""
    if url == "*":
        return url
    try:
        parts = urlsplit(url.strip().lower())
        if not (parts.scheme and parts.hostname):
            raise ValueError
    except ValueError:
        raise InvalidArgument(
            f"--allow-origin: expected one like https://game.example, got {url!r}"
        ) from None
    default_port = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
    return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"


def _name_in(host: str) -> str | None:
    """The name in a Host header, or None for an IP address, which no site can point elsewhere."""
    name = host
    try:
        name = urlsplit(f"//{host}").hostname or ""
        ipaddress.ip_address(name)
    except ValueError:
        return name.removesuffix(".")
    return None


class SiteGuard:
    """Refuses an unlisted host name, which DNS rebinding would bring, and an unlisted origin."""

    def __init__(self, app: ASGIApp, hosts: Iterable[str], origins: Iterable[str]) -> None:
        self._app = app
        self._names = {None, "localhost", *(_name_in(host.strip()) for host in hosts)}
        self._origins = set(origins)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        objection = self._objection(Headers(scope=scope))
        app = refusal("PERMISSION_DENIED", objection) if objection else self._app
        await app(scope, receive, send)

    def _objection(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if _name_in(host) not in self._names and "*" not in self._names:
            return f"Host {host[:200]!r} is not one of this server's names; list it with --allow-host"
        own = (None, f"http://{host}", f"https://{host}")
        if origin not in own and self._origins.isdisjoint((origin, "*")):
            return f"Origin {str(origin)[:200]!r} is not allowed; list it with --allow-origin"
        return None
