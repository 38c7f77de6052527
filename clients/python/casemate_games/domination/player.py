"""RETALIATE's side of the game: the situation is who owns each point, and a plan sends each bot to one."""

from collections.abc import Callable
from itertools import product
from typing import Any

from casemate import Planner
from casemate.errors import InvalidArgument
from casemate_games.domination.rules import ENEMY, FRIEND, MAX_POINTS, SCORING_SECONDS, Domination
from casemate_games.domination.teams import Team

GOAL = "Dominate"
OWNERS = {FRIEND: "friend", ENEMY: "enemy", None: "nobody"}
MAX_BOTS = 32
MAX_PLANS = 1024


def case_base(points: int, bots: int) -> dict[str, Any]:
    """The Q-table: 3^points situations by points^bots plans."""
    if points > MAX_POINTS or bots > MAX_BOTS or points**bots > MAX_PLANS:
        raise InvalidArgument(
            f"{points} points and {bots} bots are too many: the limits are {MAX_POINTS} points, "
            f"{MAX_BOTS} bots and {MAX_PLANS:,} plans (points to the power of bots)"
        )
    numbers = range(1, points + 1)
    return {
        "name": "domination" if (points, bots) == (3, 3) else f"domination-{points}-{bots}",
        "features": {f"point{n}": {"type": "symbol", "values": list(OWNERS.values())} for n in numbers},
        "plans": {
            "_".join(["goto", *map(str, targets)]): {
                "goal": GOAL,
                "steps": [{"action": "goto", "args": {"points": list(targets)}}],
            }
            for targets in product(numbers, repeat=bots)
        },
        "learning": {"preset": "retaliate", "reward_range": [-2 * points, 2 * points]},
    }


def play(
    planner: Planner,
    game: Domination,
    opponent: type[Team],
    watch: Callable[[], None] = lambda: None,
    order_seconds: int = SCORING_SECONDS,
) -> None:
    """Plays one game to its end, calling `watch` after each second."""
    enemy = opponent(game, ENEMY)
    with planner.episode() as match:
        while not game.over:
            situation = {f"point{n}": OWNERS[owner] for n, owner in enumerate(game.owners, start=1)}
            decision = match.retrieve(GOAL, situation)
            orders = [number - 1 for number in decision.plan.steps[0]["args"]["points"]]
            if len(orders) != len(game.teams[FRIEND]) or max(orders) >= len(game.points):
                raise InvalidArgument(f"plan {decision.plan.id!r} is for another number of points or bots")
            before = game.utility()
            for _ in range(order_seconds):
                if not game.over:
                    game.tick([orders, enemy.orders()])
                    watch()
            decision.succeeded(global_reward=game.utility() - before)
        # The situation does not show the score, so to the learner the end is no more than a time limit.
        match.end(truncated=True)
