import functools
import http.server
import threading
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="module")
def servers(host_for_module, tmp_path_factory):
    """What `scenarios.play` starts servers with. `origin` is a site whose pages may call them."""
    site = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path_factory.mktemp("site"))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), site) as pages:
        threading.Thread(target=pages.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{pages.server_port}"
        yield SimpleNamespace(
            host=host_for_module, origin=origin, folder=tmp_path_factory.mktemp("scenarios")
        )
        pages.shutdown()
