"""Adopting Casemate in a game that has an AI: python -m benchmarks.adoption [GAME...] [--routes ...]"""

import argparse
import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from benchmarks.reporting import heading, mean_of, row

from casemate import Planner
from casemate_games.adapters import GOAL, Game, Situation, Step, case_base
from casemate_games.boss import bosses, heroes, rules
from casemate_server import embed

# From a game in play, the step that it is at and a source of luck, to an action.
Ai = Callable[[Any, Step, random.Random], int]
WATCHED, FORCED, FIRST = 60, 100, 10


class BossDuel:
    """With a new player for each fight, and rewards alone."""

    name, actions, reward_range = "boss", len(rules.MOVES), (-1, 1)
    features: ClassVar[dict[str, Any]] = {
        "boss_hp": {"type": "number", "range": [0, rules.BOSS_HEALTH]},
        "player_hp": {"type": "number", "range": [0, rules.HERO_HEALTH]},
        "last_action": {"type": "symbol", "values": [*rules.ACTIONS, "none"]},
        "last_move": {"type": "symbol", "values": [*rules.MOVES, "none"]},
    }

    def reset(self, chance: random.Random) -> Step:
        self.hero, self.duel = next(heroes.crowd(1, chance)), rules.Duel(chance)
        return self._seen(0.0)

    def step(self, action: int) -> Step:
        move, answer = rules.MOVES[action], self.hero.act(self.duel)
        self.hero.see(self.duel, move)
        return self._seen(self.duel.play(move, answer).reward)

    def _seen(self, reward: float) -> Step:
        if self.duel.over:
            return Step(None, reward=reward)
        return Step(self.duel.situation(), [rules.MOVES.index(move) for move in self.duel.legal()], reward)


def script(game: BossDuel, step: Step, chance: random.Random) -> int:
    return rules.MOVES.index(bosses.scripted(game.duel))


def timid(game: BossDuel, step: Step, chance: random.Random) -> int:
    """The script's worst answer to the player's last action."""
    expected = game.duel.last.action if game.duel.turns else "block"
    return min(step.legal, key=lambda move: heroes.edge(rules.MOVES[move], expected))


def at_random(game: Game, step: Step, chance: random.Random) -> int:
    return chance.choice(step.legal or range(game.actions))


def holds_at(total: int) -> Ai:
    def ai(game: Game, step: Step, chance: random.Random) -> int:
        return int(step.situation["turn"] >= min(total, 50 - step.situation["own"]))

    return ai


def bets_its_hand(game: Game, step: Step, chance: random.Random) -> int:
    """Raises with a pair or a king, and otherwise calls."""
    strong = step.situation["pair"] == "y" or step.situation["card"] == 2
    return 2 if strong and 2 in step.legal else 1


def folds(game: Game, step: Step, chance: random.Random) -> int:
    return step.legal[0]


def one_ply(sign: int, game: Any, step: Step, chance: random.Random) -> int:
    """Takes a move that wins at once and, failing that, any. With a sign of -1, it avoids one."""
    return max(step.legal, key=lambda move: (sign * game.state.child(move).returns()[0], chance.random()))


class Task(NamedTuple):
    game: Callable[[], Game]
    matches: int
    decent: Ai
    bad: Ai
    # The scores of a match that count as 0 points and as 100: a loss and a win, or else ± the best mean.
    scores: tuple[float, float] = (-1, 1)


def _third_party(name: str) -> Game:
    from benchmarks.learning.outside.games import GAMES

    return GAMES[name].make()


TASKS = {
    "boss": Task(BossDuel, 100, script, timid),
    "pig": Task(partial(_third_party, "pig"), 300, holds_at(10), holds_at(2)),
    "tic-tac-toe": Task(partial(_third_party, "tic-tac-toe"), 400, partial(one_ply, 1), partial(one_ply, -1)),
    "leduc": Task(partial(_third_party, "leduc"), 600, bets_its_hand, folds, (-2.09, 2.09)),
}


