"""An Advance on a tree of 100 nodes, timed beside a RetrieveCase: `python -m benchmarks.advance`.

Both send 16 features and a request id to the same case base, under the default learner. The kinds of
call take turns, so that a busy machine slows them alike.
"""

import argparse
import itertools
import random
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from benchmarks.reporting import heading, row
from benchmarks.speed.workload import scratch

from casemate.remote import GrpcTransport
from casemate_server.formats import files
from casemate_server.service.service import Service
from casemate_server.transport.local import local_server

Call = Callable[[str, dict[str, Any]], dict[str, Any]]
FEATURES = [f"f{number}" for number in range(16)]
FRONTS = 14


def case_base() -> dict[str, Any]:
    """14 parallel subgoals of 5 steps, each with a success and an alive condition, and timeouts."""
    steps = [{"action": f"a{number}", "timeout": 1e9} for number in range(5)]
    plans: dict[str, Any] = {
        "all": {"goal": "Win", "steps": [{"goal": f"G{front}", "after": []} for front in range(FRONTS)]}
    }
    for front in range(FRONTS):
        plans[f"p{front}"] = {"goal": f"G{front}", "steps": steps, "alive": {FEATURES[front]: {"min": 0}}}
    return {
        "features": {name: {"type": "number", "range": [0, 1]} for name in FEATURES},
        "goals": {f"G{front}": {"success": {FEATURES[front]: {"min": 2}}} for front in range(FRONTS)},
        "plans": plans | {f"flat{number}": {"goal": "Flat"} for number in range(4)},
    }


def measure(call: Call, rounds: int) -> dict[str, float]:
    """The median of each kind of call, in microseconds."""
    chance, ids = random.Random(1), map(str, itertools.count())
    times: dict[str, list[float]] = {}

    def timed(kind: str, method: str, **request: Any) -> dict[str, Any]:
        request["request_id"] = next(ids)
        started = time.perf_counter()
        response = call(method, request)
        times.setdefault(kind, []).append(time.perf_counter() - started)
        return response

    def situation() -> dict[str, float]:
        return {name: chance.random() for name in FEATURES}

    still = situation()
    for episode in ("still", "moving", "busy"):
        running = call("Advance", {"episode_id": episode, "goal": "Win", "situation": still})["start"]
        assert len(call("GetTree", {"episode_id": episode})["nodes"]) == 100
    for _ in range(rounds):
        chosen = timed("RetrieveCase", "RetrieveCase", episode_id="flat", goal="Flat", situation=still)
        report = {"outcome": "OUTCOME_SUCCEEDED", "end_episode": True}
        call("ReportOutcome", report | {"decision_id": chosen["decision_id"]})
        for kind, episode, seen in (
            ("Advance, nothing has changed", "still", still),
            ("Advance, every feature has moved but no condition has", "moving", situation()),
        ):
            assert not timed(kind, "Advance", episode_id=episode, goal="Win", situation=seen)
        if not running:
            call("EndEpisode", {"episode_id": "busy"})
            running = call("Advance", {"episode_id": "busy", "goal": "Win", "situation": still})["start"]
        done = [{"action_id": running.pop(0)["id"], "outcome": "OUTCOME_SUCCEEDED"}]
        kind = "Advance, one action ends and one starts"
        assert timed(kind, "Advance", episode_id="busy", situation=still, finished=done)["start"]
    return {kind: statistics.median(each) * 1e6 for kind, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2000)
    rounds = parser.parse_args().rounds
    with closing(Service(None)) as service:
        service.define(files.load(case_base()))
        service.warm_up()
        embedded = measure(service.call, rounds)
    with (
        scratch() as folder,
        local_server(files.load(case_base()), str(folder)) as server,
        closing(GrpcTransport(server.address)) as transport,
    ):
        served = measure(transport.call, rounds)
    heading("call", "in process, in memory", "gRPC, synced to SQLite")
    for kind in embedded:
        row(kind, f"{embedded[kind]:.0f} µs", f"{served[kind]:.0f} µs")


if __name__ == "__main__":
    main()
