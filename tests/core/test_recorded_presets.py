"""The papers' presets make the decisions that release 0.1.0 made, on fixed seeds.

Run this file with that release installed to write the record again.
"""

import json
import random
from pathlib import Path

import pytest

import casemate_server

RECORD = Path(__file__).with_name("recorded_presets.json")
RUNS = [f"{preset}/{seed}" for preset in ("sarsa", "paper", "retaliate", "sim-td") for seed in (1, 2)]


def play(run):
    """Overlapping matches with agents, parallel plans, and every kind of outcome and end."""
    preset, seed = run.split("/")
    features = {"x": {"type": "number", "range": [0, 4]}, "foe": {"type": "symbol"}}
    plans = {plan: {"goal": "AB"[plan > "c"]} for plan in "abcde"}
    cases = [{"plan": "b", "situation": {"x": 1, "foe": "orc"}, "certainty": 0.3}]
    document = {"features": features, "plans": plans, "cases": cases, "learning": {"preset": preset}}
    rng, chosen = random.Random(run), []
    with casemate_server.embed(document, seed=int(seed)) as planner:
        matches = [(planner.episode(), []) for _ in range(3)]
        for _ in range(900):
            turn, roll = rng.randrange(3), rng.random()
            match, running = matches[turn]
            if roll < 0.45:
                situation = {"x": rng.randrange(9) / 2, "foe": rng.choice(["orc", "elf"])}
                asked = {"agent_id": rng.choice(["", "scout"]), "power": (rng.randrange(9), 4)}
                running.append(match.retrieve(rng.choice("AB"), situation, **asked))
                chosen.append(running[-1].plan.id)
            elif roll < 0.92 and running:
                decision = running.pop(rng.randrange(len(running)))
                report = rng.choice([decision.succeeded] * 3 + [decision.failed, decision.cancelled])
                report(global_reward=rng.uniform(-0.2, 0.2), case_reward=(decision.plan.id in "bd") / 4)
            elif roll >= 0.92:
                match.end(final_reward=rng.choice([-1, 1]), truncated=rng.random() < 0.3)
                matches[turn] = planner.episode(), []
        certainties = [case.certainty for case in planner.snapshot().cases]
    return {"plans": "".join(chosen), "sum": sum(certainties), "cases": len(certainties)}


@pytest.mark.parametrize("run", RUNS)
def test_a_preset_decides_and_learns_as_recorded(run):
    recorded = json.loads(RECORD.read_text())[run]
    assert play(run) == recorded | {"sum": pytest.approx(recorded["sum"], abs=1e-9)}


if __name__ == "__main__":
    RECORD.write_text(json.dumps({run: play(run) for run in RUNS}, indent=1) + "\n")
