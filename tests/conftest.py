import json
import os
import random
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import compiled_cache
import pytest
from ports import free_port

CASEMATE = [sys.executable, "-m", "casemate_server"]
CHECKOUT = Path(__file__).parents[1]
# A test that uses one of these fixtures starts another process, and so is not in the quick tier.
SLOW_FIXTURES = {"cli", "require", "serve", "serve_for_module"}
# Nor are these folders, which play many matches or drive other programs.
SLOW_FOLDERS = {"clients", "dashboard", "docs", "games", "learning", "microrts", "operations"}


def pytest_configure(config):
    # Workers and servers inherit it. Numba reads it when it is first imported.
    if not hasattr(config, "workerinput"):
        caches = CHECKOUT / ".numba_cache" / sys.platform
        os.environ["NUMBA_CACHE_DIR"] = str(compiled_cache.folder(CHECKOUT / "server", caches))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`-m quick` selects each test that is not slow by its fixtures, its folder or a `slow` mark."""
    for item in items:
        slow = SLOW_FIXTURES.intersection(item.fixturenames) or item.path.parent.name in SLOW_FOLDERS
        if not (slow or item.get_closest_marker("slow")):
            item.add_marker("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A case base with no seed draws one. In this process, each test draws the same ones in every run."""
    secrets.randbits = random.Random(item.nodeid).getrandbits


@pytest.fixture(scope="session")
def require():
    """Finds an outside program. Without it a test skips, except in CI, where it fails."""

    def find(program):
        path = shutil.which(program)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
        return path

    return find


class ServerProcess:
    """`casemate serve` in a process of its own, on free ports, with its data under `folder`."""

    def __init__(self, folder, args, env):
        self.folder, self.data = folder, folder / "casemate-data"
        self.port, self.http_port = free_port(), free_port()
        self._args, self._env = [str(arg) for arg in args], os.environ | (env or {})

    def start(self):
        """Returns when it is ready. After `stop` or `kill` it comes back on the same ports."""
        if hasattr(self, "process"):
            self.process.stdout.close()
        ports = {"CASEMATE_PORT": str(self.port), "CASEMATE_HTTP_PORT": str(self.http_port)}
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [*CASEMATE, "serve", "--exit-with-parent", *self._args],
                cwd=self.folder,
                env=ports | self._env,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        line = self.process.stdout.readline()
        assert line, f"the server did not start:\n{self.log}"
        self.ready = json.loads(line)
        self.address, self.url = self.ready["address"], self.ready["url"]
        self.port, self.http_port = self.ready["port"], self.ready["http_port"]
        return self

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def stop(self):
        """Sends SIGTERM, and returns the exit code."""
        self.process.terminate()
        with self.process.stdout:
            return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


def _serve(tmp_path_factory):
    with ExitStack() as cleanup:

        def serve(*args, env=None):
            server = ServerProcess(tmp_path_factory.mktemp("server"), args, env)
            cleanup.callback(server.kill)
            return server.start()

        yield serve


@pytest.fixture(scope="session")
def compiled():
    """Compiles the loops as `casemate serve` does at its start, so that no test's call times out on that."""
    from casemate_server.service.service import Service

    with closing(Service(None)) as service, pytest.MonkeyPatch.context() as patch:
        # The first test keeps its own seeds.
        patch.setattr(secrets, "randbits", random.Random(0).getrandbits)
        service.warm_up(every_preset=True)


def _host():
    from casemate_server.formats import files
    from casemate_server.service.service import Service
    from casemate_server.storage import open_store
    from casemate_server.transport.server import Server
    from casemate_server.transport.settings import Settings

    with ExitStack() as cleanup:

        def host(*case_bases, data=None, **settings):
            service = cleanup.enter_context(closing(Service(open_store(data))))
            for case_base in case_bases or [files.bundled("wargus")]:
                service.define(files.load(case_base))
            server = cleanup.enter_context(Server(Settings(**{"port": 0, "http_port": 0} | settings)))
            server.start(service)
            server.service = service
            return server

        yield host


@pytest.fixture
def serve(tmp_path_factory):
    """`serve(*arguments, env=None)` starts a ServerProcess, which ends with the test."""
    yield from _serve(tmp_path_factory)


@pytest.fixture(scope="module")
def serve_for_module(tmp_path_factory):
    yield from _serve(tmp_path_factory)


@pytest.fixture
def host(compiled):
    """`host(*paths_or_dicts, data=None, **settings)` opens both ports in this process, in milliseconds.

    With no case base it serves Wargus. The server has `address`, `url` and `service`.
    """
    yield from _host()


@pytest.fixture(scope="module")
def host_for_module(compiled):
    yield from _host()


@pytest.fixture
def cli(tmp_path):
    """`cli(*arguments, env=None)` runs the `casemate` command to its end, in `tmp_path`."""

    def run(*args, env=None):
        return subprocess.run(
            [*CASEMATE, *map(str, args)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONUTF8": "1"} | (env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )

    return run


@pytest.fixture(scope="module")
def nobody():
    """An address of ours at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
