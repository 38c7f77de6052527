"""What is known of one player, for people to read."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import GOAL, PLAN, ROW, Goal
from casemate_server.learning.players.players import Players
from casemate_server.learning.players.standing import Standing
from casemate_server.learning.protocol import Floats

_CASES_AT_ONCE = 1_024
# A summary is of so many of the latest situations in which the player met each goal.
_SITUATIONS = 32


class Compared(NamedTuple):
    name: str
    # For this player, and for one of whom nothing is known.
    player: float
    everyone: float


class GoalSummary(NamedTuple):
    goal: str
    # How many of the player's decisions it rests on.
    decisions: int
    # The probability of each action, the likeliest first. Empty unless reports say what the player did.
    habits: list[Compared]
    # How much more each plan earns than the mean plan, the best first.
    answers: list[Compared]


class Summary(NamedTuple):
    standing: Standing
    goals: list[GoalSummary]


def summary(players: Players, profile: str) -> Summary:
    """With no name, it is of the play that has no profile."""
    positions = np.array(players.player(profile).window.decisions, np.int64)
    numbers, goals = players.log.decisions.rows["goal"][positions], []
    for goal in players.case_base.goals.values():
        if len(own := positions[numbers == goal.number]):
            points = players.case_base.with_defaults(players.log.points.data[own[-_SITUATIONS:]])
            habits, answers = _averages(players, profile, goal, points)
            usual_habits, usual_answers = _averages(players, None, goal, points)
            compared = _compared(habits, usual_habits), _compared(answers, usual_answers)
            goals.append(GoalSummary(goal.name, len(own), *compared))
    return Summary(players.standings.standing(profile), goals)


def _averages(
    players: Players, profile: str | None, goal: Goal, points: Floats
) -> tuple[dict[str, float], dict[str, float]]:
    """Over these points: the probability of each action, and the advantage of each plan."""
    plans, points = np.tile(goal.offered, len(points)), points.repeat(len(goal.offered), axis=0)
    frozen, population = players.frozen(profile, goal, plans, points), players.population().of(goal)
    fitted = population.expected(plans, 0 * plans, players.source.binning.levels(points))
    values = frozen.personal.values(fitted @ [1, population.share or 0], frozen.expected)
    advantages = values.reshape(-1, len(goal.offered)).mean(axis=0) - values.mean()
    habits = players.named(frozen.actions, frozen.expected.mean(axis=0)[: len(frozen.actions)])
    return dict(habits), dict(zip(goal.slot_of, advantages.tolist(), strict=True))


def _compared(own: dict[str, float], usual: dict[str, float]) -> list[Compared]:
    return sorted(
        (Compared(name, own[name], usual.get(name, 0.0)) for name in own), key=lambda each: -each.player
    )


def certainties(players: Players, profile: str, cases: NDArray[Any], shared: Floats) -> Floats:
    """The cases' certainties for one player, from everyone's."""
    case_base, adapted = players.case_base, shared.copy()
    places = case_base.places.data[cases].astype(np.int64)
    for number in np.unique(places[:, GOAL]).tolist():
        goal, own = case_base.numbered_goals[number], np.flatnonzero(places[:, GOAL] == number)
        for some in np.split(own, range(_CASES_AT_ONCE, len(own), _CASES_AT_ONCE)):
            plans = np.maximum(places[some, PLAN], ~places[some, PLAN])
            points = goal.situations.data[places[some, ROW]]
            frozen = players.frozen(profile, goal, plans, case_base.with_defaults(points))
            adapted[some] = frozen.personal.values(shared[some], frozen.expected)
    return adapted


def general_corrections(players: Players, profile: str, goal: Goal) -> dict[int, tuple[float, float]]:
    """By slot, for the plans of which the player has shown anything: the correction, and its evidence."""
    nowhere = np.full((len(goal.offered), players.case_base.columns.width), np.nan)
    personal = players.frozen(profile, goal, goal.offered, nowhere).personal
    found = zip(goal.offered.tolist(), personal.general.tolist(), personal.counts.tolist(), strict=True)
    return {slot: (amount, evidence) for slot, amount, evidence in found if evidence}


def cases_used(players: Players, profile: str) -> Counter[int]:
    """How often each case stood in for one of the player's decisions that still count."""
    batch = players.player(profile).window.since(0)
    return Counter(batch.rows["case"][batch.counts & (batch.rows["case"] >= 0)].tolist())
