"""GetRules and GetPlayer: what has been learned, in a designer's terms."""

import heapq

import msgspec

from casemate_server.history.slices import Reading
from casemate_server.learning.players.summary import Compared, summary
from casemate_server.messages import GetPlayerRequest, GetRulesRequest, GetRulesResponseRule
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode

_DECISIONS = 1_000
_LISTED = 20


def rules(planner: Planner, message: Message) -> Reading[Message]:
    # Imported here, so that a planner which nobody watches never loads SciPy.
    from casemate_server.compiling.examples import gathering
    from casemate_server.compiling.rules import Evidence

    goal = decode(message, GetRulesRequest).goal
    evidence = Evidence(planner, goal, (yield from gathering(planner, goal, _DECISIONS)))
    found = msgspec.to_builtins((yield evidence.rules))
    fields = GetRulesResponseRule.__struct_fields__
    shown = [{name: rule[name] for name in fields if rule[name] is not None} for rule in found["rules"]]
    return {"rules": shown, "agreement": found["agreement"]}


def player(planner: Planner, message: Message) -> Reading[Message]:
    standing, goals = summary(planner.learning.players, decode(message, GetPlayerRequest).profile)
    yield None
    rates = {"win_rate": standing.win_rate, "target": standing.target}
    return {name: rate for name, rate in rates.items() if rate is not None} | {
        "matches": standing.matches,
        "too_strong": standing.out_of_reach == "too strong",
        "too_weak": standing.out_of_reach == "too weak",
        "goals": [
            {"goal": goal, "decisions": decisions, "habits": _listed(habits), "answers": _listed(answers)}
            for goal, decisions, habits, answers in heapq.nlargest(
                _LISTED, goals, lambda each: each.decisions
            )
        ],
    }


def _listed(compared: list[Compared]) -> list[Message]:
    return [{"name": name, "player": own, "everybody": usual} for name, own, usual in compared[:_LISTED]]
