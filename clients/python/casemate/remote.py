"""The gRPC transports: deadlines, request ids and retries."""

import asyncio
import ipaddress
import itertools
import os
import random
import time
from concurrent.futures import Future
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import grpc

from casemate import wire
from casemate.errors import (
    CasemateError,
    DeadlineExceeded,
    FailedPrecondition,
    InvalidArgument,
    Unavailable,
    from_code,
)
from casemate.operations import Plain

CASE_BASE_HEADER = "casemate-case-base"

# A server that stops cancels the calls that it could not finish.
_RETRIED = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.25
_CAUSES = 4
# How gRPC says that the server hung up, on POSIX and on Windows.
_HUNG_UP = "Socket closed", "reset by peer", "End of TCP stream", "forcibly closed"
# Its own generator, so that a retry never moves a game's seeded one.
_jitter = random.Random()

_OPTIONS = [
    # By default the pause between connection attempts grows to two minutes, and is shared by channels.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.max_receive_message_length", -1),
]


def _is_local(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _add_request_ids(method: wire.Method, request: Plain) -> None:
    """Gives an id to the request, or to each operation of a batch, if it takes one and has none."""
    calls: list[tuple[Any, Plain]] = [(method.descriptor.input_type, request)]
    if method.name == "Batch":
        kinds = calls[0][0].nested_types_by_name["Operation"].fields_by_name
        entries = itertools.chain.from_iterable(entry.items() for entry in request.get("operations", ()))
        calls = [(kinds[kind].message_type, call) for kind, call in entries if kind in kinds]
    for message, call in calls:
        if "request_id" in message.fields_by_name and not call.get("request_id"):
            call["request_id"] = os.urandom(12).hex()


@lru_cache(maxsize=256)
def _case_base_header(case_base: str) -> tuple[tuple[str, str], ...]:
    """Lets a proxy send each case base to its replica without reading the body."""
    return ((CASE_BASE_HEADER, quote(case_base, safe="")),) if case_base else ()


class _Remote:
    def __init__(
        self,
        address: str,
        *,
        timeout: float = 10.0,
        token: str | None = None,
        tls: bool | None = None,
        root_certificates: str | os.PathLike[str] | bytes | None = None,
    ) -> None:
        if not timeout > 0:
            raise InvalidArgument(f"timeout: expected a number of seconds above 0, got {timeout!r}")
        if address.startswith(("http://", "https://")):
            raise InvalidArgument(f"address: expected HOST:PORT of the gRPC port, got {address!r}")
        token = token.strip() if token else None
        if token and not (token.isascii() and token.isprintable()):
            raise InvalidArgument("token: it holds a character that no token has")
        local = _is_local(address)
        if tls is None:
            tls = root_certificates is not None or (token is not None and not local)
        if isinstance(root_certificates, (str, os.PathLike)):
            root_certificates = Path(root_certificates).read_bytes()
        self._address, self._timeout = address, timeout
        self._credentials = grpc.ssl_channel_credentials(root_certificates) if tls else None
        self._options = [*_OPTIONS, ("grpc.enable_http_proxy", int(not local))]
        self._authorization = (("authorization", f"Bearer {token}"),) if token else ()
        self._stubs: dict[str, Any] = {}
        self._closed = False
        # Set while the game plays its fallback, which must not wait for every deadline.
        self.away = False
        self._channel = self._open()

    def _open(self) -> Any:
        if self._credentials is None:
            return grpc.insecure_channel(self._address, self._options)
        return grpc.secure_channel(self._address, self._credentials, self._options)

    def _check_open(self) -> None:
        # Not Unavailable, or a fallback would hide the mistake.
        if self._closed:
            raise FailedPrecondition("this planner has been closed, as by leaving its `with` block")

    def _prepare(self, name: str, request: Plain) -> tuple[wire.Method, Any, bytes, Any]:
        """The method, its stub, and the bytes and headers that every attempt sends."""
        self._check_open()
        method = wire.method(name)
        if name not in self._stubs:
            self._stubs[name] = self._channel.unary_unary(method.path, _registered_method=True)
        _add_request_ids(method, request)
        data = method.encode_request(request)
        headers = self._authorization + _case_base_header(request.get("case_base", ""))
        return method, self._stubs[name], data, headers or None

    def _pause(self, error: grpc.RpcError, failures: list[str], deadline: float) -> float:
        """Notes a failure, and says how long to wait. Raises the fault if no attempt is to follow."""
        code, details = error.code(), error.details() or ""
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            late = f"no answer from {self._address} within {self._timeout:g} s"
            raise DeadlineExceeded(f"{late}: {self._causes(failures)}" if failures else late) from None
        if code not in _RETRIED or self._closed:
            self.away = False
            fault = from_code(code.name, details)
            raise (CasemateError(f"{code.name}: {details}") if fault.code != code.name else fault) from None
        pause = min(_FIRST_PAUSE * 2.0 ** min(len(failures), 8), _LONGEST_PAUSE) * _jitter.uniform(0.5, 1)
        failures.append(details)
        if self.away:
            raise Unavailable(
                f"the server at {self._address} is still away: {self._causes(failures)}"
            ) from None
        if time.monotonic() + pause + _FIRST_PAUSE >= deadline:
            away = f"the server at {self._address} was unavailable for {self._timeout:g} s"
            raise Unavailable(f"{away}: {self._causes(failures)}") from None
        return pause

    def _causes(self, failures: list[str]) -> str:
        """gRPC names one address's fault at a time, so a refusal at ::1 could hide a failed handshake."""
        distinct = list(dict.fromkeys(each.rpartition("last error: ")[2] for each in failures))
        causes = "; ".join(distinct[-_CAUSES:])
        if self._credentials is None and any(each in causes for each in _HUNG_UP):
            causes += ". If the server speaks TLS, connect with tls=True"
        return causes

    def _shut(self) -> None:
        self._closed = True
        self._channel.close()


class GrpcTransport(_Remote):
    def call(self, name: str, request: Plain, /) -> Plain:
        method, stub, data, headers = self._prepare(name, request)
        deadline = time.monotonic() + self._timeout
        failures: list[str] = []
        while True:
            try:
                answer = stub(data, deadline - time.monotonic(), headers)
            except grpc.RpcError as error:
                time.sleep(self._pause(error, failures, deadline))
                self._check_open()
            else:
                self.away = False
                return method.decode_response(answer)

    def close(self) -> None:
        self._shut()


class AsyncGrpcTransport(_Remote):
    """Awaits the futures of an ordinary channel. A `grpc.aio` channel would serve one event loop only."""

    async def call(self, name: str, request: Plain, /) -> Plain:
        method, stub, data, headers = self._prepare(name, request)
        deadline = time.monotonic() + self._timeout
        failures: list[str] = []
        while True:
            try:
                answer = await _awaited(stub.future(data, deadline - time.monotonic(), headers))
            except grpc.RpcError as error:
                await asyncio.sleep(self._pause(error, failures, deadline))
                self._check_open()
            else:
                self.away = False
                return method.decode_response(answer)

    async def close(self) -> None:
        self._shut()


async def _awaited(call: "grpc.Future[bytes]") -> bytes:
    done: Future[None] = Future()
    done.set_running_or_notify_cancel()
    call.add_done_callback(lambda _: done.set_result(None))
    try:
        await asyncio.wrap_future(done)
    except asyncio.CancelledError:
        call.cancel()
        raise
    return call.result()
