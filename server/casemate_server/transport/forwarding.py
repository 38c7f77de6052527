"""Passes a call on to the replica that owns its case base."""

import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import grpc

from casemate.errors import Unavailable, from_code
from casemate.operations import Plain
from casemate.wire import Method
from casemate_server.storage import OwnedElsewhere, SharedStore
from casemate_server.transport import sockets

# On a call, tells apart the replicas that pass calls on. Any client can set it, so it grants nothing,
# and no address is taken from it. On a refusal, says that the call did not run.
FORWARDED = "casemate-forwarded"

# Long enough for a dead owner's lease to run out.
_PATIENCE_SECONDS = 5.0
_PAUSE_SECONDS = 0.1
_WATCH_SECONDS = 0.25
# An owner that deletes a case base, or hands it over, gives up the lease before it replies.
_LAST_REPLY_SECONDS = 1.0
_CHANNELS = 256
# A case base moves to a replica that has passed on all its calls for this long.
HANDOVER_SECONDS, HANDOVER_CALLS = 10.0, 100

_OPTIONS = [
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
]


def own_address(listening: str, port: int) -> str:
    """Where other machines reach a server that listens on this IP address."""
    if not ip_address(listening).is_unspecified:
        return sockets.join(listening, port)
    name = socket.gethostname()
    # A container's name may mean nothing to the others, and a machine may know its own as loopback.
    with suppress(OSError):
        if not ip_address(found := socket.gethostbyname(name)).is_loopback:
            name = found
    return sockets.join(name, port)


def _name_in(chain: bytes) -> str:
    from cryptography import x509

    with suppress(x509.ExtensionNotFound):
        extensions = x509.load_pem_x509_certificates(chain)[0].extensions
        for name in extensions.get_extension_for_class(x509.SubjectAlternativeName).value:
            if isinstance(name, x509.DNSName | x509.IPAddress):
                return str(name.value).replace("*", "replica")
    return "localhost"


class Forwarder:
    """The owner gets the request and the token as they came, and checks both for itself."""

    def __init__(self, store: SharedStore, address: str, certificate: Path | None) -> None:
        self._store, self._address = store, address
        self._options: list[tuple[str, Any]] = list(_OPTIONS)
        self._credentials = None
        if certificate is not None:
            # Replicas share a certificate, which names the service and not each one's address.
            chain = certificate.read_bytes()
            self._credentials = grpc.ssl_channel_credentials(chain)
            self._options.append(("grpc.ssl_target_name_override", _name_in(chain)))
        self._channels: dict[str, grpc.Channel] = {}
        # The addresses whose last call got an answer.
        self._reachable: set[str] = set()
        # By case base: the replica that passed on its latest calls, since when, and how many.
        self._streaks: dict[str, tuple[str, float, int]] = {}
        self._lock = threading.Lock()
        self.forwarded_calls = 0
        store.announce(address)

    def due_elsewhere(self, name: str, sender: str) -> bool:
        """Notes who passed on a call that was answered here, if anyone. True if they should own it."""
        if not sender:
            self._streaks.pop(name, None)
            return False
        former, since, calls = self._streaks.pop(name, ("", 0.0, 0))
        if former != sender:
            since, calls = time.monotonic(), 0
        if calls >= HANDOVER_CALLS and time.monotonic() - since >= HANDOVER_SECONDS:
            return True
        self._streaks[name] = sender, since, calls + 1
        return False

    def answer(
        self, here: Callable[[], Plain], method: Method, request: Callable[[str], bytes], token: str
    ) -> Plain:
        """Runs `here`, or sends the `request` for the case base to its owner. Never runs a call twice."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return here()
            except OwnedElsewhere as owner:
                name, address = owner.case_base, owner.address
            if address and (answer := self._send(name, address, method, request(name), token)) is not None:
                self.forwarded_calls += 1
                return method.decode_response(answer)
            if time.monotonic() >= deadline:
                raise Unavailable(
                    f"the replica that owns case base {name!r} cannot be reached"
                    f"{address and f' at {address}'}; see --advertise. This call changed nothing"
                )
            time.sleep(_PAUSE_SECONDS)

    def _send(self, name: str, address: str, method: Method, request: bytes, token: str) -> bytes | None:
        """None if the call did not run."""
        channel = self._channel(address)
        if address not in self._reachable and not _connects(channel):
            return None
        headers = [(FORWARDED, self._address)]
        # One that gRPC cannot carry got this far only because no token is asked for.
        if token and token.isascii() and token.isprintable():
            headers.append(("authorization", token))
        stub: Any = channel.unary_unary(method.path)
        call = stub.future(request, metadata=headers)
        try:
            answer = self._awaited(call, name, address)
        except grpc.RpcError as error:
            if FORWARDED in dict(call.trailing_metadata() or ()):
                return None
            if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
                raise from_code(error.code().name, error.details() or "") from None
            self._reachable.discard(address)
            raise Unavailable(f"the owner of case base {name!r}: {error.details()}") from None
        self._reachable.add(address)
        return answer

    def _awaited(self, call: "Future[bytes]", name: str, address: str) -> bytes:
        """A backup may take minutes, so the wait is for as long as the owner keeps its lease."""
        owning = True
        while True:
            with suppress(grpc.FutureTimeoutError):
                return call.result(_WATCH_SECONDS if owning else _LAST_REPLY_SECONDS)
            if not owning and call.cancel():
                self._reachable.discard(address)
                raise Unavailable(f"the owner of case base {name!r} stopped answering: resend this call")
            owning = self._owns(address, name)

    def _owns(self, address: str, name: str) -> bool:
        try:
            self._store.hold(name)
        except Unavailable as fault:
            return isinstance(fault, OwnedElsewhere) and fault.address == address
        return False

    def _channel(self, address: str) -> grpc.Channel:
        with self._lock:
            if address not in self._channels:
                if len(self._channels) >= _CHANNELS:
                    oldest = next(iter(self._channels))
                    self._reachable.discard(oldest)
                    del self._channels[oldest]
                self._channels[address] = (
                    grpc.secure_channel(address, self._credentials, self._options)
                    if self._credentials
                    else grpc.insecure_channel(address, self._options)
                )
            return self._channels[address]

    def close(self) -> None:
        for channel in self._channels.values():
            channel.close()


def _connects(channel: grpc.Channel) -> bool:
    probe: Any = channel.unary_unary("/grpc.health.v1.Health/Check")
    try:
        probe(b"", timeout=1)
    except grpc.RpcError:
        return False
    return True
