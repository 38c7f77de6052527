"""The 99th percentile with 64 clients at half of capacity, while others read and checkpoints are written."""

import itertools
import multiprocessing
import random
import threading
import time

import numpy as np
from benchmarks.dashboard import open_page
from benchmarks.page_calls import VIEWS
from benchmarks.reporting import heading, row
from benchmarks.speed.remote import outcome, retrieval, stub_of
from benchmarks.speed.workload import case_base, duration, points, served, situations

import casemate
from casemate.v1 import planner_pb2

CLIENTS, SECONDS, CASES = 64, 20, 1_000


def client(stub, name, asked, pause, until, waits):
    """With a `pause`, calls are due at random times, and each wait counts from when its call was due."""
    chance, due = random.Random(name), time.perf_counter()

    def call(method, request):
        nonlocal due
        due = due + chance.expovariate(1 / pause) if pause else time.perf_counter()
        # A game has one call in flight, so one that comes due during the last starts after it.
        due = max(due, time.perf_counter())
        time.sleep(max(0, due - time.perf_counter()))
        answer = method(request)
        waits.append(time.perf_counter() - due)
        return answer

    for number in itertools.count():
        if time.perf_counter() > until:
            return
        situation = chance.choice(asked)
        answer = call(
            stub.RetrieveCase, planner_pb2.RetrieveCaseRequest(**retrieval(name, number, situation))
        )
        report = outcome(number, answer.decision_id, answer.plan.id, situation)
        call(stub.ReportOutcome, planner_pb2.ReportOutcomeRequest(**report))


def play(server, label, asked, seconds, pause):
    waits, until = [], time.perf_counter() + seconds
    threads = [
        threading.Thread(
            target=client, args=(stub_of(server), f"{label}{number}", asked, pause, until, waits)
        )
        for number in range(CLIENTS)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return waits


def onlooker(ready, stop):
    """Takes a whole snapshot every two seconds, and makes an open dashboard's calls."""
    threading.Thread(target=open_page, args=(ready["http_port"], VIEWS[0], stop)).start()
    with casemate.connect(ready["address"], timeout=60) as planner:
        while not stop.wait(2):
            planner.snapshot()


def at_half_capacity(seed, shrink):
    asked, seconds = situations(points(1_000, seed + 1)), SECONDS / shrink
    with served(case_base(points(CASES, seed))) as server:
        capacity = len(play(server, "full", asked, seconds / 4, pause=0)) / (seconds / 4)
        spawning = multiprocessing.get_context("spawn")
        stop = spawning.Event()
        reader = spawning.Process(target=onlooker, args=(server.ready, stop))
        reader.start()
        time.sleep(1)
        waits = play(server, "half", asked, seconds, pause=2 * CLIENTS / capacity)
        stop.set()
        reader.join()
    heading(f"{CLIENTS} clients", "capacity", "load", "median", "mean", "99th percentile")
    latencies = [duration(each) for each in (np.median(waits), np.mean(waits), np.percentile(waits, 99))]
    row("durable calls", f"{capacity:,.0f} calls/s", f"{len(waits) / seconds:,.0f} calls/s", *latencies)
