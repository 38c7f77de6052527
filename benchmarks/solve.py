"""Times `casemate solve` on large models, from reading the file to serving the case base.

python -m benchmarks.solve [--states 100000] [--all]

Each state has 4 actions with 3 outcomes. In the grid they are its neighbours; in the tangle, any states.
"""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.reporting import heading, row

from casemate_server import embed
from casemate_server.formats import writing

MOVES = {"north": (0, -1), "east": (1, 0), "south": (0, 1), "west": (-1, 0)}


def grid(count, discount):
    """An icy field with one exit: a move slips to either side one time in ten."""
    width = math.isqrt(count)

    def effect(state, dx, dy):
        to = {}
        for (x, y), tenths in (((dx, dy), 8), ((dy, dx), 1), ((-dy, -dx), 1)):
            target = state + x + y * width
            target = target if 0 <= state % width + x < width and 0 <= target < count else state
            to[f"s{target}"] = round(to.get(f"s{target}", 0) + tenths / 10, 1)
        return {"to": to, "reward": -1}

    states = {f"s{s}": {name: effect(s, *move) for name, move in MOVES.items()} for s in range(1, count)}
    return {"discount": discount, "states": {"s0": {}} | states}


def tangle(count, discount):
    chance = random.Random(0)

    def effect():
        targets = [f"s{state}" for state in chance.sample(range(count), 3)]
        return {"to": dict(zip(targets, (0.5, 0.3, 0.2), strict=True)), "reward": chance.randint(-9, 9)}

    return {"discount": discount, "states": {f"s{s}": {a: effect() for a in MOVES} for s in range(count)}}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--states", type=int, default=100_000)
    parser.add_argument("--all", action="store_true", help="also value iteration, discount 1 and YAML")
    options = parser.parse_args()
    trials = [(grid, 0.99, "policy", "json"), (tangle, 0.99, "policy", "json")]
    if options.all:
        trials += [(grid, 0.99, "value", "json"), (grid, 1, "policy", "json"), (grid, 0.99, "policy", "yaml")]
    columns = "model", "discount", "iteration", "file", "read, solve, write", "load and first retrieval"
    heading(*columns, title=f"{options.states:,} states")
    for make, discount, method, suffix in trials:
        with tempfile.TemporaryDirectory() as folder:
            model, solved = Path(folder, f"model.{suffix}"), Path(folder, f"solved.{suffix}")
            writing.write(model, make(options.states, discount))
            arguments = ["solve", model, "--output", solved, "--method", method, "--json"]
            began = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-m", "casemate_server", *arguments], capture_output=True, check=True
            )
            written = time.perf_counter()
            last = f"s{options.states - 1}"
            with embed(solved) as planner:
                decision = planner.episode(frozen=True).retrieve("Act", {"state": last})
                served = time.perf_counter()
            assert math.isclose(decision.case.certainty, json.loads(done.stdout)[last]["value"])
            size = f"{suffix.upper()}, {model.stat().st_size / 1e6:.0f} MB"
            row(
                make.__name__, discount, method, size, f"{written - began:.1f} s", f"{served - written:.1f} s"
            )


if __name__ == "__main__":
    main()
