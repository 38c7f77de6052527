"""Sim-TD's side of the game: each hero is an agent, paid its own share of the score."""

from collections.abc import Callable

from casemate import Decision, Planner
from casemate_games.dungeon.rules import Dungeon, Figure

GOAL = "TakeTurn"

# `retain_below` by map. The slides say only that health 7 apart is similar on the large map and not on
# the small: that difference alone scores 1 - 7/16/4 = 0.89. Minor similarity allows half as much as major.
SIMILARITIES = {
    "major": {"small": 0.90, "large": 0.88},
    "minor": {"small": 0.95, "large": 0.94},
    "none": {"small": 1.0, "large": 1.0},
}


def play(planner: Planner, game: Dungeon, watch: Callable[[], None] = lambda: None) -> None:
    """Plays one game to its end, calling `watch` after each round."""
    with planner.episode() as match:
        while not game.over:
            turns: list[tuple[Figure, int, Decision]] = []
            for hero in game.heroes:
                if not game.won:
                    decision = match.retrieve(GOAL, game.situation(hero), agent_id=hero.kind.name)
                    turns.append((hero, hero.score, decision))
                    game.act(hero, decision.plan.steps[0]["action"])
            # A turn's reward includes the monsters' answer to it.
            game.end_round()
            for hero, before, decision in turns:
                decision.succeeded(global_reward=hero.score - before)
            watch()
        match.end(truncated=not game.won)


def situations_stored(planner: Planner) -> int:
    """The rows of the Q-table, which the slides call cases."""
    return len({frozenset(case.situation.items()) for case in planner.snapshot(GOAL).cases})
