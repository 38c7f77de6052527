"""What the speed benchmarks share: a case base, situations, a game that pays, and a stopwatch."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

FEATURES, PLANS, DECISIONS_PER_MATCH = 16, 8, 10


def points(count, seed, features=FEATURES):
    return np.random.default_rng(seed).random((count, features))


def situations(rows):
    names = [f"f{column}" for column in range(rows.shape[1])]
    return [dict(zip(names, row, strict=True)) for row in rows.tolist()]


def case_base(rows, plans=PLANS):
    """One seeded case per row, and the default learner."""
    return {
        "name": "speed",
        "features": {f"f{column}": {"type": "number", "range": [0, 1]} for column in range(rows.shape[1])},
        "plans": {f"p{plan}": {"goal": "G"} for plan in range(plans)},
        "cases": [
            {"id": f"c{number}", "plan": f"p{number % plans}", "situation": situation}
            for number, situation in enumerate(situations(rows))
        ],
    }


def reward(plan_id, situation):
    """Each plan likes one feature."""
    liked = situation.get(f"f{int(plan_id[1:]) % FEATURES}")
    return liked - 0.5 if isinstance(liked, float) else 0.0


class Timing(NamedTuple):
    """In seconds."""

    median: float
    mean: float

    def __str__(self):
        return f"{duration(self.median)} (mean {duration(self.mean)})"

    def per(self, count):
        return Timing(self.median / count, self.mean / count)

    def over(self, other, style=".2f"):
        return f"{self.median / other.median:{style}} (mean {self.mean / other.mean:{style}})"


def timing(seconds):
    return Timing(median(seconds), fmean(seconds))


def timed(call, *arguments):
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def side_by_side(contenders, inputs, rounds=10):
    """Each contender's `Timing` for one input. They take turns, so that a busy spell slows all.

    The mean is of this process's processor time, so it includes the fits on other threads. A contender may
    instead return the seconds to count, as when its work is done by a server.
    """
    times, totals = {name: [] for name in contenders}, dict.fromkeys(contenders, 0.0)
    for turn in range(rounds):
        for name, call in contenders.items():
            start = time.process_time()
            results = [timed(call, each) for each in inputs[turn::rounds]]
            for fit in [each for each in threading.enumerate() if each.name == "casemate-fit"]:
                fit.join()
            own = [result for result, _ in results if isinstance(result, float)]
            totals[name] += sum(own) if own else time.process_time() - start
            times[name] += own or [seconds for _, seconds in results]
    return {name: Timing(median(each), totals[name] / len(each)) for name, each in times.items()}


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size or unit == "µs":
            return f"{seconds / size:.3g} {unit}"
    raise AssertionError


@contextmanager
def process(*arguments):
    """Runs a Python module until the block ends. Yields it, with the JSON line that it printed as `ready`."""
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stdout=subprocess.PIPE) as running:
        try:
            running.ready = json.loads(running.stdout.readline())
            yield running
        finally:
            running.terminate()


def serve(file, data):
    return process("casemate_server", "serve", file, "--data", data, "--port", 0, "--http-port", 0)


@contextmanager
def scratch():
    """A folder on the same disk as the working directory, since a temporary one may be in memory."""
    with tempfile.TemporaryDirectory(prefix=".speed-", dir=".") as folder:
        yield Path(folder).resolve()


@contextmanager
def served(definition):
    with scratch() as folder:
        (folder / "speed.json").write_text(json.dumps(definition))
        with serve(folder / "speed.json", folder / "data") as server:
            yield server
