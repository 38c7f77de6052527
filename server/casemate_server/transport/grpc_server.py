"""The gRPC door: every method in the protos, with health and reflection."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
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

_OPTIONS = [
    # Otherwise a second server would silently share the port.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # In a flood, calls wait here for their turn to be refused. Past this they would just be cancelled.
    ("grpc.server.max_pending_requests", 65_536),
    ("grpc.server.max_pending_requests_hard_limit", 131_072),
]
# For health and reflection, which never wait behind a call. An open reflection stream holds one.
_OWN_THREADS = 256


class GrpcServer:
    """Takes its port when made, and answers once started."""

    def __init__(self, address: str, port: int, certificate: tuple[Path, Path] | None) -> None:
        if port:
            # gRPC's own failure to bind does not say why.
            sockets.listen(address, port, "--port").close()
        self._admission = _Admission()
        self._server = grpc.server(
            ThreadPoolExecutor(_OWN_THREADS, "health"), interceptors=[self._admission], options=_OPTIONS
        )
        self._health = health.HealthServicer()
        self._started = False
        try:
            if certificate is None:
                self.port = self._server.add_insecure_port(sockets.join(address, port))
            else:
                chain, key = (path.read_bytes() for path in certificate)
                credentials = grpc.ssl_server_credentials([(key, chain)])
                self.port = self._server.add_secure_port(sockets.join(address, port), credentials)
        except RuntimeError:
            raise FailedPrecondition(f"cannot listen on {sockets.join(address, port)}") from None

    def start(self, dispatcher: Dispatcher) -> None:
        self._admission.dispatcher = dispatcher
        services = [service.full_name for service in wire.services()]
        for service in services:
            methods = [method for method in wire.methods().values() if method.service == service]
            handlers = {method.name: _handler(method, dispatcher) for method in methods}
            self._server.add_registered_method_handlers(service, handlers)
            self._health.set(service, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        listed = [*services, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(listed, self._server)
        self._server.start()
        self._started = True

    def stop(self, grace: float) -> threading.Event:
        """Refuses new calls at once. The event is set when those under way have ended."""
        self._health.enter_graceful_shutdown()
        if not self._started:
            self._server.start()  # only a started server gives its port back
        return self._server.stop(grace)


def _handler(method: wire.Method, dispatcher: Dispatcher) -> "grpc.RpcMethodHandler[bytes, bytes]":
    def handle(request: bytes, context: Any) -> bytes:
        started = time.perf_counter()
        try:
            headers = dict(context.invocation_metadata())
            response = method.encode_response(dispatcher.answer(method, request, headers))
        except Exception as error:
            return _refuse(context, error, method, dispatcher, started)
        dispatcher.finished("grpc", method, started)
        return response

    handle.experimental_thread_pool = dispatcher.threads  # type: ignore[attr-defined]
    return grpc.unary_unary_rpc_method_handler(handle)


def _refuse(
    context: Any, error: Exception, method: wire.Method, dispatcher: Dispatcher, started: float
) -> bytes:
    code, message = public_fault(error)
    dispatcher.finished("grpc", method, started, code, message)
    if isinstance(error, OwnedElsewhere):
        context.set_trailing_metadata([(FORWARDED, "not run")])
    context.set_code(grpc.StatusCode[code])
    context.set_details(message)
    return b""


class _AtOnce(ThreadPoolExecutor):
    """Runs a handler that never waits on gRPC's own thread."""

    def submit(self, call: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        future: Future[Any] = Future()
        future.set_result(call(*arguments))
        return future


class _Admission(grpc.ServerInterceptor):
    """Refuses a stranger, or a call too many, before it takes a thread or its message is read."""

    dispatcher: Dispatcher

    def __init__(self) -> None:
        self._methods = {method.path: method for method in wire.methods().values()}
        self._at_once = _AtOnce()

    def intercept_service(self, continuation: Callable[[Any], Any], handler_call_details: Any) -> Any:
        if (method := self._methods.get(handler_call_details.method)) is not None:
            dispatcher = self.dispatcher
            dispatcher.threads.arrived()
            try:
                if dispatcher.gate is not None:
                    dispatcher.caller(dict(handler_call_details.invocation_metadata))
                dispatcher.threads.admit()
            except Exception as error:
                return self._refusal(error, method)
        return continuation(handler_call_details)

    def _refusal(self, error: Exception, method: wire.Method) -> "grpc.RpcMethodHandler[bytes, bytes]":
        def refuse(unread: object, context: Any) -> bytes:
            return _refuse(context, error, method, self.dispatcher, time.perf_counter())

        refuse.experimental_thread_pool = self._at_once  # type: ignore[attr-defined]
        # Only a streaming handler is run without its message.
        return grpc.stream_unary_rpc_method_handler(refuse)
