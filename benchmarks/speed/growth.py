"""Work on a whole case base through the command line: at two sizes, and in other shapes."""

import csv
import subprocess
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple

import msgspec
from benchmarks.reporting import heading, row
from benchmarks.speed.workload import (
    DECISIONS_PER_MATCH,
    FEATURES,
    PLANS,
    duration,
    points,
    reward,
    scratch,
    serve,
    situations,
)

import casemate

ADDED = 1_000


class Shape(NamedTuple):
    cases: int = 100_000
    plans: int = PLANS
    goals: int = 1
    features: int = FEATURES
    # Decisions that are played before the jobs. Nearly each one adds a case.
    played: int = 0

    def shrunk(self, times):
        goals, plans = max(self.goals // times, 1), max(self.plans // times, PLANS)
        return Shape(max(self.cases // times, plans), plans, goals, self.features, self.played // times)


SHAPES = {
    "10,000 cases": Shape(10_000),
    "100,000 cases": Shape(),
    "1,000 plans": Shape(plans=1_000),
    "1,000 goals": Shape(plans=8_000, goals=1_000),
    "10,000 cases, each with its plan": Shape(10_000, plans=10_000),
    "10,000 cases of 200 features": Shape(10_000, features=200),
    "10,000 cases from play": Shape(PLANS, played=10_000),
}


def command(*arguments):
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "casemate_server", *map(str, arguments)], stdout=subprocess.DEVNULL, check=True
    )
    return time.perf_counter() - start


@contextmanager
def started(file, data, case_base=""):
    """A server that has given its first answer, with the `seconds` that this took, and a `planner`."""
    start = time.perf_counter()
    with (
        serve(file, data) as server,
        casemate.connect(server.ready["address"], case_base=case_base, timeout=120) as planner,
    ):
        planner.episode(frozen=True).retrieve("G0", {"f0": 0.5})
        server.seconds, server.planner = time.perf_counter() - start, planner
        yield server


def play(planner, decisions, seed, features=FEATURES):
    """Matches side by side, so that a round trip carries many decisions."""
    asked, matches = situations(points(decisions, seed, features).round(6)), min(100, decisions)
    for turn, start in enumerate(range(0, decisions, matches), 1):
        some = asked[start : start + matches]
        calls = [{"episode_id": f"m{n}", "goal": "G0", "situation": each} for n, each in enumerate(some)]
        results = planner.call("Batch", {"operations": [{"retrieve_case": each} for each in calls]})[
            "results"
        ]
        reports = [
            {
                "decision_id": decision["decision_id"],
                "outcome": "OUTCOME_SUCCEEDED",
                "case_reward": reward(decision["plan"]["id"], situation),
                "end_episode": turn % DECISIONS_PER_MATCH == 0,
            }
            for decision, situation in zip((each["retrieve_case"] for each in results), some, strict=True)
        ]
        planner.call("Batch", {"operations": [{"report_outcome": each} for each in reports]})


def write_table(path, shape, seed, rewarded=False):
    rows = points(shape.cases, seed, shape.features).round(6)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["goal", "plan", *situations(rows[:1])[0], *["reward"] * rewarded])
        for number, values in enumerate(rows):
            plan = number % shape.plans
            writer.writerow([f"G{plan % shape.goals}", f"p{plan}", *values.tolist(), *[values[0]] * rewarded])


def every_job(shape, seed, folder):
    """Yields each job with its seconds."""
    file, data = folder / "speed.yaml", folder / "data"
    write_table(folder / "table.csv", shape, seed)
    yield "`import` a CSV file", command("import", folder / "table.csv", "--output", file)
    yield "`check` the YAML file", command("check", file)
    with started(file, data) as server:
        yield "`serve` it, to the first answer", server.seconds
        if shape.played:
            play(server.planner, shape.played, seed + 1)
        command("export", folder / "first.json", "--address", server.ready["address"])
    with started(file, data) as server:
        yield "restart", server.seconds
        at = "--address", server.ready["address"]
        start = time.perf_counter()
        server.planner.snapshot()
        yield "a snapshot through the Python client", time.perf_counter() - start
        yield "`snapshot --json`", command("snapshot", "--json", *at)
        with file.open("a") as edited:
            edited.write("- {plan: p0, situation: {f0: 0.5}}\n")
        yield "`case-base reload` after an edit", command("case-base", "reload", *at)
        more = [{"plan": "p0", "situation": each} for each in situations(points(ADDED, seed + 2))]
        (folder / "more.json").write_bytes(msgspec.json.encode(more))
        yield f"`cases add`, {ADDED:,}", command("cases", "add", folder / "more.json", *at)
        yield "`export`", command("export", folder / "second.json", *at)
        yield "`backup`", command("backup", folder / "backup.zip", *at)
        yield "`restore`", command("restore", folder / "backup.zip", "--yes", *at)
    exports, merged = (folder / "first.json", folder / "second.json"), folder / "merged.json"
    yield "`merge` two exports", command("merge", *exports, "-o", merged)
    with started(merged, folder / "other") as server:
        yield "`serve` the merged JSON file", server.seconds


def in_every_shape(seed, shrink):
    columns = []
    for shape in SHAPES.values():
        with scratch() as folder:
            columns.append(dict(every_job(shape.shrunk(shrink), seed, folder)))
    heading("whole command", *SHAPES)
    for job in columns[0]:
        row(job, *(duration(column[job]) for column in columns))
