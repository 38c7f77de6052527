"""The gRPC door: every method in the protos, with health and reflection."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from casemate import wire
from casemate.errors import FailedPrecondition
from casemate_server.api import sockets
from casemate_server.api.dispatch import MAX_CALLS, MAX_REQUEST_BYTES, Dispatcher, public_fault

_OPTIONS = [
    # Otherwise a second server would silently share the port.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
]


class GrpcDoor:
    """Takes its port when made, and answers once started."""

    def __init__(self, address: str, port: int, threads: ThreadPoolExecutor) -> None:
        if port:
            # gRPC's own failure to bind does not say why.
            sockets.listen(address, port, "--port").close()
        self._server = grpc.server(threads, options=_OPTIONS, maximum_concurrent_rpcs=MAX_CALLS)
        self._health = health.HealthServicer()
        self._started = False
        try:
            self.port = self._server.add_insecure_port(sockets.join(address, port))
        except RuntimeError:
            raise FailedPrecondition(f"cannot listen on {sockets.join(address, port)}") from None

    def start(self, dispatcher: Dispatcher) -> None:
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
        try:
            headers = dict(context.invocation_metadata())
            return method.encode_response(dispatcher.answer(method, request, headers))
        except Exception as error:
            code, message = public_fault(error)
        context.set_code(grpc.StatusCode[code])
        context.set_details(message)
        return b""

    return grpc.unary_unary_rpc_method_handler(handle)
