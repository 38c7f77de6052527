"""What history costs, and whether an open dashboard slows play: python -m benchmarks.dashboard"""

import argparse
import http.client
import itertools
import json
import multiprocessing
import time
from contextlib import closing
from unittest.mock import patch

import numpy as np
from benchmarks.page_calls import CASES_PER_PAGE, REST_FACTOR, REST_SECONDS, VIEWS, refresh_calls
from benchmarks.reporting import heading, row
from benchmarks.speed.remote import outcome, retrieval, stub_of
from benchmarks.speed.workload import (
    case_base,
    duration,
    points,
    served,
    situations,
)

from casemate import wire
from casemate.v1 import planner_pb2
from casemate_server.formats import files
from casemate_server.history.frames import Frames
from casemate_server.history.recorder import History
from casemate_server.log import joining
from casemate_server.service.service import Service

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
            if method == "ListMatches" and "matches" in answer:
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


def opened(document):
    service = Service(None)
    service.define(files.load(document).with_learning(seed=0))
    return service


def decide(service, number, situation, **request):
    answer = service.call("RetrieveCase", retrieval("match", number, situation) | request)
    service.call("ReportOutcome", outcome(number, answer["decision_id"], answer["plan"]["id"], situation))


def recording():
    """History's own share of play's processor time, by timing its listeners."""
    spent, asked = [0.0], situations(points(3_000, 1))

    def timed(function):
        def run(*arguments):
            started = time.thread_time()
            function(*arguments)
            spent[0] += time.thread_time() - started

        return run

    with (
        patch.object(Frames, "finished", timed(Frames.finished)),
        patch.object(History, "_keep_details", timed(History._keep_details)),
        closing(opened(case_base(points(1_000, 0)))) as service,
    ):
        service.warm_up()
        spent[0], started = 0.0, time.thread_time()
        for number, situation in enumerate(asked):
            decide(service, number, situation)
        total = time.thread_time() - started
    heading("one call, in process", "all of it", "history")
    row("mean processor time", *(duration(each / len(asked) / 2) for each in (total, spent[0])))


def full_log(decisions):
    """Each view's processor time once the log holds this many decisions: some play, repeated."""
    with closing(opened(case_base(points(1_000, 0)))) as service:
        for number, situation in enumerate(situations(points(1_000, 1))):
            decide(service, number, situation, profile=f"player{number // 100}")
        planner = service.planner("").run(lambda planner: planner)
        planner.change(repeat_log, planner, decisions // len(planner.log.decisions) - 1)
        service.call("RetrieveCase", {"goal": "G", "frozen": True})
        heading(
            f"{len(planner.log.decisions):,} decisions in {len(planner.log.matches):,} matches",
            "one refresh",
            "longest hold of the lock",
        )
        durable, holds, episode = service.planner(""), [], ""
        run = durable.run

        def timed_run(*arguments):
            started = time.thread_time()
            try:
                return run(*arguments)
            finally:
                holds.append(time.thread_time() - started)

        durable.run = timed_run
        for view in VIEWS[:-1]:
            # The second refresh counts, since the first may import or compile.
            for _ in range(2):
                holds[:], started = [], time.thread_time()
                for method, request in refresh_calls(view, "G", "f0", "f1", episode):
                    listed = service.call(method, request).get("matches")
                    episode = listed[-1]["episode_id"] if method == "ListMatches" else episode
            row(view, duration(time.thread_time() - started), duration(max(holds)))


def repeat_log(planner, times):
    log, made = planner.log, planner.state.decisions
    decisions, matches = (np.tile(each.rows, times) for each in (log.decisions, log.matches))
    for rows, names in ((decisions, ("number", "match", "branch")), (matches, ("match",))):
        copy = 1 + np.arange(len(rows)) // (len(rows) // times)
        rows["tick"] += copy * log.ticks
        for name in names:
            rows[name] += copy * made
    names = np.tile(log.episode_ids.rows, (times, 1))
    joining.append(
        log, decisions, *(np.tile(each.rows, (times, 1)) for each in (log.points, log.offers)), matches
    )
    log.episode_ids.rows[-len(names) :] = names
    log.count("ticks", times * log.ticks)
    planner.state.decisions += times * made
    planner.learning.invalidate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dashboard", description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=4, help="of play for each view")
    parser.add_argument("--logged", type=int, default=1_000_000, help="decisions in the full log")
    parser.add_argument("--in-process", action="store_true", help="leave out the table that needs a server")
    arguments = parser.parse_args()
    recording()
    full_log(arguments.logged)
    if not arguments.in_process:
        while_watched(arguments.cases, arguments.seconds)
