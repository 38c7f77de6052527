"""The HTTP port: a Starlette app with the Connect endpoint, served by uvicorn on a thread of its own."""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path

import uvicorn
from prometheus_client.exposition import choose_encoder
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from casemate.errors import CasemateError
from casemate_server.dashboard import routes as dashboard
from casemate_server.transport import sockets
from casemate_server.transport.connect import ConnectEndpoint, refusal
from casemate_server.transport.connections import Connections
from casemate_server.transport.dispatch import Dispatcher
from casemate_server.transport.metrics import ConnectionMetrics
from casemate_server.transport.settings import DEFAULT_HTTP_PORT, IDLE_SECONDS, Settings
from casemate_server.transport.site_guard import SiteGuard, origin_of


class HttpServer:
    """Takes its port when made, and answers once started."""

    def __init__(
        self,
        addresses: list[str],
        settings: Settings,
        certificate: tuple[Path, Path] | None,
        max_connections: int,
        grpc_port: int,
    ) -> None:
        self._settings, self._certificate, self._grpc_port = settings, certificate, grpc_port
        self._origins = [origin_of(origin) for origin in settings.allowed_origins]
        self._running: tuple[uvicorn.Server, threading.Thread] | None = None
        self._connections = Connections(max_connections)
        port = DEFAULT_HTTP_PORT if settings.http_port is None else settings.http_port
        try:
            self._listeners = sockets.listen(addresses, port, "--http-port")
        except sockets.PortTaken:
            if settings.http_port is not None:
                raise
            self._listeners = sockets.listen(addresses, 0, "--http-port")
        self.port: int = self._listeners[0].getsockname()[1]

    def _routes(self, dispatcher: Dispatcher) -> list[BaseRoute]:
        """Everything on the port. All of it is behind the Host and Origin checks."""
        return [
            Route("/casemate.{method:path}", ConnectEndpoint(dispatcher)),
            Route("/metrics", lambda request: _metrics(dispatcher, request)),
            Route("/healthz", _health(dispatcher.serving)),
            Route("/livez", _health(lambda: True)),
            *dashboard.routes(self._grpc_port, self._certificate is not None),
        ]

    def start(self, dispatcher: Dispatcher, grace: int) -> None:
        dispatcher.metrics.registry.register(ConnectionMetrics(self._connections))
        # A page that rebinds a name to this server has no token, so with tokens any name is safe.
        hosts = self._settings.allowed_hosts or (("*",) if dispatcher.gate else ())
        middleware = [Middleware(SiteGuard, (self._settings.host, *hosts), self._origins)]
        chain, key = self._certificate or (None, None)
        if self._origins:
            cors = Middleware(
                CORSMiddleware,
                allow_origins=self._origins,
                allow_methods=["GET", "POST"],
                allow_headers=["*"],
                allow_private_network=True,
                max_age=7200,
            )
            middleware.append(cors)
        config = uvicorn.Config(
            Starlette(routes=self._routes(dispatcher), middleware=middleware),
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=grace,
            ssl_certfile=chain,
            ssl_keyfile=key,
            # Older releases of uvicorn offer only old ciphers.
            ssl_ciphers="ECDHE+AESGCM:ECDHE+CHACHA20",
        )
        config.load()
        server = _Uvicorn(config, self._connections, self._listeners)
        thread = threading.Thread(target=server.run, args=([],), name="http", daemon=True)
        self._running = server, thread
        thread.start()

    def stop(self) -> None:
        """Returns when the calls under way have ended."""
        if self._running is not None:
            server, thread = self._running
            server.should_exit = True
            thread.join()
        for listener in self._listeners:
            listener.close()


class _Uvicorn(uvicorn.Server):
    """Leaves accepting to `Connections`."""

    def __init__(
        self, config: uvicorn.Config, connections: Connections, listeners: list[socket.socket]
    ) -> None:
        super().__init__(config)
        self._connections, self._listeners = connections, listeners

    async def main_loop(self) -> None:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._connections.accept(each, self)) for each in self._listeners]
            tasks.append(group.create_task(self._connections.keep_files_free()))
            await super().main_loop()
            for task in tasks:
                task.cancel()
        for listener in self._listeners:
            listener.close()


def _health(serving: Callable[[], bool]) -> Callable[[Request], Awaitable[Response]]:
    async def check(request: Request) -> Response:
        status, code = ("SERVING", 200) if serving() else ("NOT_SERVING", 503)
        return JSONResponse({"status": status}, code)

    return check


def _metrics(dispatcher: Dispatcher, request: Request) -> Response:
    try:
        dispatcher.require_unbound(request.headers, "/metrics")
    except CasemateError as error:
        return refusal(error.code, str(error))
    encode, content_type = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(dispatcher.metrics.registry), headers={"Content-Type": content_type})
