"""Taking ports, with errors that name the cause."""

import errno
import socket
from contextlib import ExitStack, suppress

from casemate.errors import FailedPrecondition


class PortTaken(FailedPrecondition):
    """Another program has the port, or the system keeps it."""


def literal_address(host: str) -> str:
    """One IP address for a host, IPv4 first. A name would count as bound once any of its addresses was."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise FailedPrecondition(f"cannot listen on {host!r}: {error}") from None
    return str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])


def with_ipv6_loopback(address: str) -> list[str]:
    """Whatever answers at 127.0.0.1 answers at ::1 too: Windows tries that first for `localhost`, for 2 s."""
    if address not in ("127.0.0.1", "0.0.0.0"):
        return [address]
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return [address]
    return [address, "::1"]


def join(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def listen(addresses: list[str], port: int, flag: str) -> list[socket.socket]:
    """Listening sockets, all on one port. `flag` is what the user would change to get another."""
    # A port that the system picks for one address may be taken at the other.
    for _ in range(0 if port else 8):
        with suppress(PortTaken):
            return _listen_on_all(addresses, port, flag)
    return _listen_on_all(addresses, port, flag)


def _listen_on_all(addresses: list[str], port: int, flag: str) -> list[socket.socket]:
    listeners = []
    with ExitStack() as undo:
        for address in addresses:
            listeners.append(undo.enter_context(_listen(address, port, flag)))
            port = listeners[0].getsockname()[1]
        undo.pop_all()
    return listeners


def _listen(address: str, port: int, flag: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server(
            (address, port), family=family, backlog=4096, dualstack_ipv6=address == "::"
        )
    except OSError as error:
        place = f"cannot listen on {join(address, port)}"
        if error.errno == errno.EADDRINUSE:
            raise PortTaken(
                f"{place}: the port is already in use. Stop the other server, or choose another with {flag}."
            ) from None
        fault = PortTaken if error.errno == errno.EACCES else FailedPrecondition
        raise fault(f"{place}: {error.strerror}") from None
    # Connections inherit this. Without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
