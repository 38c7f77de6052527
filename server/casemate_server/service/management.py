"""The handlers of ManagementService. Those that take the service are not about one running planner."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from casemate.errors import FailedPrecondition, InvalidArgument
from casemate_server import heap, limits
from casemate_server.definition.case_checks import without_repeats
from casemate_server.definition.case_list import CaseList
from casemate_server.definition.definition import Definition, define
from casemate_server.formats import files
from casemate_server.management import backups, cases, exports
from casemate_server.names import key_of, quoted
from casemate_server.planner import edits
from casemate_server.planner.durable import DurablePlanner
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message
from casemate_server.planner.upgrade.store_1 import upgrade

if TYPE_CHECKING:
    from casemate_server.service.service import Service

log = logging.getLogger(__name__)

_MANY_CASES = 50_000


def _note(event: str, name: str, **facts: Any) -> None:
    details = "".join(f", {key} {value!r}" for key, value in facts.items())
    log.info("Case base %r: %s%s", name, event, details, extra={"event": event, "case_base": name, **facts})


def _require(request: Message, flag: str, effect: str) -> None:
    if not request.get(flag):
        raise FailedPrecondition(f"{flag}: this would {effect}; set `{flag}` to go ahead")


def list_case_bases(service: "Service", request: Message) -> Message:
    names = service.names()
    return {
        "names": names,
        "default_name": service.default if service.default in names else "",
        "names_with_files": [name for name in names if name in service.files],
    }


def summary(planner: Planner, request: Message) -> Message:
    definition, state = planner.case_base.definition, planner.state
    facts = {
        "name": definition.name,
        "description": definition.description,
        "goals": len(definition.plans_by_goal),
        "plans": len(definition.plans),
        "decisions": state.decisions,
        "revision": state.revision,
    }
    return {"summary": facts | planner.sizes()}


def _done(service: "Service", event: str, name: str) -> Message:
    _note(event, name)
    return service.planner(name).run(summary, {})


@contextmanager
def _letting_go(service: "Service", name: str, also: int = 0) -> Iterator[None]:
    """Frees what the block replaces, if it is large enough to be worth a pause of every case base.

    `also` counts the cases of a copy that the block drops.
    """
    sizes = [
        each.peek(lambda it: it.case_base.learned.size) for each in service.planners() if each.name == name
    ]
    yield
    if any(count and count > _MANY_CASES for count in (*sizes, also)):
        heap.collect_soon()


def text_of(service: "Service", path: Path, file: Message) -> str:
    """Of a file that came in the request, or as an upload."""
    if "upload_id" not in file:
        return str(file.get("text", ""))
    with service.transfers.received(file["upload_id"]) as upload:
        return files.text_of(path, upload)


def _definition(service: "Service", request: Message) -> Definition:
    file = request.get("file", {})
    path = Path(file.get("name") or "file")
    text = text_of(service, path, file)

    def check(document: Any) -> Definition:
        if isinstance(document, dict):
            if request.get("case_base"):
                document = document | {"name": request["case_base"]}
            elif not (document.get("name") or file.get("name")):
                raise InvalidArgument("case_base: it is required, since the file has no name")
        return define(document, name=path.stem)

    return files.parse(path, text, check, CaseList.of)


def create(service: "Service", request: Message) -> Message:
    definition = _definition(service, request)
    service.define(definition, exists=False)
    service.planner(definition.name).run(lambda planner: planner.change(planner.episodes.salt_ids))
    return _done(service, "created", definition.name)


def update(service: "Service", request: Message) -> Message:
    definition = _definition(service, request)
    with _letting_go(service, definition.name):
        service.define(definition, exists=True)
    return _done(service, "updated", definition.name)


def reload(service: "Service", request: Message) -> Message:
    name = service.planner(request.get("case_base", "")).name
    if name not in service.files:
        raise FailedPrecondition(
            f"the server has no file for {quoted(name)}; send one with `casemate case-base update`"
        )
    definition = files.load(service.files[name])
    if definition.name != name:
        raise FailedPrecondition(
            f"{service.files[name]} now names its case base {quoted(definition.name)}, not {quoted(name)}"
        )
    with _letting_go(service, definition.name):
        service.define(definition, exists=True, from_file=True)
    return _done(service, "reloaded", name)


def delete(service: "Service", request: Message) -> Message:
    if not request.get("case_base"):
        raise InvalidArgument("case_base: it is required")
    name = service.planner(request["case_base"]).name
    _require(request, "confirm", f"delete {quoted(name)} with all that it has learned")
    with _letting_go(service, name):
        service.delete(name)
    _note("deleted", name)
    return {}


def add_cases(planner: Planner, request: Message) -> Message:
    given = [
        {"plan" if key == "plan_id" else key: value for key, value in case.items()}
        for case in request.get("cases", ())
    ]
    definition = planner.case_base.definition
    listed = CaseList.of(given)
    seeds = definition.checked(listed)
    without_repeats(seeds, listed.ids)
    names, added = planner.change(cases.add, planner, seeds)
    _note("cases added", definition.name, cases=added)
    return {"case_ids": names, "added": added}


def retire_cases(planner: Planner, request: Message) -> Message:
    _require(request, "confirm", "drop what these cases have learned")
    retired = planner.change(cases.retire, planner, request.get("case_ids", ()))
    _note("cases retired", planner.case_base.definition.name, cases=retired)
    return {"retired": retired}


def reset_plan(planner: Planner, request: Message) -> Message:
    plan, request_id = request.get("plan_id", ""), request.get("request_id", "")
    if len(request_id) > limits.NAME_LENGTH:
        raise InvalidArgument(f"request_id: longer than {limits.NAME_LENGTH} characters")
    _require(request, "confirm", f"forget all that {quoted(plan)} has learned")
    key = f"reset {key_of(plan, request_id)}"

    def reset() -> Message:
        response = {"cases": cases.reset(planner, plan)}
        if request_id:
            planner.answers.keep(key, 0, response)
        _note("plan reset", planner.case_base.definition.name, plan=plan)
        return response

    first = planner.answers.first(key, 0, "", Message)
    return first or planner.change(reset)


def write_export(file: IO[bytes], planner: DurablePlanner) -> None:
    # From a copy, so that play need not wait.
    state = backups.state_of(planner.entries())
    try:
        exports.export(file, Planner.of(state))
    finally:
        state.discard()


def export(service: "Service", request: Message) -> Message:
    planner = service.planner(request.get("case_base", ""))

    def write(file: IO[bytes]) -> None:
        write_export(file, planner)

    return service.transfers.page(f"export {planner.name}", request.get("page_token", ""), write)


def back_up(service: "Service", request: Message) -> Message:
    planner = service.planner(request.get("case_base", ""))

    def write(file: IO[bytes]) -> None:
        backups.write(file, planner.entries())
        _note("backed up", planner.name)

    return service.transfers.page(f"backup {planner.name}", request.get("page_token", ""), write)


def restore(service: "Service", request: Message) -> Message:
    with service.transfers.received(request.get("upload_id", "")) as upload:
        state = backups.read(upload)
    upgrade(state)
    if request.get("case_base"):
        state.atomically(edits.rename, state, request["case_base"])
    # This also proves that the server has the plug-ins that it names.
    copy = Planner.of(state).case_base
    name = copy.definition.name
    with _letting_go(service, name, copy.learned.size):
        service.restore(name, state, bool(request.get("replace")))
        return _done(service, "restored", name)


def upload(service: "Service", request: Message) -> Message:
    service.transfers.receive(
        request.get("upload_id", ""), request.get("offset", 0), request.get("data", b"")
    )
    return {}
