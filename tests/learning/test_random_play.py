"""Any order of legal calls leaves the default learner finite and bounded."""

import math
import random

import pytest
from learning_support import NUMBER, SYMBOL

from casemate_server import embed, limits
from casemate_server.learning import sample

FEATURES = {
    "x": NUMBER,
    "foe": SYMBOL,
    "night": {"type": "boolean"},
    "at": {"type": "position", "range": [[0, 9], [0, 9]]},
    "units": {"type": "set"},
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_random_calls(seed, monkeypatch):
    # So small that the log ages, and that fits read older play from the archive.
    monkeypatch.setattr(limits, "LOGGED_DECISIONS", 48)
    monkeypatch.setattr(sample, "RECENT", 24)
    monkeypatch.setattr(sample, "BOUNDARY_STEP", 8)
    chance = random.Random(seed)
    size, discount = chance.choice([1e-30, 1, 1e90]), chance.choice([0, 0.5, 0.9])
    definition = {
        "features": FEATURES,
        "plans": {
            f"{goal}{plan}": {"goal": goal} for goal in "AB" for plan in range(chance.choice([1, 3, 40]))
        },
        "cases": [{"plan": "A0", "situation": {"x": 0}, "certainty": size / 2, "visits": seed % 3}],
        "learning": {
            "reward_range": [-size, size],
            "discount": discount,
            "retain_limit": chance.choice([3, 999]),
        },
    }
    values = {
        "x": lambda: chance.choice([0, 1, chance.random(), 1.7e308, -1.7e308, 1e-300]),
        "foe": lambda: chance.randrange(5),
        "night": lambda: chance.random() < 0.5,
        "at": lambda: [chance.randrange(9), 4],
        "units": lambda: chance.sample("abc", chance.randrange(3)),
    }
    planner, running = embed(definition, seed=seed), {}
    for _ in range(400):
        name, roll = chance.choice("pqr"), chance.random()
        match, reward = planner.episode(name, profile=name * (name != "r")), chance.uniform(-size, size)
        if roll < 0.45:
            situation = {key: draw() for key, draw in values.items() if chance.random() < seed / 11}
            decision = match.retrieve(
                chance.choice("AB"), situation, agent_id=chance.choice(["", "", "scout"])
            )
            assert math.isfinite(decision.expected_reward)
            running.setdefault(name, []).append(decision)
        elif roll < 0.9 and running.get(name):
            decision = running[name].pop(chance.randrange(len(running[name])))
            decision.cancelled() if roll < 0.53 else decision.succeeded(case_reward=reward)
        elif 0.9 < roll < 0.98 and running.pop(name, None) is not None:
            match.end(final_reward=reward, truncated=roll < 0.93)
        elif roll > 0.995:
            planner.call("ResetPlan", {"plan_id": chance.choice(["A0", "B0"]), "confirm": True})
        elif roll > 0.99:
            planner.delete_profile("p")
    assert planner._transport.planner("").run(lambda it: it.log.counts["aged at"]) > 48
    for profile in ("", "p"):
        assert all(
            abs(case.certainty) < 4 * size / (1 - discount)
            for case in planner.snapshot(profile=profile).cases
        )
