"""Many connections, connections that fail, and both loopback addresses."""

import http.client
import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import grpc
import pytest

import casemate
from casemate import FailedPrecondition

SNAPSHOT = "/casemate.v1.PlannerService/Snapshot"
JSON = {"Content-Type": "application/json"}


def connected(server, address="127.0.0.1"):
    return closing(http.client.HTTPConnection(address, server.http_port, timeout=120))


def status(connection):
    connection.request("POST", SNAPSHOT, b"{}", JSON)
    with connection.getresponse() as response:
        return response.read() and response.status


def test_past_the_limit_the_longest_idle_connection_gives_way(host):
    server = host(max_connections=3)
    with ExitStack() as stack:
        first, second, third, fourth = (stack.enter_context(connected(server)) for _ in range(4))
        assert [status(each) for each in (first, second, third, first, fourth)] == [200] * 5
        assert second.sock.recv(1) == b""
        assert [status(each) for each in (first, third, fourth)] == [200] * 3


def test_a_connection_whose_call_is_running_is_never_closed(host, monkeypatch):
    server, begun, release = host(max_connections=1), threading.Event(), threading.Event()
    monkeypatch.setattr(server.service, "call", lambda *_, **__: begun.set() or (release.wait() and {}))
    with connected(server) as busy, connected(server) as late, ThreadPoolExecutor() as pool:
        running = pool.submit(status, busy)
        begun.wait()
        try:
            with pytest.raises(ConnectionError):
                status(late)
        finally:
            release.set()
        assert running.result() == 200


def test_grpc_refuses_a_connection_past_the_limit(host):
    server = host(max_connections=1)
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    with (
        grpc.insecure_channel(server.address, options) as first,
        grpc.insecure_channel(server.address, options) as second,
    ):
        assert first.unary_unary(SNAPSHOT)(b"", timeout=120)
        with pytest.raises(grpc.RpcError) as refusal:
            second.unary_unary(SNAPSHOT)(b"", timeout=120)
        assert refusal.value.code() is grpc.StatusCode.UNAVAILABLE
        assert first.unary_unary(SNAPSHOT)(b"", timeout=120)


def test_the_port_survives_a_reset_during_an_accept(host, monkeypatch):
    accept = socket.socket.accept
    faults = [OSError(64, "The specified network name is no longer available"), ConnectionResetError()]
    server = host()
    # On Windows, an event loop that is still starting calls `accept` for itself.
    with connected(server) as connection:
        assert status(connection) == 200

    def as_on_windows(listener):
        if faults:
            raise faults.pop()
        return accept(listener)

    monkeypatch.setattr(socket.socket, "accept", as_on_windows)
    for _ in range(50):
        with socket.create_connection(("127.0.0.1", server.http_port)) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    with connected(server) as connection:
        assert status(connection) == 200 and not faults


def test_a_body_that_never_comes_stops_counting_as_a_call(host, monkeypatch):
    monkeypatch.setattr("casemate_server.transport.connect._BODY_SECONDS", 0.05)
    server = host(max_calls=1)
    with connected(server) as silent, connected(server) as other:
        silent.request("POST", SNAPSHOT, headers=JSON | {"Content-Length": "2"})
        assert silent.getresponse().status == 504
        monkeypatch.undo()
        assert status(other) == 200


def test_grpc_calls_that_are_cancelled_stop_counting(host):
    server, done = host(max_calls=4), threading.Event()

    def silence():
        done.wait()
        yield b""

    with grpc.insecure_channel(server.address) as channel:
        for _ in range(20):
            channel.stream_unary(SNAPSHOT).future(silence(), timeout=0.01).exception()
        done.set()
    deadline = time.monotonic() + 60
    with connected(server) as connection:
        while b"calls_under_way 0" not in (
            connection.request("GET", "/metrics") or connection.getresponse().read()
        ):
            assert time.monotonic() < deadline


@pytest.fixture
def ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_both_loopback_addresses_answer(host, ipv6, name):
    server = host(host=name)
    for address in ("127.0.0.1", "[::1]"):
        with connected(server, address.strip("[]")) as connection:
            assert status(connection) == 200
        with casemate.connect(f"{address}:{server.port}", timeout=120) as planner:
            assert planner.snapshot().cases


@pytest.mark.parametrize("port", ["port", "http_port"])
def test_a_port_that_another_program_has_on_ipv6_is_busy(host, ipv6, port):
    with (
        socket.create_server(("::1", 0), family=socket.AF_INET6) as other,
        pytest.raises(FailedPrecondition, match="already in use"),
    ):
        host(**{port: other.getsockname()[1]})
