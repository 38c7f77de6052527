"""`casemate cases`"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import casemate
from casemate.errors import CasemateError
from casemate_server import limits, progress
from casemate_server.cli.managing import confirm, managing
from casemate_server.cli.options import Yes
from casemate_server.cli.printing import counted

command = typer.Typer(help="Add, retire and reset the cases of a running server.", no_args_is_help=True)


@command.command()
@managing
def add(
    planner: casemate.Planner,
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A list of cases, or a file with `cases`.")],
) -> None:
    """Seed more cases, written as in a case base file."""
    from casemate_server.definition.case_list import CaseList
    from casemate_server.formats import files

    def check(document: Any) -> CaseList:
        return CaseList.of(document.get("cases") if isinstance(document, dict) else document)

    cases, added = files.read(path, check, CaseList.of), 0
    with progress.step("Adding the cases", len(cases)) as advance:
        for sent, some in _in_requests(cases):
            advance(sent)
            try:
                added += planner.call("AddCases", {"cases": some})["added"]
            except CasemateError as error:
                if sent:
                    cause = f"the first {sent:,} cases are in. Counting from the next one: {error}"
                    raise type(error)(cause) from None
                raise
    known = f"; {len(cases) - added:,} there already" if added < len(cases) else ""
    typer.echo(f"Added {counted(added, 'case')}{known}.")


def _in_requests(seeds: Iterable[Mapping[str, Any]]) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    """Messages for as many cases as fit in a request, and how many came before them."""
    import msgspec

    sent, cases, room = 0, [], limits.REQUEST_BYTES // 2
    for seed in seeds:
        cases.append({"plan_id" if key == "plan" else key: value for key, value in seed.items()})
        # Protobuf takes up to 20 bytes more than JSON for a value, and JSON has a comma for each.
        text = msgspec.json.encode(seed)
        if (room := room - len(text) - 20 * text.count(b",")) < 0:
            yield sent, cases
            sent, cases, room = sent + len(cases), [], limits.REQUEST_BYTES // 2
    if cases or not sent:
        yield sent, cases


@command.command()
@managing
def retire(
    planner: casemate.Planner,
    ids: Annotated[list[str], typer.Argument(metavar="ID", help="As `casemate snapshot` shows them.")],
    yes: Yes = False,
) -> None:
    """Take cases out of use, even if the file still lists them."""
    name = planner.call("GetCaseBase")["summary"]["name"]
    confirm(f"retire {counted(len(ids), 'case')} of {name!r} for good", yes)
    retired = planner.call("RetireCases", {"case_ids": ids, "confirm": True})["retired"]
    typer.echo(f"Retired {counted(retired, 'case')}.")


@command.command()
@managing
def reset(
    planner: casemate.Planner, plan: Annotated[str, typer.Argument(metavar="PLAN")], yes: Yes = False
) -> None:
    """Forget what a plan has learned, as after a balance patch."""
    name = planner.call("GetCaseBase")["summary"]["name"]
    confirm(f"forget all that the plan {plan!r} of {name!r} has learned", yes)
    cases = planner.call("ResetPlan", {"plan_id": plan, "confirm": True})["cases"]
    typer.echo(f"Reset {plan!r}, which had {counted(cases, 'case')}.")
