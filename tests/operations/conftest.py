import os
from contextlib import ExitStack, closing

import pytest

# These tests send signals, fork, and limit resources.
collect_ignore_glob = [] if os.name == "posix" else ["test_*"]


@pytest.fixture(scope="session")
def share():
    """`share(quick, whole)` is the second if CASEMATE_FAULTS=all is set."""
    return lambda quick, whole: whole if os.environ.get("CASEMATE_FAULTS") == "all" else quick


@pytest.fixture(scope="session")
def postgres(require):
    from postgres_server import Postgres, initdb

    with closing(Postgres(require(initdb()))) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def new_location(request, tmp_path_factory):
    """Makes the place of an empty store, of each kind in turn."""
    if request.param == "sqlite":
        return lambda: str(tmp_path_factory.mktemp("store"))
    return request.getfixturevalue("postgres").new_store


@pytest.fixture
def forked(tmp_path_factory):
    """`forked(*arguments, constants=None)` makes a server, not yet started, which ends with the test."""
    from forked_servers import Forked

    with ExitStack() as cleanup:

        def make(*arguments, constants=None):
            server = Forked(tmp_path_factory.mktemp("server"), *arguments, constants=constants)
            cleanup.callback(lambda: hasattr(server, "process") and server.kill())
            return server

        yield make
