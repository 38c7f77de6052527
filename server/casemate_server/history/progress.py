"""GetLearningCurve and GetPlanHistory: how play and certainties have moved over time."""

from itertools import islice

import numpy as np

from casemate_server.history import curves
from casemate_server.history.certainties import plan_certainties
from casemate_server.history.frames import LINES
from casemate_server.history.recorder import History
from casemate_server.history.scope import Scope
from casemate_server.history.slices import Reading
from casemate_server.messages import GetLearningCurveRequest, GetPlanHistoryRequest
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import UNBOUND, Message, decode


def learning_curve(planner: Planner, message: Message) -> Reading[Message]:
    scope = Scope(planner, decode(message, GetLearningCurveRequest).profile)
    points = yield from curves.curve(planner.layer(History).earlier, scope)
    episodes, reward, decisions, explored, won, lost = points.T
    lists = {"ended": np.cumsum(episodes), "episodes": episodes, "reward": reward / episodes}
    lists |= {"decisions": decisions, "explored": explored, "won": won, "lost": lost}
    return {name: values.tolist() for name, values in lists.items()}


def plan_history(planner: Planner, message: Message) -> Reading[Message]:
    goal = planner.case_base.goal(decode(message, GetPlanHistoryRequest).goal)
    past = planner.layer(History).frames.series.read(str(goal.number))
    values, present = planner.learning.values, planner.chooser.draw(UNBOUND) + 1
    if not past:
        return {"lines": []}
    certainties = yield from plan_certainties(planner.case_base, goal, values.certainties)
    now = dict(islice(certainties.items(), LINES))
    lines: dict[int, Message] = {
        slot: {"plan_id": goal.plan_ids[slot], "decision": [], "certainty": [], "eligibility": []}
        for slot in now
    }
    for frame in past:
        yield None
        for slot, certainty in zip(frame.slots, frame.certainties, strict=True):
            if line := lines.get(slot):
                line["decision"].append(frame.at)
                line["certainty"].append(certainty)
                if values.revises_cases:
                    line["eligibility"].append(frame.eligibilities.get(slot, 0.0))
    for slot, line in lines.items():
        line["decision"].append(present)
        line["certainty"].append(now[slot])
    return {"lines": list(lines.values())}
