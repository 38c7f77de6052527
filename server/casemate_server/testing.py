"""The contract that every learner keeps. `check_learner` runs it, on a plug-in as on the built-in ones."""

import json
import math
import random
import tempfile
from collections.abc import Callable
from typing import Any

from casemate import Planner
from casemate_server import embed

Open = Callable[..., Planner]

_GAME: dict[str, Any] = {
    "features": {"x": {"type": "number", "range": [0, 1]}, "foe": {"type": "symbol"}},
    "plans": {plan: {"goal": "Open"} for plan in ("rush", "turtle")} | {"march": {"goal": "Close"}},
}
_SITUATIONS = [{"x": 0.1, "foe": "orc"}, {"x": 0.9, "foe": "elf"}]


def check_learner(learner: object = None, **learning: Any) -> None:
    """Raises AssertionError, with the rule that was broken.

    Args:
        learner: The object to check. Left out: whichever `learning` names.
        learning: Keys of a case base's `learning:` block, such as `preset` or `reviser`.
    """

    def open_planner(data: str | None = None, document: dict[str, Any] | None = None) -> Planner:
        return embed(document or _GAME | {"learning": learning}, data, seed=1, learner=learner)

    for rule in RULES:
        if not rule(open_planner):
            raise AssertionError(f"The learner breaks this rule: {rule.__doc__}")


def _train(planner: Planner, matches: int, first: int = 0) -> list[str]:
    """Each situation has its own winner, which only the match's end reveals."""
    chosen = []
    for number in range(first, first + matches):
        side = int(random.Random(number).random() < 0.5)
        with planner.episode() as match:
            opening = match.retrieve("Open", _SITUATIONS[side])
            opening.succeeded()
            won = opening.plan.id == ("rush", "turtle")[side]
            match.retrieve("Close", {"foe": "fleeing" if won else "charging"}).succeeded()
            match.end(final_reward=1 if won else -1)
        chosen.append(opening.plan.id)
    return chosen


def _values(planner: Planner, situations: list[dict[str, Any]] = _SITUATIONS) -> list[dict[str, float]]:
    found = [
        planner.episode(frozen=True).retrieve("Open", each, explain=True).explanation for each in situations
    ]
    return [{one.plan_id: one.value for one in each.candidates} for each in found if each]


def _learns(open_planner: Open) -> bool:
    """It learns which plan wins in which situation, from a reward that comes a decision later."""
    with open_planner() as planner:
        _train(planner, 150)
        first, second = _values(planner)
    return first["rush"] > first["turtle"] and second["turtle"] > second["rush"]


def _takes_anything(open_planner: Open) -> bool:
    """Its values are finite before any play, and for missing, unseen and far-off feature values."""
    odd: list[dict[str, Any]] = [{}, {"foe": "dragon"}, {"x": 1e9}, {"x": -3}]
    with open_planner() as planner:
        before = _values(planner, odd)
        _train(planner, 20)
        for situation in odd:
            planner.episode().retrieve("Open", situation).failed(end_episode=True)
        return all(math.isfinite(value) for each in before + _values(planner, odd) for value in each.values())


def _scoring_changes_nothing(open_planner: Open) -> bool:
    """Frozen retrievals and snapshots change no later choice."""
    with open_planner() as watched, open_planner() as alone:
        chosen = []
        for number in range(40):
            chosen += _train(watched, 1, number)
            _values(watched), watched.snapshot()
        return chosen == _train(alone, 40) and _values(watched) == _values(alone)


def _cancelling_teaches_nothing(open_planner: Open) -> bool:
    """A decision that never ran changes no value."""
    with open_planner() as planner:
        _train(planner, 30)
        before = _values(planner)
        with planner.episode() as match:
            match.retrieve("Open", _SITUATIONS[0]).cancelled()
        return _values(planner) == before


def _survives_a_restart(open_planner: Open) -> bool:
    """The same seed and calls give the same answers, across a restart too."""
    with tempfile.TemporaryDirectory() as data, open_planner() as unbroken:
        with open_planner(data) as planner:
            chosen = _train(planner, 131)
        with open_planner(data) as planner:
            chosen += _train(planner, 20, 131)
            return chosen == _train(unbroken, 151) and _values(planner) == _values(unbroken)


def _travels(open_planner: Open) -> bool:
    """An export, served, gives the values of its source."""
    with open_planner() as planner:
        _train(planner, 131)
        with open_planner(None, json.loads(planner.call("ExportCaseBase", {})["data"])) as served:
            pairs = zip(_values(planner), _values(served), strict=True)
            return all(
                math.isclose(one[plan], other[plan], abs_tol=1e-6) for one, other in pairs for plan in one
            )


RULES = (
    _takes_anything,
    _learns,
    _scoring_changes_nothing,
    _cancelling_teaches_nothing,
    _survives_a_restart,
    _travels,
)
