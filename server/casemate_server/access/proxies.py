"""Tells a call from this machine from one that a proxy on this machine has relayed."""

import re
from collections.abc import Mapping
from ipaddress import ip_address

from casemate.errors import PermissionDenied

# RFC 7239 gives the client as `for=192.0.2.1` or `for="[2001:db8::1]:4711"`.
_FOR = re.compile(r'for="?(\[[^\]]*\]|[^;,":]*)', re.IGNORECASE)


def require_local(headers: Mapping[str, str]) -> None:
    """For a server that asks for no token only because it listens on loopback."""
    clients = _FOR.findall(headers.get("forwarded", ""))
    for name in ("x-forwarded-for", "x-real-ip"):
        clients += headers[name].split(",") if name in headers else []
    if not all(map(_is_loopback, clients)):
        raise PermissionDenied(
            "a proxy relayed this call from another machine, and the server asks for no token;"
            " start it with --auth, or with --no-auth if the proxy checks who calls"
        )


def _is_loopback(client: str) -> bool:
    try:
        return ip_address(client.strip(" []").removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False
