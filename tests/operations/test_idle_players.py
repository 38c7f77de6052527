"""A server, and nginx, that start under the usual limit of 1,024 open files."""

import http.client
import json
import resource
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import pytest
from nginx_proxy import Nginx

import casemate

# An empty SETTINGS frame after the preface opens an HTTP/2 connection.
HTTP2 = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"


@pytest.fixture(autouse=True)
def files():
    before = soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= hard < 18_000:
        pytest.skip("the hard limit on open files is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 18_000), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.fixture
def limited(require, tmp_path):
    @contextmanager
    def serve(limit):
        command = [require("prlimit"), f"--nofile={limit}", sys.executable, "-m", "casemate_server", "serve"]
        with (
            (tmp_path / "log").open("w") as log,
            subprocess.Popen(
                [*command, "--port=0", "--http-port=0"], cwd=tmp_path, stdout=subprocess.PIPE, stderr=log
            ) as process,
        ):
            try:
                yield SimpleNamespace(**json.loads(process.stdout.readline()))
            finally:
                process.kill()
        assert len(text := (tmp_path / "log").read_text()) < 5_000 and "Traceback" not in text

    return serve


def healthy(connection):
    connection.request("GET", "/healthz")
    return json.load(connection.getresponse()) == {"status": "SERVING"}


def players(stack, port, count):
    """Each has made a call, and keeps its connection."""
    made = []
    for _ in range(count):
        made.append(stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120))))
        assert healthy(made[-1])
    return made


def plays(address):
    with casemate.connect(address, timeout=120) as planner, planner.episode() as match:
        return match.retrieve("BuildArmy", {"enemy_defense": "towers"}).plan


def test_ten_thousand_players_stay_connected(limited):
    with limited("1024:") as server, ExitStack() as stack:
        idle = players(stack, server.http_port, 10_000)
        assert plays(server.address)
        assert all(healthy(each) for each in idle[::50])


def test_past_the_hard_limit_idle_connections_are_shed(limited):
    with limited("1024:1024") as server, ExitStack() as stack:
        for _ in range(1_500):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.http_port), 120))
        assert players(stack, server.http_port, 1) and plays(server.address)
        # The two ports together want more files than there are.
        for _ in range(500):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 120))
            client.sendall(HTTP2)
            assert client.recv(1)
        assert players(stack, server.http_port, 1) and plays(server.address)


def test_nginx_keeps_ten_thousand_players_and_sheds_past_its_limit(host, require, tmp_path):
    proxy = Nginx(require("nginx"), tmp_path, [host()], file_limit=1_024)
    with closing(proxy), ExitStack() as stack:
        port = int(proxy.url.rpartition(":")[2])
        idle = players(stack, port, 10_000)
        assert all(healthy(each) for each in idle[::50])
        for _ in range(7_000):
            stack.enter_context(socket.create_connection(("127.0.0.1", port), 120))
        assert players(stack, port, 1) and plays(proxy.address)
    assert "Too many open files" not in (tmp_path / "nginx.log").read_text()
