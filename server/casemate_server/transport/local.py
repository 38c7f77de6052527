"""A server inside this process, for a game that must reach it over a socket."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from casemate_server import progress
from casemate_server.definition.definition import Definition
from casemate_server.service.service import Service
from casemate_server.storage import open_store
from casemate_server.transport.server import Server
from casemate_server.transport.settings import Settings


@contextmanager
def local_server(definition: Definition, data: str | None = None) -> Iterator[Server]:
    """Serves one case base on free loopback ports. With no `data` folder, nothing is kept."""
    with ExitStack() as outer, Server(Settings(port=0, http_port=0)) as server:
        service = outer.enter_context(closing(Service(open_store(data))))
        service.adopt(definition)
        with progress.step("Compiling"):
            service.warm_up()
        server.start(service)
        yield server
