"""GetStrategy: the observed Markov chain over plans."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from casemate_server.history.courses import EDGE
from casemate_server.history.recorder import SLOTS, History
from casemate_server.history.slices import Reading
from casemate_server.messages import GetStrategyRequest
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode

_PLANS = 50
_TRANSITIONS = 500
# Open episodes can leave parts of the chain that never reach each other. A rare jump joins them.
_DAMPING = 1 - 1e-6


class Transition(NamedTuple):
    weight: int
    # A plan's id, or empty for the start and the end.
    source: str
    target: str
    seen: int


def strategy(planner: Planner, message: Message) -> Reading[Message]:
    case_base, plans = planner.case_base, planner.case_base.definition.plans
    recorded = planner.layer(History).courses.transitions(decode(message, GetStrategyRequest).profile)

    def name(text: str) -> str:
        goal, slot = divmod(code := int(text), SLOTS)
        return "" if code == EDGE else case_base.numbered_goals[goal].plan_ids[slot]

    transitions, leaving, successor = [], Counter[str](), dict[str, Transition]()
    for key, (seen, weight) in recorded.items():
        yield None
        source, target = map(name, key.split(" ")[:2])
        if all(each in plans or not each for each in (source, target)):
            transitions.append(transition := Transition(weight, source, target, seen))
            leaving[source] += weight
            if source != target:
                successor[source] = max(transition, successor.get(source, transition))
    if not transitions:
        return {}
    shares: dict[str, float] = yield lambda: _shares(transitions, leaving)
    line: dict[str, None] = {}
    step = successor.get("")
    while step and step.target and step.target not in line and len(line) < _PLANS:
        line[step.target], step = None, successor.get(step.target)
    listed = sorted(shares, key=lambda plan: (-shares[plan], plan))
    shown = {"", *listed[:_PLANS], *line}
    yield None
    among = sorted(
        (each for each in transitions if each.source in shown and each.target in shown), reverse=True
    )
    yield None
    on_line = [successor[source] for source in ("", *line) if source in successor]
    return {
        "plans": [
            {"plan_id": plan, "goal": plans[plan].goal, "share": shares[plan]}
            for plan in listed
            if plan in shown
        ],
        "transitions": [
            {"source": source, "target": target, "probability": weight / leaving[source], "count": seen}
            for weight, source, target, seen in dict.fromkeys(among[:_TRANSITIONS] + on_line)
            if target in shown
        ],
        "preferred_line": list(line),
    }


def _shares(transitions: list[Transition], leaving: Counter[str]) -> dict[str, float]:
    """The end of one episode is the start of the next, and so is a plan that nothing has followed yet."""
    # Imported here, so that a planner which nobody watches never loads SciPy's solvers.
    from scipy import sparse

    from casemate_server.learning.chains import Chain, stationary_distribution

    states = sorted({"", *leaving, *(each.target for each in transitions)})
    number = {state: position for position, state in enumerate(states)}
    moves = [
        (number[each.source], number[each.target], each.weight / leaving[each.source]) for each in transitions
    ]
    moves += [(number[state], 0, 1.0) for state in states[1:] if state not in leaving]
    sources, targets, chances = map(np.array, zip(*moves, strict=True))
    matrix = sparse.csr_array((chances, (sources, targets)), shape=(len(states), len(states)))
    shares = stationary_distribution(Chain(states, matrix, _DAMPING))[1:]
    return dict(zip(states[1:], (shares / shares.sum()).tolist(), strict=True))
