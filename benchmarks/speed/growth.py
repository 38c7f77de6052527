"""Whole-case-base work through the command line, at one size and at ten times that."""

import csv
import subprocess
import sys
import time

import msgspec
import psutil
from benchmarks.reporting import heading, row
from benchmarks.speed.workload import PLANS, case_base, duration, points, scratch, serve, situations

import casemate

SIZE = 10_000


def command(*arguments):
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "casemate_server", *map(str, arguments)], stdout=subprocess.DEVNULL, check=True
    )
    return time.perf_counter() - start


def start_and_answer(file, data, then=lambda address: None):
    """The seconds to the first answer, and the server's memory after it."""
    start = time.perf_counter()
    with serve(file, data) as server, casemate.connect(server.ready["address"], timeout=120) as planner:
        with planner.episode() as match:
            match.retrieve("G", situations(points(1, 1))[0]).succeeded()
        seconds, memory = time.perf_counter() - start, psutil.Process(server.pid).memory_info().rss
        then(server.ready["address"])
    return seconds, memory


def every_job(size, seed):
    times = {}
    with scratch() as folder:
        rows = points(size, seed).round(4)
        with (folder / "table.csv").open("w", newline="") as file:
            header = ["goal", "plan", *situations(rows[:1])[0]]
            csv.writer(file).writerows(
                [header, *(["G", f"p{n % PLANS}", *each] for n, each in enumerate(rows.tolist()))]
            )
        definition = folder / "speed.yaml"
        times["import a table"] = command("import", folder / "table.csv", "--out", definition)

        def read_out(agent):
            def run(address):
                times["snapshot as JSON"] = command("snapshot", "--json", "--address", address)
                times["export"] = command("export", folder / f"{agent}.json", "--address", address)

            return run

        times["load the YAML file"], _ = start_and_answer(definition, folder / "data", read_out("first"))
        times["restart"], _ = start_and_answer(definition, folder / "data", read_out("second"))
        exports = folder / "first.json", folder / "second.json"
        times["merge two exports"] = command("merge", *exports, "-o", folder / "merged.json")
    return times


def at_two_sizes(seed):
    heading("whole command", f"{SIZE:,} cases", f"{10 * SIZE:,} cases", "growth")
    small, large = every_job(SIZE, seed), every_job(10 * SIZE, seed)
    for job in small:
        row(job, duration(small[job]), duration(large[job]), f"{large[job] / small[job]:.1f} times")


def a_million_cases(seed):
    heading("a million cases", "to the first answer", "memory")
    with scratch() as folder:
        (folder / "speed.json").write_bytes(msgspec.json.encode(case_base(points(1_000_000, seed).round(6))))
        for label in ("first load, from JSON", "restart"):
            seconds, memory = start_and_answer(folder / "speed.json", folder / "data")
            row(label, duration(seconds), f"{memory / 1e6:.0f} MB")
