"""`casemate cases`"""

from pathlib import Path
from typing import Annotated, Any

import typer

import casemate
from casemate_server.cli.managing import Yes, confirm, managing
from casemate_server.cli.printing import counted

command = typer.Typer(help="Add, retire and reset the cases of a running server.", no_args_is_help=True)


@command.command()
@managing
def add(
    planner: casemate.Planner,
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A list of cases, or a file with `cases`.")],
) -> None:
    """Seed more cases, written as in a case base file."""
    from casemate_server.casebase import files
    from casemate_server.casebase.case_list import CaseList

    def check(document: Any) -> CaseList:
        return CaseList.of(document.get("cases") if isinstance(document, dict) else document)

    cases = [
        {"plan_id" if key == "plan" else key: value for key, value in case.items()}
        for case in files.read(path, check, CaseList.of)
    ]
    added = planner.call("AddCases", {"cases": cases})["added"]
    known = f"; {len(cases) - added:,} there already" if added < len(cases) else ""
    typer.echo(f"Added {counted(added, 'case')}{known}.")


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
def reset(planner: casemate.Planner, plan: str, yes: Yes = False) -> None:
    """Forget what a plan has learned, as after a balance patch."""
    name = planner.call("GetCaseBase")["summary"]["name"]
    confirm(f"forget all that the plan {plan!r} of {name!r} has learned", yes)
    cases = planner.call("ResetPlan", {"plan_id": plan, "confirm": True})["cases"]
    typer.echo(f"Reset {plan!r}, which had {counted(cases, 'case')}.")
