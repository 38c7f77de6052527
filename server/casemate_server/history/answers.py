"""GetRules, GetPlayer and GetComparison: what has been learned, in a designer's terms."""

import heapq

import msgspec

from casemate_server.history.scope import Scope
from casemate_server.history.slices import Reading
from casemate_server.learning.players.summary import Compared, summary
from casemate_server.messages import GetComparisonRequest, GetPlayerRequest, GetRulesRequest
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode
from casemate_server.state.columns import taken

# How many decisions the rules rest on, and a comparison.
_DECISIONS, _COMPARED = 1_000, 10_000
_LISTED, _VARIANTS = 20, 50


def rules(planner: Planner, message: Message) -> Reading[Message]:
    # Imported here, so that a planner which nobody watches never loads SciPy.
    from casemate_server.compiling.examples import gathering
    from casemate_server.compiling.rules import Evidence

    goal = decode(message, GetRulesRequest).goal
    examples = yield from gathering(planner, goal, _DECISIONS)
    evidence = Evidence(planner.case_base.definition, goal, examples)
    found = msgspec.to_builtins((yield evidence.rules))
    return {"rules": list(map(_given, found["rules"])), "agreement": found["agreement"]}


def player(planner: Planner, message: Message) -> Reading[Message]:
    standing, goals = summary(planner.learning.players, decode(message, GetPlayerRequest).profile)
    yield None
    rates = {"win_rate": standing.win_rate, "target": standing.target}
    return _given(rates) | {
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


def comparison(planner: Planner, message: Message) -> Reading[Message]:
    from casemate_server.evaluation import comparing
    from casemate_server.evaluation.matches import Logged, Matches

    scope = Scope(planner, decode(message, GetComparisonRequest).profile)
    ends = yield lambda: taken(scope.matches, scope.latest(scope.matches, _COMPARED))
    logged = Logged(ends, scope.decisions, scope.points, scope.offers)
    matches = yield lambda: Matches.of(planner, _COMPARED, among=logged)
    if not len(matches.ends):
        return {}
    variants = yield lambda: comparing.variants(matches)
    response: Message = {"matches": len(matches.ends), "reward": comparing.logged(matches)}
    response["variants"] = [_given(each._asdict()) for each in variants[:_VARIANTS]]
    if against := (yield lambda: comparing.against_baseline(matches)):
        judged, gain = against.baseline, against.baseline.gain
        lead = gain and gain._make([-gain.mean, -gain.high, -gain.low])
        figures = {
            "reward": judged.reward,
            "lead": lead,
            "reason": judged.reason,
            "assumptions": [*judged.assumptions],
        }
        response["baseline"] = _given(
            figures | {"decisions": against.decisions, "departures": against.departures}
        )
    return _given(response)


def _given(fields: Message) -> Message:
    """Without those that are absent, and with each interval as a message."""
    return {
        name: value._asdict() if isinstance(value, tuple) else value  # type: ignore[attr-defined]
        for name, value in fields.items()
        if value is not None
    }
