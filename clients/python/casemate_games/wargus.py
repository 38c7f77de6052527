"""The experiment of Fathy et al.: build an army, then attack a tower defense.

This is not the Wargus engine. It trains what a plan says, and pays the rewards of the paper's Table 3.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean

from casemate import Episode, Planner

# Table 3: the range of the case's reward r, and of the global reward R.
REWARDS = {
    "light_army": ((0.0, 0.2), (0.2, 0.3)),
    "heavy_army": ((0.0, 0.2), (0.2, 0.3)),
    "light_attack": ((0.0, 0.2), (-0.8, -0.6)),
    "heavy_attack": ((0.1, 0.2), (0.4, 0.6)),
}
FEATURES = {"footman": "footmen", "archer": "archers", "ballista": "ballistas", "knight": "knights"}
CASES = ("BuildArmy1", "BuildArmy2", "Attack1", "Attack2")
DISCOUNT = 0.8


@dataclass(frozen=True)
class Round:
    """The cases that a round used, and every case's numbers after it."""

    used: list[str]
    certainties: dict[str, float]
    eligibilities: dict[str, float]


def true_values(discount: float = DISCOUNT) -> dict[str, float]:
    """Each case's expected discounted reward, when a round is an episode."""
    pays = {plan: sum(map(mean, ranges)) for plan, ranges in REWARDS.items()}
    return {
        "BuildArmy1": pays["light_army"] + discount * pays["light_attack"],
        "BuildArmy2": pays["heavy_army"] + discount * pays["heavy_attack"],
        "Attack1": pays["light_attack"],
        "Attack2": pays["heavy_attack"],
    }


def play_round(match: Episode, chance: random.Random) -> list[str]:
    """Pursues BuildArmy, then Attack. Returns the cases used."""
    situation: dict[str, str | int] = {"enemy_defense": "towers"}
    used = []
    for goal in ("BuildArmy", "Attack"):
        decision = match.retrieve(goal, situation)
        for step in decision.plan.steps:
            if step["action"] == "train":
                situation[FEATURES[step["args"]["unit"]]] = step["args"]["count"]
        case_reward, global_reward = (chance.uniform(*span) for span in REWARDS[decision.plan.id])
        decision.succeeded(global_reward=global_reward, case_reward=case_reward)
        used.append(decision.case.id)
    return used


def experiment(planner: Planner, rounds: int, endless: bool, chance: random.Random) -> Iterator[Round]:
    """Plays an episode per round, or all rounds as one episode, as the paper did."""
    for _ in range(1 if endless else rounds):
        with planner.episode() as match:
            for _ in range(rounds if endless else 1):
                used = play_round(match, chance)
                # Traces end with their episode, so read them first.
                cases = traces = planner.snapshot(episode_id=match.id).cases
                if not endless:
                    match.end()
                    cases = planner.snapshot().cases
                yield Round(
                    used,
                    {case.id: case.certainty for case in cases},
                    {case.id: case.eligibility or 0.0 for case in traces},
                )
            if endless:
                match.end(truncated=True)
