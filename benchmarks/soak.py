"""Plays two million decisions, abandoning many matches, and shows what the server then holds.

    python -m benchmarks.soak

The server's clock is simulated, so that a day of play passes in under half an hour. No situation comes twice,
and every match has a new map name.
"""

import argparse
import itertools
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
from benchmarks.reporting import heading, row

from casemate_server import limits
from casemate_server.formats import files
from casemate_server.planner import durable
from casemate_server.service.service import Service
from casemate_server.storage import open_store

DECISIONS_A_SECOND, AT_ONCE, ABANDONED = 25, 100, 0.3
GOALS = ("build", "attack")
GAME = {
    "features": {f"f{n}": {"type": "number", "range": [0, 1]} for n in range(8)}
    | {"map": {"type": "symbol"}},
    "plans": {f"{goal}{n}": {"goal": goal} for goal in GOALS for n in range(4)},
}
CAPS = [(limits, name) for name in ("SYMBOLS_PER_FEATURE", "ANSWER_BYTES", "LOGGED_DECISIONS")]
CAPS.append((durable, "CHECKPOINT_BYTES"))
RESTART = """
import sys, time
from casemate_server.service.service import Service
from casemate_server.storage import open_store
started = time.process_time()
Service(open_store(sys.argv[1])).call("GetCaseBase", {"case_base": "default"})
print(time.process_time() - started)
"""


def player(numbers, chance, profiles):
    """Yields operations, and is sent their results."""
    for number in numbers:
        match = {"episode_id": f"match-{number}"}
        quits_at = chance.randrange(10) if chance.random() < ABANDONED else None
        for turn in range(10):
            situation = {f"f{n}": chance.random() for n in range(8)} | {"map": f"map-{number}"}
            asked = {
                "goal": GOALS[turn % 2],
                "situation": situation,
                "profile": f"player-{number % profiles}",
            }
            decision = yield "retrieve_case", match | asked | {"request_id": f"{chance.getrandbits(96):024x}"}
            if turn == quits_at:
                break
            reward = situation[f"f{decision['plan']['id'][-1]}"] - 0.5
            report = {"outcome": "OUTCOME_SUCCEEDED", "case_reward": reward, "end_episode": turn == 9}
            yield "report_outcome", report | {"decision_id": decision["decision_id"]}


def restart_seconds(store, folder):
    """Processor time to open what a kill at this moment would leave."""
    with tempfile.TemporaryDirectory() as copy:
        with store.lock:
            for path in folder.glob("casemate.db*"):
                shutil.copy(path, copy)
        return float(subprocess.check_output([sys.executable, "-c", RESTART, copy]))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--decisions", type=int, default=2_000_000)
    parser.add_argument("--profiles", type=int, default=10_000)
    parser.add_argument("--shrink", type=int, default=1, help="divides the play, its rate and the caps")
    parser.add_argument("--preset", default="adaptive")
    options = parser.parse_args()
    for module, cap in CAPS:
        setattr(module, cap, getattr(module, cap) // options.shrink)
    options.decisions //= options.shrink
    options.profiles //= options.shrink
    learning = {"preset": options.preset, "seed": 1, "retain_limit": 10_000 // options.shrink}
    decisions, numbers, chance = 0, itertools.count(), random.Random(1)
    time.monotonic = lambda: decisions * options.shrink / DECISIONS_A_SECOND
    players = [player(numbers, chance, options.profiles) for _ in range(AT_ONCE)]
    heading("decisions", "hours", "open episodes", "cases", "memory, MB", "disk, MB", "restart, s", "µs each")
    with tempfile.TemporaryDirectory() as data, closing(Service(store := open_store(data))) as service:
        service.define(files.load(GAME | {"learning": learning}))
        service.warm_up()
        answers = [None] * AT_ONCE
        for tenth in range(1, 11):
            started, before = time.process_time(), decisions
            while decisions < options.decisions * tenth // 10:
                steps = [each.send(answer) for each, answer in zip(players, answers, strict=True)]
                results = service.call("Batch", {"operations": [dict([step]) for step in steps]})["results"]
                assert not any("error" in result for result in results), results
                answers = [result[kind] for (kind, _), result in zip(steps, results, strict=True)]
                decisions += sum(kind == "retrieve_case" for kind, _ in steps)
            cost = (time.process_time() - started) / (decisions - before)
            summary = service.call("GetCaseBase", {})["summary"]
            memory = psutil.Process().memory_info().rss
            disk = sum(path.stat().st_size for path in Path(data).iterdir())
            sizes = summary["open_episodes"], summary["cases"], memory / 1e6, disk / 1e6
            played, *sizes = (f"{count:,.0f}" for count in (round(decisions, -3), *sizes))
            restart = restart_seconds(store, Path(data))
            row(played, f"{time.monotonic() / 3600:.1f}", *sizes, f"{restart:.1f}", f"{cost * 1e6:.0f}")


if __name__ == "__main__":
    main()
