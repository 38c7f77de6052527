"""The handler of LearnPlans."""

import io
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

import msgspec

from casemate.errors import InvalidArgument
from casemate_server import acquisition
from casemate_server.acquisition.domain import Domain
from casemate_server.acquisition.lines import Trace
from casemate_server.formats import comments, files, writing
from casemate_server.planner.requests import Message
from casemate_server.service import management

if TYPE_CHECKING:
    from casemate_server.service.service import Service


def learn_plans(service: "Service", request: Message) -> Message:
    counts: Message = {}

    def write(file: IO[bytes]) -> None:
        traces = []
        for position, trace in enumerate(request.get("traces", ())):
            name = trace.get("name") or f"traces[{position}]"
            traces.append(Trace(name, partial(management.text_of, service, Path(name), trace)))
        if not traces:
            raise InvalidArgument("traces: give at least one")
        domain, text = _domain(service, request)
        learned = acquisition.learn(domain, traces, request.get("goal", ""))
        writing.dump(file, learned.document, comments=comments.found_in(text))
        counts.update({key: value for key, value in vars(learned).items() if key != "document"})

    return service.transfers.page("learned", request.get("page_token", ""), write) | counts


def _domain(service: "Service", request: Message) -> tuple[Domain, str]:
    """With its text, if it came as a file."""
    if "domain" not in request:
        management.write_export(exported := io.BytesIO(), service.planner(request.get("case_base", "")))
        return Domain(msgspec.json.decode(exported.getbuffer())), ""
    path = Path(request["domain"].get("name") or "domain")
    text = management.text_of(service, path, request["domain"])
    return files.parse(path, text, lambda document: Domain(document, path.stem)), text
