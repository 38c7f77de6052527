"""What history costs, and whether an open dashboard slows play: python -m benchmarks.dashboard"""

import argparse
import http.client
import itertools
import json
import multiprocessing
import random
import time

import numpy as np
from benchmarks.page_calls import CASES_PER_PAGE, REST_FACTOR, REST_SECONDS, VIEWS, refresh_calls
from benchmarks.reporting import heading, row
from benchmarks.speed.remote import outcome, retrieval, stub_of
from benchmarks.speed.workload import (
    case_base,
    duration,
    points,
    served,
    side_by_side,
    situations,
)

from casemate import wire
from casemate.v1 import planner_pb2
from casemate_server.execution.trees import Trees
from casemate_server.formats import files
from casemate_server.history.recorder import History
from casemate_server.planner import edits
from casemate_server.planner.planner import Planner
from casemate_server.state.state import State

CALLS_PER_SECOND = 200


def open_page(http_port, view, stop, refreshes=None):
    """Makes the calls of a page that shows `view` of the speed case base, until the event `stop` is set.

    The case table is read over and over, as if its user kept asking. `refreshes` gets each one's seconds.
    """
    connection = http.client.HTTPConnection("127.0.0.1", http_port)

    def call(method, request):
        connection.request(
            "POST", wire.method(method).path, json.dumps(request), {"Content-Type": "application/json"}
        )
        answer = json.loads(connection.getresponse().read())
        assert "code" not in answer, answer
        return answer

    episode = ""
    while True:
        started = time.perf_counter()
        for method, request in refresh_calls(view, "G", "f0", "f1", episode):
            answer = call(method, request)
            if "matches" in answer:
                episode = answer["matches"][0]["episodeId"]
        token = "" if view == "cases" else None
        while token is not None and not stop.is_set():
            token = call("Snapshot", {"page_size": CASES_PER_PAGE, "page_token": token}).get("nextPageToken")
        seconds = time.perf_counter() - started
        if refreshes is not None and token is None:
            refreshes.append(seconds)
        if stop.wait(max(REST_SECONDS, REST_FACTOR * seconds)):
            return


def onlooker(http_port, orders, stop):
    while view := orders.recv():
        open_page(http_port, view, stop, refreshes := [])
        orders.send(refreshes)


def play(stub, name, asked, seconds):
    """One game with a steady frame rate. Returns how long each call took."""
    waits, until = [], time.perf_counter() + seconds

    def call(method, request):
        started = time.perf_counter()
        answer = method(request)
        waits.append(time.perf_counter() - started)
        time.sleep(max(0, 1 / CALLS_PER_SECOND - waits[-1]))
        return answer

    for number, situation in enumerate(itertools.cycle(asked)):
        if time.perf_counter() > until:
            return waits
        answer = call(
            stub.RetrieveCase, planner_pb2.RetrieveCaseRequest(**retrieval(name, number, situation))
        )
        report = outcome(number, answer.decision_id, answer.plan.id, situation)
        call(stub.ReportOutcome, planner_pb2.ReportOutcomeRequest(**report))
    raise AssertionError


def while_watched(cases, seconds):
    asked, spawning = situations(points(1_000, 1)), multiprocessing.get_context("spawn")
    with served(case_base(points(cases, 0))) as server:
        stub, stop, (orders, theirs) = stub_of(server), spawning.Event(), spawning.Pipe()
        page = spawning.Process(target=onlooker, args=(server.ready["http_port"], theirs, stop), daemon=True)
        page.start()
        play(stub, "warm", asked, seconds)
        heading(f"view open, {cases:,} cases", "median call", "99th percentile", "slowest", "one refresh")
        for view in (None, *VIEWS):
            stop.clear()
            if view:
                orders.send(view)
            waits = play(stub, str(view), asked, seconds)
            stop.set()
            refreshes = orders.recv() if view else []
            took = duration(np.median(refreshes)) if refreshes else f"over {seconds:g} s" if view else ""
            row(view or "none", *map(duration, np.percentile(waits, [50, 99, 100])), took)
        orders.send(None)
        page.join()


def planner_of(definition, layers, journaled):
    state = State(journaled)
    state.atomically(edits.apply, state, definition)
    planner = Planner(state, definition, {})
    for layer in layers:
        planner.layer(layer)
    return planner


def recording():
    """A decision and its outcome, with a journal entry after each call."""
    definition, written = files.load(case_base(points(1_000, 0))).with_learning(seed=0), {}

    def player(name, layers):
        planner, numbers = planner_of(definition, layers, journaled=True), itertools.count()
        state = planner.state
        state.take_change()

        def decide(situation):
            number = next(numbers)
            answer = planner.retrieve(retrieval("match", number, situation))
            size = len(state.take_change())
            planner.report(outcome(number, answer["decision_id"], answer["plan"]["id"], situation))
            written[name] = written.get(name, 0) + size + len(state.take_change())

        return decide

    asked = situations(points(5_000, 1))
    layers = {"without history": [Trees], "with history": [Trees, History]}
    times = side_by_side({name: player(name, each) for name, each in layers.items()}, asked, rounds=50)
    heading("one call, in process", "median time", "journal")
    for name in layers:
        row(name, duration(times[name] / 2), f"{written[name] / len(asked) / 2:,.0f} bytes")


def bounds():
    """The size of history in a checkpoint, as play with 1,000 goals goes on."""
    plans = {f"p{plan}": {"goal": f"g{plan // 4}"} for plan in range(4_000)}
    definition = files.load({"name": "wide", "plans": plans, "learning": {"preset": "sarsa", "seed": 0}})
    counts, chance = (25_000, 50_000, 100_000), random.Random(0)
    heading("history with 1,000 goals", *(f"{count:,} decisions" for count in counts))
    for label, apart in {"one episode": False, "an episode and a profile for each decision": True}.items():
        planner, sizes = planner_of(definition, [Trees, History], journaled=False), []
        for number in range(1, counts[-1] + 1):
            asked = {"episode_id": "e", "goal": f"g{chance.randrange(1_000)}"}
            answer = planner.retrieve(asked | {"profile": f"player{number}" if apart else ""})
            report = {"outcome": "OUTCOME_SUCCEEDED", "case_reward": chance.random(), "end_episode": apart}
            planner.report(report | {"decision_id": answer["decision_id"]})
            if number in counts:
                sizes.append(sum(len(part) for part in planner.state.parts() if b"history/" in part[:100]))
        row(label, *(f"{size / 1e6:.1f} MB" for size in sizes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dashboard", description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=4, help="of play for each view")
    parser.add_argument("--bounds", action="store_true", help="measure how large history grows instead")
    arguments = parser.parse_args()
    if arguments.bounds:
        bounds()
    else:
        recording()
        while_watched(arguments.cases, arguments.seconds)