class Route(NamedTuple):
    """Which of a task's AIs is used, and how."""

    ai: str
    how: str


ROUTES = {
    "nothing": Route("decent", "unused"),
    "baseline": Route("decent", "baseline"),
    "bad-baseline": Route("bad", "baseline"),
    "watched": Route("decent", "observed"),
    "forced": Route("decent", "forced"),
    "bad-watched": Route("bad", "observed"),
    "random-watched": Route("random", "observed"),
}


def _decide(match: Any, how: str, situation: Situation, legal: Sequence[str], own: str) -> Any:
    if how == "observed":
        return match.observe(GOAL, situation, own, plan_ids=legal)
    if how == "forced":
        return match.retrieve(GOAL, situation, plan_ids=[own])
    return match.retrieve(GOAL, situation, plan_ids=legal, baseline=own if how == "baseline" else None)


def play(game: Game, ai: Ai, seed: str, planner: Planner | None = None, how: str = "") -> float:
    """The score of one match. With no planner, the AI plays alone."""
    luck, whim, score = random.Random(seed), random.Random(f"ai {seed}"), 0.0
    step, match = game.reset(luck), planner.episode() if planner else None
    while step.situation is not None:
        action = ai(game, step, whim)
        if match:
            legal = [f"a{each}" for each in step.legal or range(game.actions)]
            decision = _decide(match, how, step.situation, legal, f"a{action}")
            action = int(decision.plan.id[1:])
        step = game.step(action)
        score += step.reward
        if match:
            decision.succeeded(case_reward=step.reward)
    final = (1 if game.duel.boss_won else -1) if isinstance(game, BossDuel) else 0
    if match:
        match.end(final_reward=final)
    return final or score


def run(task: Task, game: Game, route: Route, seed: int, matches: int) -> list[float]:
    """Casemate's own matches."""
    ai = at_random if route.ai == "random" else getattr(task, route.ai)
    with embed(case_base(game), seed=seed) as planner:
        for number in range({"observed": WATCHED, "forced": FORCED}.get(route.how, 0)):
            play(game, ai, f"before {seed} {number}", planner, route.how)
        how = "baseline" if route.how == "baseline" else "unused"
        return [play(game, ai, f"{seed} {number}", planner, how) for number in range(matches)]


def report(name: str, routes: Sequence[str], seeds: range, matches: int) -> None:
    task, columns = TASKS[name], ("first ten", "51 to 100", "second half")
    game, (low, high), matches = task.game(), task.scores, matches or task.matches
    parts = slice(FIRST), slice(50, 100), slice(matches // 2, None)
    shown = {title: part for title, part in zip(columns, parts, strict=True) if range(matches)[part]}

    def points(runs: list[list[float]]) -> np.ndarray:
        return 100 * (np.array(runs) - low) / (high - low)

    def alone(ai: Ai) -> np.ndarray:
        return points([[play(game, ai, f"{seed} {number}") for number in range(matches)] for seed in seeds])

    def show(label: str, found: np.ndarray) -> None:
        leads = (f"{mean_of((found - decent)[:, part].mean(axis=1)):.1f}" for part in shown.values())
        row(label, *leads, f"{mean_of(100 - found.mean(axis=1)):.1f}")

    decent = alone(task.decent)
    title = f"{name}, {matches} matches, {len(seeds)} seeds: points above the decent AI, given the same luck"
    heading("route", *shown, "points lost in all", title=f"{title}. That AI scores {decent.mean():.1f}.")
    show("the bad AI alone", alone(task.bad))
    for route in routes:
        show(route, points([run(task, game, ROUTES[route], seed, matches) for seed in seeds]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", metavar="GAME", help=", ".join(TASKS))
    parser.add_argument("--routes", nargs="+", choices=ROUTES, default=list(ROUTES))
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--matches", type=int, default=0, help="in place of each game's own number")
    given = parser.parse_args()
    for name in given.games or TASKS:
        report(name, given.routes, range(given.first_seed, given.first_seed + given.seeds), given.matches)


if __name__ == "__main__":
    main()
