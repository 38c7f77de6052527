"""The time and memory that a million cases take, by each way of loading them."""

import multiprocessing
import time

import msgspec
import psutil
from benchmarks.reporting import heading, row
from benchmarks.speed.growth import Shape, command, play, started, write_table
from benchmarks.speed.workload import PLANS, case_base, duration, points, scratch

import casemate_server
from casemate_server.formats import files

CASES, PLAYED = 1_000_000, 5_000


def definition(seed, shrink):
    """Each case has an id and a situation of its own."""
    plans = {f"p{plan}": {"goal": "G0"} for plan in range(PLANS)}
    return case_base(points(CASES // shrink, seed).round(6)) | {"plans": plans}


def memory(pid=None):
    """Resident now, and at its highest where the system says."""
    process = psutil.Process(pid)
    try:
        with open(f"/proc/{process.pid}/status") as status:  # noqa: PTH123
            peak = next(f"{int(line.split()[1]) * 1024 / 1e6:.0f} MB" for line in status if "VmHWM" in line)
    except OSError:
        peak = ""
    return f"{process.memory_info().rss / 1e6:.0f} MB", peak


def embedded(seed, shrink, path):
    document = definition(seed, shrink)
    path.write_bytes(msgspec.json.encode(document))
    start = time.perf_counter()
    with casemate_server.embed(document) as planner:
        planner.episode().retrieve("G0", {"f0": 0.5}).succeeded()
        seconds = time.perf_counter() - start
        del document
        row("`embed` a dict, which the game then drops", duration(seconds), memory()[0], "")


def a_million_cases(seed, shrink):
    heading(f"{CASES // shrink:,} cases", "time", "memory after", "peak so far")
    with scratch() as folder:
        file, data = folder / "speed.json", folder / "data"
        # The process that first compiles the loops keeps 90 MB more.
        write_table(folder / "table.csv", Shape(100), seed)
        command("import", folder / "table.csv", "--output", folder / "small.yaml")
        with started(folder / "small.yaml", folder / "small") as server:
            play(server.planner, 100, seed)
        with started(folder / "small.yaml", folder / "small") as server:
            row("beside: a server with 100 cases", duration(server.seconds), *memory(server.pid))
        child = multiprocessing.get_context("spawn").Process(target=embedded, args=(seed, shrink, file))
        child.start()
        child.join()
        with started(file, data) as server:
            row("`serve` a JSON file, to the first answer", duration(server.seconds), *memory(server.pid))
        with started(file, data) as server:
            row("restart", duration(server.seconds), *memory(server.pid))
            start = time.perf_counter()
            play(server.planner, PLAYED, seed + 1)
            row(f"then {PLAYED:,} decisions", duration(time.perf_counter() - start), *memory(server.pid))
        write_table(folder / "table.csv", Shape(CASES // shrink), seed, rewarded=True)
        seconds = command("import", folder / "table.csv", "--output", folder / "table.yaml")
        row("`import` a CSV file with a reward in each row, and no ids", duration(seconds), "", "")
        with started(folder / "table.yaml", folder / "other") as server:
            row("`serve` that YAML file", duration(server.seconds), *memory(server.pid))
        with started(files.bundled("wargus"), folder / "other", "table") as server:
            row("restart without that file", duration(server.seconds), *memory(server.pid))
