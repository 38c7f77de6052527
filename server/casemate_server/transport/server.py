"""Both transports, in front of one service."""

import ipaddress
import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

from casemate.errors import CasemateError, InvalidArgument
from casemate_server.access import keys
from casemate_server.access.tokens import Gate
from casemate_server.service.service import Service
from casemate_server.transport import sockets, tls
from casemate_server.transport.connections import raise_file_limit
from casemate_server.transport.dispatch import Dispatcher
from casemate_server.transport.forwarding import Forwarder, own_address
from casemate_server.transport.grpc_server import GrpcServer
from casemate_server.transport.http_server import HttpServer
from casemate_server.transport.settings import Settings
from casemate_server.transport.threads import CallThreads

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 5
_HEALTH_SECONDS = 0.25
_REVOCATION_SECONDS = 1.0
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Server:
    """Takes its ports when made, so that a busy one is found before any data is touched.

    with Server(Settings(port=0, http_port=0)) as server:
        server.start(service)
        planner = casemate.connect(server.address)
    """

    def __init__(self, settings: Settings) -> None:
        address = sockets.literal_address(settings.host)
        certificate = tls.certificate(settings)
        self._settings, self._exposed = settings, not ipaddress.ip_address(address).is_loopback
        self.auth = bool(self._exposed or settings.keys) if settings.auth is None else settings.auth
        if settings.keys and not self.auth:
            raise InvalidArgument(
                "tokens were given, and --no-auth would ignore them; leave out one or the other"
            )
        if self.auth and not (settings.keys or settings.keys_folder):
            raise InvalidArgument(
                "calls need a token, and there is no data folder to keep one in; give --tokens, or"
                " --admin-token and the like. Replicas need the same ones"
            )
        self._running, self._serving = ExitStack(), True
        self._chain = certificate[0] if certificate else None
        addresses, self._connections = sockets.with_ipv6_loopback(address), settings.max_connections
        # Each transport may take most of the files. Should both need them, idle HTTP connections give way.
        fitting = raise_file_limit(2 * self._connections)
        self._connections = min(self._connections, max(1, fitting * 3 // 4))
        with ExitStack() as undo:
            self._grpc = GrpcServer(addresses, settings.port, certificate, self._connections)
            undo.callback(self._grpc.stop, 0)
            self._http = HttpServer(addresses, settings, certificate, self._connections, self._grpc.port)
            undo.pop_all()
        self.port, self.http_port = self._grpc.port, self._http.port
        self._listening = address
        # Where a client on this machine finds each transport.
        local = _LOOPBACK_FOR.get(address, address)
        self.address = sockets.join(local, self.port)
        self.url = f"{'https' if certificate else 'http'}://{sockets.join(local, self.http_port)}"

    def start(self, service: Service) -> None:
        forwarder = None
        threads = CallThreads(self._settings.max_calls, replica=service.shared is not None)
        self._running.callback(threads.close)
        if service.shared:
            own = self._settings.advertise or own_address(self._listening, self.port)
            forwarder = Forwarder(service.shared, own, self._chain)
            self._running.callback(forwarder.close)
        gate = self._gate()
        if gate and (revocations := service.shared or self._settings.revocations):
            gate.revoked = revocations.revocations()
            self._repeat(lambda: setattr(gate, "revoked", revocations.revocations()), _REVOCATION_SECONDS)
        local_only = gate is None and self._settings.auth is None
        dispatcher = Dispatcher(service, threads, gate, forwarder, local_only=local_only)
        self._grpc.start(dispatcher)
        self._http.start(dispatcher, _DRAIN_SECONDS)
        if service.shared:
            self._repeat(lambda: self._publish_health(dispatcher.serving()), _HEALTH_SECONDS)
        if self._connections < self._settings.max_connections:
            log.info("The limit on open files allows %d connections to each port", self._connections)

    def _publish_health(self, serving: bool) -> None:
        if serving != self._serving:
            self._serving = serving
            self._grpc.set_health(serving)
            facts = {"event": "health", "serving": serving}
            if serving:
                log.info("The store takes writes again", extra=facts)
            else:
                log.warning("The store takes no writes, so health is NOT_SERVING", extra=facts)

    def _repeat(self, task: Callable[[], None], seconds: float) -> None:
        """Until the server stops. A run of faults is logged once."""
        stopped = threading.Event()

        def loop() -> None:
            failing = False
            while not stopped.wait(seconds):
                try:
                    task()
                    failing = False
                except CasemateError as error:
                    if not failing:
                        log.warning("%s", error)
                    failing = True

        threading.Thread(target=loop, daemon=True).start()
        self._running.callback(stopped.set)

    def _gate(self) -> Gate | None:
        settings = self._settings
        if not self.auth:
            if self._exposed:
                log.warning(
                    "With --no-auth, anyone who reaches %s can change or delete anything", settings.host
                )
            return None
        if self._exposed and settings.tls_cert is None:
            log.warning("Tokens will cross the network unencrypted: give --tls-cert, or use a proxy with TLS")
        if settings.keys:
            return Gate(settings.keys)
        assert settings.keys_folder is not None
        return Gate(keys.kept_in(settings.keys_folder))

    def stop(self) -> None:
        """Refuses new calls, and waits for those under way. The service stays open."""
        drained = self._grpc.stop(_DRAIN_SECONDS)
        self._http.stop()
        drained.wait()
        self._running.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
