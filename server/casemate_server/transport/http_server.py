"""The HTTP port: a Starlette app with the JSON door, served by uvicorn on a thread of its own."""

import threading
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
from casemate_server.transport.dispatch import Dispatcher
from casemate_server.transport.settings import DEFAULT_HTTP_PORT, Settings
from casemate_server.transport.site_guard import SiteGuard, origin_of


class HttpServer:
    """Takes its port when made, and answers once started."""

    def __init__(self, address: str, settings: Settings, certificate: tuple[Path, Path] | None) -> None:
        self._settings, self._certificate = settings, certificate
        self._origins = [origin_of(origin) for origin in settings.allowed_origins]
        self._running: tuple[uvicorn.Server, threading.Thread] | None = None
        port = DEFAULT_HTTP_PORT if settings.http_port is None else settings.http_port
        try:
            self._listener = sockets.listen(address, port, "--http-port")
        except sockets.PortTaken:
            if settings.http_port is not None:
                raise
            self._listener = sockets.listen(address, 0, "--http-port")
        self.port: int = self._listener.getsockname()[1]

    def _routes(self, dispatcher: Dispatcher) -> list[BaseRoute]:
        """Everything on the port. All of it is behind the Host and Origin checks."""
        return [
            Route("/casemate.{method:path}", ConnectEndpoint(dispatcher)),
            Route("/metrics", lambda request: _metrics(dispatcher, request)),
            Route("/healthz", JSONResponse({"status": "SERVING"})),
            *dashboard.routes(),
        ]

    def start(self, dispatcher: Dispatcher, grace: int) -> None:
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
            # A game may think for minutes between two calls.
            timeout_keep_alive=600,
            timeout_graceful_shutdown=grace,
            ssl_certfile=chain,
            ssl_keyfile=key,
            # Older releases of uvicorn offer only old ciphers.
            ssl_ciphers="ECDHE+AESGCM:ECDHE+CHACHA20",
        )
        config.load()
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([self._listener],), name="http", daemon=True)
        self._running = server, thread
        thread.start()

    def stop(self) -> None:
        """Returns when the calls under way have ended."""
        if self._running is not None:
            server, thread = self._running
            server.should_exit = True
            thread.join()
        self._listener.close()


def _metrics(dispatcher: Dispatcher, request: Request) -> Response:
    try:
        dispatcher.require_unbound(request.headers, "/metrics")
    except CasemateError as error:
        return refusal(error.code, str(error))
    encode, content_type = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(dispatcher.metrics.registry), headers={"Content-Type": content_type})
