"""Whether the default learner stays bounded: python -m benchmarks.learning.bounds profiles|loop [COUNT]"""

import argparse
import random

import psutil

import casemate_server

PLANS = {plan: {"goal": "G"} for plan in "abcd"}
FEATURES = {"x": {"type": "number", "range": [0, 1]}}


def megabytes() -> str:
    return f"{psutil.Process().memory_info().rss / 1e6:,.0f} MB"


def profiles(count: int = 100_000) -> None:
    """Each plays one match of four decisions."""
    chance, planner = random.Random(0), casemate_server.embed({"features": FEATURES, "plans": PLANS}, seed=0)
    for player in range(count):
        with planner.episode(profile=f"player {player}") as match:
            for plan in PLANS:
                match.retrieve("G", {"x": chance.random()}, plan_ids=[plan]).succeeded()
            match.end(final_reward=chance.choice([-1, 1]))
    print(f"{len(planner.profiles()):,} profiles: {megabytes()} in the whole process")


def loop(count: int = 1_000_000) -> None:
    """One endless episode in which every decision pays up to 1."""
    chance, planner = random.Random(0), casemate_server.embed({"features": FEATURES, "plans": PLANS}, seed=0)
    match = planner.episode()
    for decision in range(1, count + 1):
        made = match.retrieve("G", {"x": chance.random()})
        made.succeeded(case_reward=1 if made.plan.id == "a" else chance.random())
        if decision % max(count // 5, 1) == 0:
            largest = max(abs(case.certainty) for case in planner.snapshot().cases)
            print(
                f"{decision:,} decisions: largest certainty {largest:.2f} of 100, {megabytes()}", flush=True
            )


if __name__ == "__main__":
    parts = {"profiles": profiles, "loop": loop}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("count", type=int, nargs="?", help="of profiles or decisions")
    given = parser.parse_args()
    parts[given.part](*filter(None, [given.count]))
