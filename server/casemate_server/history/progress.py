"""GetOverview, GetLearningCurve and GetPlanHistory."""

from itertools import islice

from casemate_server.history.recorder import History
from casemate_server.history.situations import known_values
from casemate_server.history.slices import Reading
from casemate_server.messages import GetLearningCurveRequest, GetOverviewRequest, GetPlanHistoryRequest
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode

_PROFILES = 100
_VALUES = 50
# So that the values of a thousand features fit in a reply.
_VALUE_CHARACTERS = 1_000


def overview(planner: Planner, message: Message) -> Reading[Message]:
    request, history = decode(message, GetOverviewRequest), planner.layer(History)
    definition, profiles = planner.case_base.definition, history.courses.profiles
    shown = profiles.keys() & {request.profile} if request.profile else islice(reversed(profiles), _PROFILES)
    response = {
        "name": definition.name,
        "description": definition.description,
        "revision": planner.state.revision,
        "edition": history.edition,
        "profiles": list(shown),
        "profile": request.profile,
    }
    if request.edition == history.edition:
        return response
    features = []
    for column in planner.case_base.columns.all:
        feature: Message = {"name": column.name, "type": column.feature.type}
        values = known_values(column, _VALUES)
        if values and len(str(values)) <= _VALUE_CHARACTERS:
            feature["values"] = values
        elif not values and column.numeric and column.width == 1:
            feature["range"] = list(column.numeric.bounds[0])
        features.append(feature)
        yield None
    return response | {"goals": list(planner.case_base.goals), "features": features}


def learning_curve(planner: Planner, message: Message) -> Reading[Message]:
    points = planner.layer(History).courses.curves.read(decode(message, GetLearningCurveRequest).profile)
    yield None
    return {
        "ended": [point.at for point in points],
        "episodes": [point.count for point in points],
        "reward": [point.reward / point.count for point in points],
        "decisions": [point.decisions for point in points],
        "explored": [point.explored for point in points],
    }


def plan_history(planner: Planner, message: Message) -> Reading[Message]:
    goal, frames = (
        planner.case_base.goal(decode(message, GetPlanHistoryRequest).goal),
        planner.layer(History).frames,
    )
    past, now = frames.series.read(str(goal.number)), frames.take(goal, planner.state.decisions + 1, {})
    lines: dict[int, Message] = {
        slot: {"plan_id": goal.plan_ids[slot], "decision": [], "certainty": [], "eligibility": []}
        for slot in now.slots
    }
    for frame in [*past, now]:
        yield None
        for slot, certainty in zip(frame.slots, frame.certainties, strict=True):
            if line := lines.get(slot):
                line["decision"].append(frame.at)
                line["certainty"].append(certainty)
                if frame is not now:
                    line["eligibility"].append(frame.eligibilities.get(slot, 0.0))
    return {"lines": list(lines.values()) if past else []}
