"""The handlers that list, export and delete profiles."""

import heapq

from casemate.errors import FailedPrecondition, InvalidArgument, NotFound
from casemate_server.access.callers import Caller, Role
from casemate_server.messages import DeleteProfileRequest, ExportProfileRequest, ListProfilesRequest
from casemate_server.names import quoted
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode
from casemate_server.state import erasure

# Names are at most 1 KiB, so a page stays within what a client accepts.
_MOST_PROFILES = 2_000


def list_profiles(planner: Planner, message: Message) -> Message:
    request, known = decode(message, ListProfilesRequest), planner.log.profiles
    size = min(request.page_size or _MOST_PROFILES, _MOST_PROFILES)
    names = heapq.nsmallest(size + 1, filter(request.page_token.__lt__, known))
    page = [{"name": name, "decisions": known[name].decisions} for name in names[:size]]
    return {"profiles": page, "next_page_token": names[size - 1] if len(names) > size else ""}


def export_profile(planner: Planner, message: Message) -> Message:
    name, known = _named(decode(message, ExportProfileRequest).profile), planner.log.profiles
    if name not in known:
        raise NotFound(f"profile {quoted(name)} is unknown")
    return {"profile": {"name": name, "decisions": known[name].decisions}}


def delete_profile(planner: Planner, message: Message) -> Message:
    request = decode(message, DeleteProfileRequest)
    name = _named(request.profile)
    if not request.confirm:
        raise FailedPrecondition(f"confirm: this would forget {quoted(name)}; set `confirm` to go ahead")

    def delete() -> bool:
        for listener in planner.learning.listeners:
            listener.profile_deleted(planner.case_base, name)
        planner.answers.forget(Caller(Role.PLAY, profile=name).episode_prefix)
        known = planner.log.forget(name)
        erasure.request(planner.state)
        return known

    return {"deleted": planner.change(delete)}


def _named(profile: str) -> str:
    if not profile:
        raise InvalidArgument("profile: it is required")
    return profile
