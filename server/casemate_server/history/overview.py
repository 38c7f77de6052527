"""GetOverview: a case base's goals, features and profiles, and whether anything has changed."""

import numpy as np

from casemate_server.casebase.columns import Column
from casemate_server.history.matches import profile_names
from casemate_server.history.recorder import History
from casemate_server.history.scope import Scope
from casemate_server.history.situations import known_values
from casemate_server.history.slices import Reading
from casemate_server.messages import GetOverviewRequest
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode
from casemate_server.retrieval.measures import Taxonomy

_PROFILES = 100
# Profiles are looked for among so many of the latest decisions.
_SEARCHED = 20_000
_VALUES = 50
# All features' values together, so that they fit in a reply.
_VALUE_CHARACTERS = 1_000_000


def overview(planner: Planner, message: Message) -> Reading[Message]:
    request, history = decode(message, GetOverviewRequest), planner.layer(History)
    definition, columns = planner.case_base.definition, planner.case_base.columns.all
    response = {
        "name": definition.name,
        "description": definition.description,
        "revision": planner.state.revision,
        "edition": history.id,
        "profile": request.profile,
        "uses_eligibility": planner.learning.values.revises_cases,
    }
    if request.profile:
        known = request.profile in planner.log.profiles or (yield from _is_playing(planner, request.profile))
        response |= {"profiles": [request.profile] * known, "unknown_profile": not known}
    else:
        response["profiles"] = yield from _latest_profiles(planner)
    if request.edition == history.id:
        return response
    features = []
    for column in columns:
        features.append(_feature(column, _VALUE_CHARACTERS // len(columns)))
        yield None
    return response | {"goals": list(planner.case_base.goals), "features": features}


def _is_playing(planner: Planner, profile: str) -> Reading[bool]:
    """A profile enters the log when its first decision closes."""
    entries = list(planner.episodes.open.values())
    for start in range(0, len(entries), 5_000):
        if any(each.decision.profile == profile for each in entries[start : start + 5_000]):
            return True
        yield None
    return False


def _latest_profiles(planner: Planner) -> Reading[list[str]]:
    if not planner.log.profiles:
        return []
    scope = Scope(planner, "")

    def latest() -> list[int]:
        numbers = scope.decisions["profile"][scope.latest(scope.decisions, _SEARCHED)][::-1]
        distinct, first = np.unique(numbers[numbers != 0], return_index=True)
        return distinct[np.argsort(first)][:_PROFILES].tolist()  # type: ignore[no-any-return]

    numbers = yield latest
    names = yield from profile_names(planner, set(numbers))
    return [names[number] for number in numbers if number in names]


def _feature(column: Column, room: int) -> Message:
    feature: Message = {"name": column.name, "type": column.feature.type}
    # Levels are compared by their order, so all of them are needed.
    values = known_values(column, room if feature["type"] == "levels" else _VALUES)
    if values and len(str(values)) <= room:
        feature["values"] = values
    elif not values and column.numeric and column.width == 1:
        feature["range"] = list(column.numeric.bounds[0])
    elif feature["type"] == "position" and column.numeric:
        feature["axes"] = [end for axis in column.numeric.bounds for end in axis]
    if len(str(parents := _parents(column))) <= room:
        feature["parents"] = parents
    return feature


def _parents(column: Column) -> dict[str, str]:
    """Of a taxonomy's symbols, those that have one."""
    measure = column.feature.measure
    return measure.parents() if isinstance(measure, Taxonomy) else {}
