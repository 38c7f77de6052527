import os
from contextlib import ExitStack, closing

import pytest

# The other tests here send signals, fork, and limit resources.
PORTABLE = {"test_data_folder.py", "test_store_contract.py"}


def pytest_ignore_collect(collection_path):
    return (os.name != "posix" and collection_path.name not in PORTABLE) or None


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
