"""Times `casemate learn` on 100 and on 1,000 recorded matches, and on one long match at two lengths.

The matches are generated from a seed, in microRTS's domain: random build orders with mixed units, idle
lines and losses, so that few are alike and the case base keeps growing.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from casemate import TraceRecorder
from casemate_server import acquisition
from casemate_server.acquisition.domain import Domain
from casemate_server.acquisition.lines import Trace
from casemate_server.formats import files, writing

DOMAIN = files.bundled("microrts").parent / "domains" / "microrts.yaml"
FEATURES = [name for name in files.read(DOMAIN, dict)["features"] if name != "count"]


def record(path, chance, actions=0):
    seen = dict.fromkeys(FEATURES, 0)
    seen |= {"bases": 1, "workers": 1, "enemy_units": 2, "map_size": chance.choice([8, 16, 24, 32])}
    with TraceRecorder(path) as trace:

        def wait(**changes):
            for last in (False, False, True):
                seen["cycle"] += chance.randint(5, 40)
                seen.update(resources=chance.randint(0, 8), enemy_units=chance.randint(2, 12))
                seen.update(changes if last else {})
                trace.observe(seen["cycle"], seen)

        trace.observe(0, seen)
        trace.act("harvest", {"workers": (workers := chance.randint(1, 3))})
        trace.act("build", {"barracks": 1})
        wait(harvesters=workers, barracks=1)
        leave_at = chance.randint(1, 6)
        for count in range(1, actions or chance.randint(10, 40)):
            unit = chance.choice(["Light", "Heavy", "Ranged"])
            trace.act("train", {"unit": unit, "until": count})
            wait(trained=count, **{unit.lower(): seen[unit.lower()] + 1})
            if count == leave_at:
                trace.act(chance.choice(["attack", "guard"]), {"with": count})
        won = chance.random() < 0.5
        wait(**{"enemy_units" if won else "bases": 0})
        trace.end(1 if won else -1)


def measure(paths, output):
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(f"{len(paths):,} matches", total=len(paths))
        started, cpu = time.perf_counter(), time.process_time()
        traces = [Trace.file(path) for path in paths]
        learned = acquisition.learn(
            files.read(DOMAIN, Domain), traces, progress=lambda done: progress.update(task, completed=done)
        )
        writing.write(output, learned.document, replace=True)
    return {
        "matches": learned.matches,
        "lines": sum(path.read_bytes().count(b"\n") for path in paths),
        "plans": learned.new_plans,
        "cases": learned.new_cases,
        "seconds": time.perf_counter() - started,
        "cpu_seconds": time.process_time() - cpu,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--actions", type=int, nargs="*", default=[900, 9000], help="in one long match")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{number}.jsonl") for number in range(max(options.matches))]
        for path in paths:
            record(path, chance)
        output = Path(scratch, "learned.yaml")
        measure(paths[:5], output)  # imports and schemas
        runs = [measure(paths[:count], output) for count in options.matches]
        for actions in options.actions:
            record(path := Path(scratch, f"long {actions}.jsonl"), chance, actions)
            runs.append(measure([path], output))
    if options.json:
        print(json.dumps(runs))
        return
    for run in runs:
        sizes = ", ".join(f"{run[name]:,} {name}" for name in ("matches", "lines", "plans", "cases"))
        each = 1000 * run["cpu_seconds"] / run["matches"]
        print(f"{sizes}: {run['seconds']:.2f} s, and {each:.1f} ms of CPU a match")


if __name__ == "__main__":
    main()
