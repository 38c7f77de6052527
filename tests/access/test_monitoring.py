import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from access_support import TRANSPORTS, duel, fetch, over_grpc, over_json
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.openmetrics import parser as openmetrics
from prometheus_client.parser import text_string_to_metric_families

import casemate
from casemate_server import limits
from casemate_server.formats import files


def scrape(server):
    """A function from a name and some labels to the sum of those series."""
    text = fetch(f"{server.url}/metrics")[2].decode()
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return lambda name, **labels: sum(
        each.value
        for each in samples
        if each.name == f"casemate_{name}" and labels.items() <= each.labels.items()
    )


def test_metrics_count_what_was_played(host, tmp_path):
    name = 'a "quoted"\\name'
    server = host(duel(name), data=tmp_path)
    with casemate.connect(server.address) as planner:
        with planner.episode() as match:
            match.retrieve("Win", {"x": 0}).succeeded(global_reward=0.25, case_reward=0.5)
            match.retrieve("Win", {"x": 1}).failed()
            match.end(final_reward=1)
        server.service.define(files.load(duel(name, discount=0.5)))
        still_open = over_json(server, None, "RetrieveCase", {"episode_id": "e", "goal": "Win"})
        report = {
            "report_outcome": {"decision_id": still_open["decision_id"], "outcome": "OUTCOME_CANCELLED"}
        }
        planner.call("Batch", {"operations": [report, report, {"end_episode": {"episode_id": "none"}}]})
        with pytest.raises(casemate.InvalidArgument):
            over_json(server, None, "RetrieveCase", {"gaol": "Win"})
        cases = len(planner.snapshot().cases)
    metric = scrape(server)
    assert metric("calls_total", door="grpc", method="RetrieveCase", code="OK") == 2
    assert metric("call_seconds_count", door="http", method="RetrieveCase") == 2
    assert metric("errors_total", method="RetrieveCase", code="INVALID_ARGUMENT") == 1
    assert metric("errors_total", method="EndEpisode", code="NOT_FOUND") == 1
    assert metric("decisions_total", case_base=name) == 3
    assert [metric("outcomes_total", outcome=each) for each in ("succeeded", "failed", "cancelled")] == [
        1,
        1,
        1,
    ]
    assert (metric("reward_sum"), metric("reward_count"), metric("final_reward_sum")) == (-0.25, 2, 1)
    assert (metric("episodes_total"), metric("open_episodes"), metric("open_decisions")) == (1, 1, 0)
    assert metric("cases") == cases > 0
    assert metric("sync_seconds_count") >= 7 and metric("sync_seconds_sum") > 0


def test_metrics_are_valid_openmetrics_when_rewards_sum_below_zero(host):
    server = host(duel())
    with casemate.connect(server.address) as planner, planner.episode() as match:
        match.retrieve("Win", {"x": 0}).succeeded(case_reward=-0.5)
        match.end(final_reward=-1)
    accept = {"Accept": "application/openmetrics-text; version=1.0.0"}
    _, headers, body = fetch(f"{server.url}/metrics", headers=accept)
    assert headers["Content-Type"].startswith("application/openmetrics-text")
    families = openmetrics.text_string_to_metric_families(body.decode())
    values = {sample.name: sample.value for family in families for sample in family.samples}
    assert (values["casemate_reward_sum"], values["casemate_final_reward_sum"]) == (-0.5, -1)


def test_an_overloaded_server_sheds_calls_and_stays_healthy(host, monkeypatch):
    most, release = 70, threading.Event()
    server = host(duel(), max_calls=most)
    call = server.service.call
    monkeypatch.setattr(server.service, "call", lambda *arguments, **_: release.wait() and call(*arguments))
    with ThreadPoolExecutor(most) as games:
        try:
            held = [
                games.submit(TRANSPORTS[number % 2], server, None, "Snapshot", {}) for number in range(most)
            ]
            deadline = time.monotonic() + 100
            while scrape(server)("calls_under_way") < most and time.monotonic() < deadline:
                time.sleep(0.05)
            for transport in TRANSPORTS:
                with pytest.raises(casemate.ResourceExhausted, match="overloaded"):
                    transport(server, None, "RetrieveCase", {"episode_id": "e", "goal": "Win"})
            with grpc.insecure_channel(server.address) as channel:
                health = health_pb2_grpc.HealthStub(channel).Check(
                    health_pb2.HealthCheckRequest(), timeout=60
                )
            assert health.status == health.SERVING and fetch(f"{server.url}/healthz")[0] == 200
        finally:
            release.set()
    assert all(each.result()["revision"] for each in held)
    assert (scrape(server)("shed_calls_total"), scrape(server)("decisions_total")) == (2, 0)
    assert over_grpc(server, None, "RetrieveCase", {"episode_id": "e", "goal": "Win"})["decision_id"]


def test_a_request_past_the_size_limit_is_refused_over_both_transports(host):
    server = host(duel())
    for transport in TRANSPORTS:
        with pytest.raises(casemate.ResourceExhausted, match=str(limits.REQUEST_BYTES)):
            transport(server, None, "RetrieveCase", {"goal": "x" * limits.REQUEST_BYTES})
