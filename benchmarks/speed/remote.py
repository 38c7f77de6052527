"""A durable server over gRPC, Batch and JSON, beside the floor that the transport and the disk set."""

import http.client
import itertools
import json

import grpc
from benchmarks.reporting import row
from benchmarks.speed.workload import (
    DECISIONS_PER_MATCH,
    case_base,
    points,
    process,
    reward,
    scratch,
    served,
    side_by_side,
    situations,
    timed,
    timing,
)

import casemate
from casemate.v1 import planner_pb2, planner_pb2_grpc

BATCH, TURNS = 256, 80


def stub_of(server):
    return planner_pb2_grpc.PlannerServiceStub(grpc.insecure_channel(server.ready["address"]))


def retrieval(name, number, situation):
    episode = f"{name}-{number // DECISIONS_PER_MATCH}"
    return {"episode_id": episode, "request_id": str(number), "goal": "G", "situation": situation}


def outcome(number, decision_id, plan_id, situation):
    return {
        "decision_id": decision_id,
        "outcome": "OUTCOME_SUCCEEDED",
        "case_reward": reward(plan_id, situation),
        "end_episode": (number + 1) % DECISIONS_PER_MATCH == 0,
    }


def floor_player(stub):
    def play(asked):
        return timed(stub.RetrieveCase, planner_pb2.RetrieveCaseRequest(**retrieval("floor", *asked)))[1]

    return play


def stub_player(stub):
    """Plays real matches, and times the retrievals."""
    numbers = itertools.count()

    def play(asked):
        number, situation = next(numbers), asked[1]
        request = planner_pb2.RetrieveCaseRequest(**retrieval("stub", number, situation))
        answer, seconds = timed(stub.RetrieveCase, request)
        report = outcome(number, answer.decision_id, answer.plan.id, situation)
        stub.ReportOutcome(planner_pb2.ReportOutcomeRequest(**report))
        return seconds

    return play


def client_player(planner):
    numbers = itertools.count()

    def play(asked):
        number, situation = next(numbers), asked[1]
        match = planner.episode(f"client-{number // DECISIONS_PER_MATCH}")
        decision, seconds = timed(match.retrieve, "G", situation)
        last = (number + 1) % DECISIONS_PER_MATCH == 0
        decision.succeeded(case_reward=reward(decision.plan.id, situation), end_episode=last)
        return seconds

    return play


def json_player(port):
    connection, numbers = http.client.HTTPConnection("127.0.0.1", port), itertools.count()

    def call(method, body):
        connection.request(
            "POST", f"/casemate.v1.PlannerService/{method}", body, {"Content-Type": "application/json"}
        )
        return json.loads(connection.getresponse().read())

    def play(asked):
        number, situation = next(numbers), asked[1]
        answer, seconds = timed(
            call, "RetrieveCase", json.dumps(retrieval("json", number, situation)).encode()
        )
        report = outcome(number, answer["decisionId"], answer["plan"]["id"], situation)
        assert "code" not in call("ReportOutcome", json.dumps(report).encode())
        return seconds

    return play


def batch_timing(stub, asked, turns):
    """Each round reports on 256 matches and asks again for each."""
    times, reports = [], []
    for turn in range(turns + 1):
        some = [asked[(turn * BATCH + match) % len(asked)] for match in range(BATCH)]
        retrievals = [
            {"retrieve_case": retrieval(f"batch{match}", turn, each)} for match, each in enumerate(some)
        ]
        answer, seconds = timed(stub.Batch, planner_pb2.BatchRequest(operations=reports + retrievals))
        assert not any(result.HasField("error") for result in answer.results)
        chosen = [result.retrieve_case for result in answer.results[-BATCH:]]
        reports = [
            {"report_outcome": outcome(turn, each.decision_id, each.plan.id, situation)}
            for each, situation in zip(chosen, some, strict=True)
        ]
        times.append(seconds)
    return timing(times[1:])


def against_the_floor(seed, shrink):
    asked = situations(points(1_000 // shrink, seed + 1))
    with (
        scratch() as folder,
        process("benchmarks.speed.floor", folder / "floor.db") as floor,
        served(case_base(points(1_000, seed))) as server,
        casemate.connect(server.ready["address"]) as planner,
    ):
        players = {
            "floor": floor_player(stub_of(floor)),
            "stub": stub_player(stub_of(server)),
            "client": client_player(planner),
            "json": json_player(server.ready["http_port"]),
        }
        times = side_by_side(players, list(enumerate(asked)), rounds=20)
    with served(case_base(points(1_000, seed))) as server:
        turns = max(TURNS // shrink, DECISIONS_PER_MATCH)
        batch = batch_timing(stub_of(server), situations(points(turns * BATCH, seed + 2)), turns).per(BATCH)
    floor = times["floor"]
    for label, name in (("generated stubs", "stub"), ("the Python client", "client")):
        ratio = f"{times[name].over(floor)} times the floor"
        row(f"durable RetrieveCase, 1,000 cases, {label}", times[name], f"the floor: {floor}", ratio)
    row(
        f"a decision in a durable Batch of {BATCH} reports and {BATCH} retrievals",
        batch,
        f"a call of the floor: {floor}",
        f"{floor.over(batch, '.1f')} times as many a second",
    )
    ratio = f"{times['json'].over(times['stub'])} times gRPC"
    row("durable RetrieveCase as JSON", times["json"], f"our gRPC: {times['stub']}", ratio)
