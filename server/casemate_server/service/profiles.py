"""The handlers that list, export and delete profiles."""

import heapq
from typing import Annotated

import msgspec

from casemate.errors import FailedPrecondition, InvalidArgument, NotFound
from casemate_server import limits
from casemate_server.learning.adaptive import profiles
from casemate_server.learning.adaptive.memory import memory_of
from casemate_server.names import quoted
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Id, Message, Request, checked, position_of
from casemate_server.state import erasure

# Names are at most 1 KiB, so a page stays within what a client accepts.
_MOST_PROFILES = 2_000


class Listing(Request, kw_only=True):
    page_size: Annotated[int, msgspec.Meta(ge=0)] = 0
    page_token: Id = ""


class Exporting(Request, kw_only=True):
    profile: Id = ""
    page_token: Id = ""


class Deleting(Request, kw_only=True):
    profile: Id = ""
    confirm: bool = False


def list_profiles(planner: Planner, message: Message) -> Message:
    request, known = checked(message, Listing), memory_of(planner.case_base).profiles
    size = min(request.page_size or _MOST_PROFILES, _MOST_PROFILES)
    names = heapq.nsmallest(size + 1, filter(request.page_token.__lt__, known))
    page = [{"name": name, "decisions": known[name]} for name in names[:size]]
    return {"profiles": page, "next_page_token": names[size - 1] if len(names) > size else ""}


def export_profile(planner: Planner, message: Message) -> Message:
    request, case_base = checked(message, Exporting), planner.case_base
    name, known, token = _named(request.profile), memory_of(case_base).profiles, request.page_token or "0"
    if name not in known:
        raise NotFound(f"profile {quoted(name)} is unknown")
    page: list[Message] = []
    response = {"profile": {"name": name, "decisions": known[name]}, "corrections": page}
    start, room = position_of(token, "ExportProfile"), limits.PAGE_BYTES
    columns = (column[start:].tolist() for column in profiles.corrections(case_base, name))
    for case, general, amount, evidence in zip(*columns, strict=True):
        shown = case_base.show(case)
        entry = {"goal": shown["goal"], "plan_id": shown["plan_id"], "amount": amount, "evidence": evidence}
        if not general:
            entry |= {"case_id": shown["id"], "situation": shown["situation"]}
        # A Struct takes up to twelve times the bytes of msgpack.
        room -= 12 * len(msgspec.msgpack.encode(entry))
        if room < 0 and page:
            return response | {"next_page_token": str(start + len(page))}
        page.append(entry)
    return response


def delete_profile(planner: Planner, message: Message) -> Message:
    request = checked(message, Deleting)
    name = _named(request.profile)
    if not request.confirm:
        raise FailedPrecondition(f"confirm: this would forget {quoted(name)}; set `confirm` to go ahead")

    def delete() -> bool:
        for listener in planner.learner.listeners:
            listener.profile_deleted(planner.case_base, name)
        deleted = profiles.delete(planner.case_base, name)
        erasure.request(planner.state)
        return deleted

    return {"deleted": planner.change(delete)}


def _named(profile: str) -> str:
    if not profile:
        raise InvalidArgument("profile: it is required")
    return profile
