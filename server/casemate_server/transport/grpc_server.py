"""The gRPC server: every method in the protos, with health and reflection."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from casemate import wire
from casemate.errors import FailedPrecondition
from casemate_server.storage import OwnedElsewhere
from casemate_server.transport import sockets
from casemate_server.transport.dispatch import MAX_REQUEST_BYTES, Dispatcher, public_fault
from casemate_server.transport.forwarding import FORWARDED
from casemate_server.transport.settings import IDLE_SECONDS

_OPTIONS = [
    # Otherwise a second server would silently share the port.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # In a flood, calls wait here for their turn to be answered or refused. Past this they are cancelled.
    ("grpc.server.max_pending_requests", 65_536),
    ("grpc.server.max_pending_requests_hard_limit", 131_072),
    # A client that vanishes in the middle of a message would otherwise hold its thread for two hours.
    ("grpc.keepalive_time_ms", 60_000),
    ("grpc.max_connection_idle_ms", IDLE_SECONDS * 1000),
]
# For health and reflection, which never wait behind a call. An open reflection stream holds one.
_OWN_THREADS = 256


class GrpcServer:
    """Takes its port when made, and answers once started."""

    def __init__(
        self, addresses: list[str], port: int, certificate: tuple[Path, Path] | None, max_connections: int
    ) -> None:
        # gRPC's own failure to bind does not say why, and it cannot pick one port for two addresses.
        for listener in sockets.listen(addresses, port, "--port"):
            self.port: int = listener.getsockname()[1]
            listener.close()
        self._admission = _Admission()
        self._server = grpc.server(
            ThreadPoolExecutor(_OWN_THREADS, "health"),
            interceptors=[self._admission],
            options=[*_OPTIONS, ("grpc.max_allowed_incoming_connections", max_connections)],
        )
        self._health = health.HealthServicer()
        self._started = False
        # To gRPC, this one means every address of both families.
        addresses = addresses[:1] if addresses[0] == "0.0.0.0" else addresses
        for place in (sockets.join(address, self.port) for address in addresses):
            try:
                if certificate is None:
                    self._server.add_insecure_port(place)
                else:
                    chain, key = (path.read_bytes() for path in certificate)
                    self._server.add_secure_port(place, grpc.ssl_server_credentials([(key, chain)]))
            except RuntimeError:
                raise FailedPrecondition(f"cannot listen on {place}") from None

    def start(self, dispatcher: Dispatcher) -> None:
        self._admission.dispatcher = dispatcher
        self.set_health(True)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        listed = [*(service.full_name for service in wire.services()), health.SERVICE_NAME]
        reflection.enable_server_reflection([*listed, reflection.SERVICE_NAME], self._server)
        self._server.start()
        self._started = True

    def set_health(self, serving: bool) -> None:
        statuses = health_pb2.HealthCheckResponse
        for name in (health.OVERALL_HEALTH, *(service.full_name for service in wire.services())):
            self._health.set(name, statuses.SERVING if serving else statuses.NOT_SERVING)

    def stop(self, grace: float) -> threading.Event:
        """Refuses new calls at once. The event is set when those under way have ended."""
        self._health.enter_graceful_shutdown()
        if not self._started:
            self._server.start()  # only a started server gives its port back
        return self._server.stop(grace)


class _Executor(ThreadPoolExecutor):
    """gRPC runs a handler elsewhere than in its own pool only if given this class."""

    def __init__(self, run: Callable[[Callable[[], Any]], Future[Any]]) -> None:
        self._run = run

    def submit(self, call: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        return self._run(partial(call, *arguments))


def _at_once(call: Callable[[], Any]) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_result(call())
    return future


class _Admission(grpc.ServerInterceptor):
    """Gives each call its handler. A stranger, or a call too many, is refused before its message is read."""

    dispatcher: Dispatcher

    def __init__(self) -> None:
        self._methods = {method.path: method for method in wire.methods().values()}

    def intercept_service(self, continuation: Callable[[Any], Any], handler_call_details: Any) -> Any:
        if (method := self._methods.get(handler_call_details.method)) is None:
            return continuation(handler_call_details)
        headers, started = dict(handler_call_details.invocation_metadata), time.perf_counter()
        try:
            player = self.dispatcher.admit(headers)
        except Exception as error:
            refuse: Any = partial(self._refuse, error, method, started)
            refuse.experimental_thread_pool = _Executor(_at_once)
            # Only a streaming handler is run without its message.
            return grpc.stream_unary_rpc_method_handler(refuse)
        answer: Any = partial(self._answer, headers, method, started)
        answer.experimental_thread_pool = _Executor(partial(self._run, player))
        return grpc.unary_unary_rpc_method_handler(answer)

    def _run(self, player: Hashable, call: Callable[[], Any]) -> Future[Any]:
        threads = self.dispatcher.threads
        future = threads.run(player, call)
        future.add_done_callback(lambda _: threads.release(player))
        return future

    def _answer(
        self, headers: dict[str, str], method: wire.Method, started: float, request: bytes, context: Any
    ) -> bytes:
        try:
            response = method.encode_response(self.dispatcher.answer(method, request, headers))
        except Exception as error:
            return self._refuse(error, method, started, request, context)
        self.dispatcher.finished("grpc", method, started)
        return response

    def _refuse(
        self, error: Exception, method: wire.Method, started: float, request: object, context: Any
    ) -> bytes:
        code, message = public_fault(error)
        self.dispatcher.finished("grpc", method, started, code, message)
        if isinstance(error, OwnedElsewhere):
            context.set_trailing_metadata([(FORWARDED, "not run")])
        context.set_code(grpc.StatusCode[code])
        context.set_details(message)
        return b""
