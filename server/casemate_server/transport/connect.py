"""Unary calls by the Connect protocol: a POST to the method's path, in JSON or protobuf.

Not by the `connectrpc` library (0.14). It takes 197 µs of processor time for a JSON call, against 66 µs here,
and answers a wrong path or Content-Type with no message.
"""

import asyncio
import math
import time
import zlib
from collections.abc import Mapping
from functools import partial

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from casemate import wire
from casemate.errors import DeadlineExceeded, InvalidArgument, ResourceExhausted
from casemate.wire.encoding import suggestion
from casemate_server import protojson
from casemate_server.transport.dispatch import MAX_REQUEST_BYTES, Dispatcher, public_fault

# A form or a plain fetch on another site can send neither without the browser asking first.
_JSON, _PROTO = "application/json", "application/proto"

_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "ABORTED": 409,
    "RESOURCE_EXHAUSTED": 429,
    "UNIMPLEMENTED": 501,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}
_BODY_SECONDS = 120
_TOO_LARGE = f"the request is larger than {MAX_REQUEST_BYTES} bytes"


def refusal(
    code: str, message: str, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    """A Connect error. `code` is a gRPC code's name."""
    body = {"code": code.lower(), "message": message}
    if code == "UNAUTHENTICATED":
        headers = {"WWW-Authenticate": "Bearer"}
    return JSONResponse(body, status or _STATUSES.get(code, 500), headers)


class ConnectEndpoint:
    """The ASGI app behind every method's path."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._threads = dispatcher, dispatcher.threads
        self._methods = {method.path: method for method in wire.methods().values()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._respond(Request(scope, receive))
        except ClientDisconnect:
            return
        await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        path = request.scope["path"]
        headers = dict(request.headers.items())
        content_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        if path not in self._methods:
            return refusal("UNIMPLEMENTED", f"unknown method{suggestion(path, self._methods)}", 404)
        if request.method != "POST":
            return refusal("UNIMPLEMENTED", "call a method with POST", 405, {"Allow": "POST"})
        if content_type not in (_JSON, _PROTO):
            message = f"Content-Type: expected {_JSON} or {_PROTO}, got {content_type!r}"
            return refusal("INVALID_ARGUMENT", message, 415, {"Accept-Post": f"{_JSON}, {_PROTO}"})
        if headers.get("content-encoding", "identity") not in ("identity", "gzip"):
            message = "Content-Encoding: expected identity or gzip"
            return refusal("UNIMPLEMENTED", message, headers={"Accept-Encoding": "gzip"})
        method, started = self._methods[path], time.perf_counter()
        try:
            answer = await self._call(method, request, headers, content_type)
        except ClientDisconnect:
            raise
        except Exception as error:
            fault = public_fault(error)
            self._dispatcher.finished("http", method, started, *fault)
            return refusal(*fault)
        self._dispatcher.finished("http", method, started)
        return Response(answer, media_type=content_type)

    async def _call(
        self, method: wire.Method, request: Request, headers: dict[str, str], content_type: str
    ) -> bytes:
        if headers.get("connect-protocol-version", "1") != "1":
            raise InvalidArgument("Connect-Protocol-Version: expected 1")
        deadline = _deadline(headers)
        # Before the body, so that neither a stranger nor a flood can fill the memory.
        player = self._dispatcher.admit(headers)
        try:
            answer = partial(self._answer, method, await _body(request), headers, content_type, deadline)
            return await asyncio.wrap_future(self._threads.run(player, answer))
        finally:
            self._threads.release(player)

    def _answer(
        self, method: wire.Method, body: bytes, headers: dict[str, str], content_type: str, deadline: float
    ) -> bytes:
        if time.monotonic() >= deadline:
            raise DeadlineExceeded("the deadline passed before the call began")
        if headers.get("content-encoding") == "gzip" and body:
            body = _unzipped(body)
        if content_type == _PROTO:
            return method.encode_response(self._dispatcher.answer(method, body, headers))
        response = self._dispatcher.answer(method, body, headers, as_json=True)
        return protojson.write(method.descriptor.output_type, response)


def _deadline(headers: dict[str, str]) -> float:
    timeout = headers.get("connect-timeout-ms")
    if timeout is None:
        return math.inf
    if not (timeout.isdecimal() and len(timeout) <= 10):
        raise InvalidArgument("Connect-Timeout-Ms: expected a whole number of at most 10 digits")
    return time.monotonic() + int(timeout) / 1000


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        # A client that has vanished would otherwise count as a call under way for ever.
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_REQUEST_BYTES:
                    raise ResourceExhausted(_TOO_LARGE)
    except TimeoutError:
        raise DeadlineExceeded(f"the request's body did not arrive within {_BODY_SECONDS} seconds") from None
    return bytes(body)


def _unzipped(body: bytes) -> bytes:
    stream = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    try:
        body = stream.decompress(body, MAX_REQUEST_BYTES + 1)
    except zlib.error as error:
        raise InvalidArgument(f"the body is not valid gzip: {error}") from None
    if len(body) > MAX_REQUEST_BYTES:
        raise ResourceExhausted(_TOO_LARGE)
    if not stream.eof:
        raise InvalidArgument("the body is not valid gzip: it is cut short")
    return body
