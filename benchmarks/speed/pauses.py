"""How long a game's calls wait while a large case base is fitted, edited, copied and restored."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec
import numpy as np
from benchmarks.reporting import heading, row
from benchmarks.speed.growth import command, play, started
from benchmarks.speed.million import CASES, definition
from benchmarks.speed.workload import DECISIONS_PER_MATCH, duration, points, reward, scratch, situations

import casemate

PLAYED = 2_000
FRAME_SECONDS = 1 / 60


def beside_play(planner, job):
    """The job's seconds, and those of each call that a game makes from its start until just after its end."""
    asked, times, start = situations(points(1_000, 2)), [], time.perf_counter()
    worker = ThreadPoolExecutor(1)
    working = worker.submit(job)
    worker.shutdown(wait=False)
    while True:
        last, match = working.done(), planner.episode()
        seconds = time.perf_counter() - start
        for turn in range(DECISIONS_PER_MATCH):
            time.sleep(FRAME_SECONDS)
            situation, before = asked[len(times) // 2 % len(asked)], time.perf_counter()
            decision = match.retrieve("G0", situation)
            between = time.perf_counter()
            # A restore may have come between the two calls.
            with suppress(casemate.NotFound):
                paid = reward(decision.plan.id, situation)
                decision.succeeded(case_reward=paid, end_episode=turn == DECISIONS_PER_MATCH - 1)
            times += between - before, time.perf_counter() - between
        if last:
            working.result()
            return seconds, times


def during_each_job(seed, shrink):
    document = definition(seed, shrink)
    heading(f"{CASES // shrink:,} cases", "time", "a game's calls: median", "99th percentile", "longest")
    with scratch() as folder:
        file, more, backup = folder / "speed.json", folder / "more.json", folder / "backup.zip"
        file.write_bytes(msgspec.json.encode(document))
        added = {"plan": "p0", "situation": {"f0": 0.25}}
        more.write_bytes(msgspec.json.encode([added | {"plan": "p1"}]))
        with started(file, folder / "data") as server:
            at = "--address", server.ready["address"]
            play(server.planner, PLAYED, seed + 1)

            def measure(name, job):
                seconds, times = beside_play(server.planner, job)
                row(name, *map(duration, (seconds, *np.percentile(times, [50, 99, 100]))))

            measure("play alone, with its fits", lambda: time.sleep(10 / shrink))
            document["plans"]["p0"]["steps"] = ["wait"]
            document["cases"].append(added)
            file.write_bytes(msgspec.json.encode(document))
            # So that this process's own collections do not count as pauses.
            del document
            for name, arguments in {
                "`case-base reload`, with a plan edited and a case added": ("case-base", "reload"),
                "`cases add`": ("cases", "add", more),
                "`snapshot`": ("snapshot", "--top", 1),
                "`export`": ("export", folder / "export.json"),
                "`backup`": ("backup", backup),
                "`restore`": ("restore", backup, "--yes"),
            }.items():
                measure(name, lambda given=arguments: command(*given, *at))
