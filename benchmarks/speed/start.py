"""How soon the command answers: after an install, and with the loops already compiled."""

import os
import statistics
import subprocess
import sys
import time
from unittest.mock import patch

from benchmarks.reporting import row
from benchmarks.speed.workload import duration, scratch, serve

import casemate
from casemate_server.formats import files

RUNS = 5


def until_exit(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def until_first_answer(data):
    start = time.perf_counter()
    with (
        serve(files.bundled("wargus"), data) as server,
        casemate.connect(server.ready["address"], timeout=60) as planner,
    ):
        planner.episode().retrieve("BuildArmy", {"enemy_defense": "towers"})
        return time.perf_counter() - start


def warm(measure, runs):
    """The median, after one run that fills the caches."""
    return statistics.median([measure() for _ in range(runs + 1)][1:])


def against_python(seed, shrink):
    runs = max(RUNS // shrink, 1)
    bare = warm(lambda: until_exit("-c", "pass"), runs)
    with scratch() as folder:
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "empty")):
            seconds = until_first_answer(folder / "first")
        row("`casemate serve` after an install, to its first answer", duration(seconds), "", "")
        for label, measure in {
            "`casemate serve`, to its first answer": lambda: until_first_answer(folder / "data"),
            "`casemate --help`": lambda: until_exit("-m", "casemate_server", "--help"),
            "`import casemate`": lambda: until_exit("-c", "import casemate"),
        }.items():
            seconds = warm(measure, runs)
            row(label, duration(seconds), f"bare Python: {duration(bare)}", f"{seconds / bare:.0f} times")
