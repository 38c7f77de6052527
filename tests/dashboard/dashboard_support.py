"""Small games whose right answers are known."""

import random

from casemate_games import wargus


def duel(name="duel", **learning):
    """Rushing wins when the enemy is near, and turtling when it is far. The weather does not matter."""
    return {
        "name": name,
        "features": {
            "weather": {"type": "symbol", "values": ["rain", "sun"]},
            "distance": {"type": "number", "range": [0, 10]},
            "ships": {"type": "number", "range": [0, 3]},
        },
        "plans": {
            "rush": {"goal": "Win"},
            "turtle": {"goal": "Win"},
            "sail": {"goal": "Win", "requires": {"ships": {"min": 1}}},
        },
        "learning": {"seed": 1} | learning,
    }


def play_duels(planner, count, profile="", seed=0, **request):
    """Returns each episode's reward."""
    chance, rewards = random.Random(seed), []
    for _ in range(count):
        situation = {"weather": chance.choice(["rain", "sun"]), "distance": chance.randint(0, 10), "ships": 0}
        with planner.episode(profile=profile) as match:
            decision = match.retrieve("Win", situation, **request)
            rewards.append(1.0 if (decision.plan.id == "rush") == (situation["distance"] < 5) else -1.0)
            decision.succeeded()
            match.end(final_reward=rewards[-1])
    return rewards


def play_wargus(planner, rounds, endless=False):
    return list(wargus.experiment(planner, rounds, endless, random.Random(1)))


def play_skirmish(match, ticks=100):
    """Every tick pays an R of 1/8. Returns how many there were."""
    situation = {"gold": 0, "barracks": 0, "footman": 1, "archer": 0, "enemy_bases": 1}
    units = [{"id": 1, "type": "worker", "at": [9, 9]}, {"id": 2, "type": "worker", "at": [3, 3]}]
    effects = {"mine": {"gold": 200}, "build_barracks": {"barracks": 1}, "attack": {"enemy_bases": 0}}
    finished = []
    for number in range(1, ticks + 1):
        tick = match.advance(
            "Win", situation, finished=finished, objects={"units": units}, global_reward=1 / 8
        )
        if tick.outcome:
            return number
        for action in tick.start:
            if action.action == "train":
                situation[action.args["unit"]] += action.args["count"]
            situation.update(effects.get(action.action, {}))
        finished = [action.succeeded() for action in tick.start]
    return ticks


def play_habits(planner, count, **episode):
    """For the goal G: plan a beats a player who goes left, as Ann mostly does, and b one who goes right."""
    chance = random.Random(0)
    for _ in range(count):
        for profile, habit, other in (("ann", "left", "right"), ("bo", "right", "left")):
            with planner.episode(profile=profile, **episode) as match:
                decision, action = match.retrieve("G", {}), habit if chance.random() < 0.9 else other
                decision.succeeded(opponent_action=action)
                match.end(final_reward=1.0 if (decision.plan.id == "a") == (action == "left") else -1.0)
