"""Both doors, in front of one service."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self

from casemate_server.api import sockets
from casemate_server.api.dispatch import Dispatcher
from casemate_server.api.grpc_door import GrpcDoor
from casemate_server.api.http_door import HttpDoor
from casemate_server.api.service import Service
from casemate_server.api.settings import Settings

# A call holds its thread while it waits for the disk, so this many can share one sync.
_THREADS = 64
_DRAIN_SECONDS = 5
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Server:
    """Takes its ports when made, so that a busy one is found before any data is touched.

    with Server(Settings(port=0, http_port=0)) as server:
        server.start(service)
        planner = casemate.connect(server.address)
    """

    def __init__(self, settings: Settings) -> None:
        address = sockets.literal_address(settings.host)
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="call")
        with ExitStack() as undo:
            self._grpc = GrpcDoor(address, settings.port, self._threads)
            undo.callback(self._grpc.stop, 0)
            self._http = HttpDoor(address, settings, self._threads)
            undo.pop_all()
        self.port, self.http_port = self._grpc.port, self._http.port
        # Where a client on this machine finds each door.
        local = _LOOPBACK_FOR.get(address, address)
        self.address = sockets.join(local, self.port)
        self.url = f"http://{sockets.join(local, self.http_port)}"

    def start(self, service: Service) -> None:
        dispatcher = Dispatcher(service)
        self._grpc.start(dispatcher)
        self._http.start(dispatcher, _DRAIN_SECONDS)

    def stop(self) -> None:
        """Refuses new calls, and waits for those under way. The service stays open."""
        drained = self._grpc.stop(_DRAIN_SECONDS)
        self._http.stop()
        drained.wait()
        self._threads.shutdown(cancel_futures=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
