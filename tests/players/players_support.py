"""Rock-paper-scissors, and a service whose insides a test can see."""

from functools import partial
from types import SimpleNamespace

import casemate
from casemate_server.access.callers import Caller, Role
from casemate_server.formats import files
from casemate_server.service.service import Service

THROWS = ("rock", "paper", "scissors")
BEATS = dict(zip(THROWS, THROWS[1:] + THROWS[:1], strict=True))


def document(plans=THROWS, features=None, **learning):
    plans = {plan: {"goal": "Throw"} for plan in plans}
    return {"features": features or {}, "plans": plans, "learning": {"seed": 1} | learning}


def payoff(ours, theirs):
    return (ours == BEATS.get(theirs)) - (theirs == BEATS.get(ours))


def throws(match, player, count):
    """`player` is given the turns so far, each (ours, theirs). Returns the rewards."""
    turns = []
    for _ in range(count):
        decision, theirs = match.retrieve("Throw", {}), player(turns)
        turns.append((decision.plan.id, theirs))
        decision.succeeded(case_reward=payoff(*turns[-1]), opponent_action=theirs)
    return [payoff(*turn) for turn in turns]


def cycling(turns):
    return THROWS[len(turns) % 3]


def answering(turns):
    return BEATS[turns[-1][0]] if turns else "rock"


def explained(planner, profile="", situation=None, frozen=True):
    decision = planner.episode(frozen=frozen, profile=profile).retrieve(
        "Throw", situation or {}, explain=True
    )
    return decision.explanation


def values(planner, profile="", situation=None):
    return {each.plan_id: each.value for each in explained(planner, profile, situation).candidates}


class Served:
    """A service in this process, with clients of several rights, and its planner's insides."""

    def __init__(self, definition):
        self.service = Service(None)
        self.service.define(files.load(definition))
        self.planner = self.service.planner("").run(lambda planner: planner)
        self.players, self.client = self.planner.learning.players, self.bound("")

    def bound(self, profile):
        caller = Caller(Role.PLAY, profile=profile, private=True) if profile else None
        return casemate.Planner(SimpleNamespace(call=partial(self.service.call, caller=caller)))
