"""The handlers that list, export, import and delete profiles."""

import heapq
from itertools import islice

import msgspec

from casemate.errors import FailedPrecondition, InvalidArgument, NotFound
from casemate_server import limits
from casemate_server.access.callers import Caller, Role
from casemate_server.management import profiles
from casemate_server.messages import (
    DeleteProfileRequest,
    ExportProfileRequest,
    ImportProfileRequest,
    ListProfilesRequest,
)
from casemate_server.names import quoted
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode, position_of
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
    request, known = decode(message, ExportProfileRequest), planner.log.profiles
    name, page = _named(request.profile), list[Message]()
    if name not in known:
        raise NotFound(f"profile {quoted(name)} is unknown")
    start = position_of(request.page_token or "0", "ExportProfile")
    data = "" if request.page_token else profiles.carried(planner, name)
    response = {
        "profile": {"name": name, "decisions": known[name].decisions},
        "corrections": page,
        "data": data,
    }
    room = limits.PAGE_BYTES - len(data.encode())
    for entry in islice(profiles.corrections(planner, name), start, None):
        # A Struct takes up to twelve times the bytes of msgpack.
        room -= 12 * len(msgspec.msgpack.encode(entry))
        if room < 0 and page:
            return response | {"next_page_token": str(start + len(page))}
        page.append(entry)
    return response


def import_profile(planner: Planner, message: Message) -> Message:
    request = decode(message, ImportProfileRequest)
    carried = profiles.read(request.data)
    name = _named(request.profile or carried.name)

    def replace() -> None:
        _forget(planner, name)
        profiles.take_in(planner, name, carried)

    planner.change(replace)
    return {"profile": {"name": name, "decisions": planner.log.profiles[name].decisions}}


def _forget(planner: Planner, name: str) -> bool:
    for hear in planner.learning.listeners.of["profile_deleted"]:
        hear(planner.case_base, name)
    return planner.log.forget(name)


def delete_profile(planner: Planner, message: Message) -> Message:
    request = decode(message, DeleteProfileRequest)
    name = _named(request.profile)
    if not request.confirm:
        raise FailedPrecondition(f"confirm: this would forget {quoted(name)}; set `confirm` to go ahead")

    def delete() -> bool:
        planner.answers.forget(Caller(Role.PLAY, profile=name).episode_prefix)
        known = _forget(planner, name)
        erasure.request(planner.state)
        return known

    return {"deleted": planner.change(delete)}


def _named(profile: str) -> str:
    if not profile:
        raise InvalidArgument("profile: it is required")
    return profile
