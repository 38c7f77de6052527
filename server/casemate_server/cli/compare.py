"""`casemate compare`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from casemate_server.cli.printing import counted, pairs, shown, table


def command(
    before: Annotated[
        Path, typer.Argument(metavar="BEFORE", help="An export, or what `snapshot --json` printed.")
    ],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help="Another.")],
    top: Annotated[int, typer.Option(metavar="N", min=1, help="The flips to show for each goal.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print every flip, as JSON.")] = False,
) -> None:
    """Show where the best plan differs between two exports, and on how much evidence."""
    from casemate_server import progress
    from casemate_server.tables import comparing

    with progress.step("Comparing"):
        goals = comparing.compare(comparing.read(before), comparing.read(after))
    if as_json:
        typer.echo(json.dumps({"goals": goals}, indent=2))
        return
    for goal in goals:
        flips = goal["flips"]
        typer.echo(
            f"{shown(goal['goal'])}: the preferred plan flipped in {len(flips):,}"
            f" of {counted(goal['compared'], 'situation')} where both have one.\n"
        )
        if flips:
            titles = [
                "before",
                ">value",
                ">evidence",
                "after",
                ">value",
                ">evidence",
                "new lead",
                "situation",
            ]
            rows = [
                [
                    *_preference(flip["before"]),
                    *_preference(flip["after"]),
                    "clear" if flip["after"]["clear"] else "slight",
                    pairs(flip["situation"]),
                ]
                for flip in flips[:top]
            ]
            typer.echo(table(titles, rows) + "\n")
        plans = [
            [plan, *_total(each["before"]), *_total(each["after"])] for plan, each in goal["plans"].items()
        ]
        typer.echo(
            table(["plan", ">certainty before", ">visits", ">certainty after", ">visits"], plans) + "\n"
        )


def _preference(side: dict[str, Any]) -> list[str]:
    return [side["plan"], f"{side['value']:+.3f}", f"{side['evidence']:.0f}"]


def _total(side: dict[str, Any] | None) -> list[Any]:
    return [f"{side['certainty']:+.3f}", side["visits"]] if side else ["", 0]
