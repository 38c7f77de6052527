"""gRPC as other programs see it: generated stubs and grpcurl, with default settings."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

import casemate
from casemate.v1 import planner_pb2, planner_pb2_grpc
from casemate_server.transport.dispatch import MAX_REQUEST_BYTES


def channel_to(server):
    return grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)])


def test_grpcurl_needs_no_proto_file(host, require):
    server = host()

    def grpcurl(*words, request=None):
        data = ["-d", json.dumps(request)] if request else []
        command = [require("grpcurl"), "-plaintext", *data, server.address, *words]
        return subprocess.check_output(command, text=True)

    assert {"casemate.v1.PlannerService", "grpc.health.v1.Health"} <= set(grpcurl("list").split())
    assert "SERVING" in grpcurl("grpc.health.v1.Health/Check")
    for spelling in ("episode_id", "episodeId"):
        request = {spelling: "e", "goal": "BuildArmy", "situation": {"enemy_defense": "towers"}}
        answer = json.loads(grpcurl("casemate.v1.PlannerService/RetrieveCase", request=request))
        assert answer["plan"]["goal"] == "BuildArmy"


@pytest.mark.parametrize("service", ["", "casemate.v1.PlannerService"])
def test_health(host, service):
    with channel_to(host()) as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
    assert answer.status == answer.SERVING


def test_a_snapshot_of_ten_megabytes_arrives_whole(host):
    features = {f"feature_{n}_{'x' * 80}": {"type": "symbol"} for n in range(60)}
    cases = [
        {"id": f"case{n}", "plan": "wait", "situation": dict.fromkeys(features, f"{n:0100}")}
        for n in range(900)
    ]
    server = host({"name": "big", "features": features, "plans": {"wait": {"goal": "Play"}}, "cases": cases})
    with channel_to(server) as channel:
        snapshot = planner_pb2_grpc.PlannerServiceStub(channel).Snapshot
        pages = [snapshot(planner_pb2.SnapshotRequest())]
        while token := pages[-1].next_page_token:
            pages.append(snapshot(planner_pb2.SnapshotRequest(page_token=token)))
    assert sum(page.ByteSize() for page in pages) > 10_000_000
    assert [case.id for page in pages for case in page.cases] == [case["id"] for case in cases]
    with casemate.connect(server.address, timeout=120) as planner:
        assert [case.situation for case in planner.snapshot().cases] == [case["situation"] for case in cases]


@pytest.mark.parametrize(
    ("data", "code"),
    [(b"\xff\xff", "INVALID_ARGUMENT"), (b"x" * (MAX_REQUEST_BYTES + 1), "RESOURCE_EXHAUSTED")],
    ids=["malformed", "too large"],
)
def test_bad_bytes_are_refused(host, data, code):
    with channel_to(host()) as channel, pytest.raises(grpc.RpcError) as refusal:
        channel.unary_unary("/casemate.v1.PlannerService/RetrieveCase")(data)
    assert refusal.value.code().name == code


def test_a_bugs_text_goes_to_the_log_and_not_to_the_client(host, monkeypatch, caplog):
    server = host()
    monkeypatch.setattr(server.service, "call", lambda *_, **__: {}["a secret"])
    with casemate.connect(server.address) as planner, pytest.raises(casemate.CasemateError) as refusal:
        planner.snapshot()
    assert "secret" not in str(refusal.value) and "secret" in caplog.text


def test_a_long_error_keeps_both_its_ends(host, monkeypatch):
    def refuse(*_, **__):
        raise casemate.NotFound(f"first {'é' * 20_000} last")

    server = host()
    monkeypatch.setattr(server.service, "call", refuse)
    with casemate.connect(server.address) as planner, pytest.raises(casemate.NotFound, match=r"first.*last"):
        planner.snapshot()


def test_stopping_lets_a_call_under_way_finish(host, monkeypatch):
    server, begun, draining = host(), threading.Event(), threading.Event()

    def slow(*_, **__):
        begun.set()
        draining.wait()
        return {"revision": 7}

    monkeypatch.setattr(server.service, "call", slow)
    with (
        casemate.connect(server.address) as planner,
        channel_to(server) as channel,
        ThreadPoolExecutor() as pool,
    ):
        watch = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest())
        next(watch)
        call = pool.submit(planner.snapshot)
        begun.wait()
        pool.submit(server.stop)
        status = next(watch).status
        watch.cancel()
        draining.set()
        assert call.result().revision == 7
    assert status == health_pb2.HealthCheckResponse.NOT_SERVING
