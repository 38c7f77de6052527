"""`casemate import`"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from casemate_server.cli.options import Encoding, Force
from casemate_server.cli.printing import counted, shown, table

if TYPE_CHECKING:
    from casemate_server.definition.case_list import Series

Column = Annotated[str, typer.Option(metavar="NAME", help="If that column has another name.")]


class Decimal(StrEnum):
    POINT = "."
    COMMA = ","


def command(
    path: Annotated[Path, typer.Argument(metavar="TABLE", help="CSV, or a workbook such as xlsx.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The case base to write.")],
    goal: Annotated[str, typer.Option(help="One goal for all rows.")] = "",
    goal_column: Column = "",
    plan_column: Column = "",
    id_column: Column = "",
    certainty_column: Column = "",
    reward_column: Column = "",
    result_column: Column = "",
    match_column: Column = "",
    profile_column: Column = "",
    probability_column: Column = "",
    agent_column: Column = "",
    offered_column: Column = "",
    action_column: Column = "",
    variant_column: Column = "",
    ignore: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Leave a column out.")] = None,
    symbol: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Read a column as symbols.")
    ] = None,
    decimal: Annotated[
        Decimal | None, typer.Option(help="The decimal mark, if the table leaves doubt.")
    ] = None,
    sheet: Annotated[str, typer.Option(metavar="NAME", help="If several have a table.")] = "",
    encoding: Encoding = "",
    force: Force = False,
) -> None:
    """Turn a table of advice or of past matches into a case base. Each row has a goal and a plan."""
    from casemate_server import progress
    from casemate_server.formats import writing
    from casemate_server.tables import importing

    writing.refuse_input(output, [path], "the table itself")
    named = {
        "goal": goal_column,
        "plan": plan_column,
        "id": id_column,
        "certainty": certainty_column,
        "reward": reward_column,
        "result": result_column,
        "match": match_column,
        "profile": profile_column,
        "probability": probability_column,
        "agent": agent_column,
        "offered": offered_column,
        "action": action_column,
        "variant": variant_column,
    }
    columns = {role: name for role, name in named.items() if name}
    layout = importing.Layout(columns, goal, ignore or (), symbol or (), decimal or "", sheet, encoding)
    with progress.step(f"Importing {path.name}"):
        document, notes, values = importing.case_base(path, layout)
        writing.write(output, document, replace=force)

    cases, plans = document["cases"], document["plans"]
    rows = [_describe(name, feature, values[name]) for name, feature in document["features"].items()]
    typer.echo("\n".join([table(["feature", "type", ">missing", "values"], rows), *map(shown, notes)]))
    goals = len({plan["goal"] for plan in plans.values()})
    typer.echo(
        f"Wrote {counted(len(cases), 'case')} of {counted(len(plans), 'plan')} for {counted(goals, 'goal')}."
        f" Serve them with: casemate serve {output}"
    )


def _describe(name: str, feature: dict[str, Any], series: "Series") -> list[Any]:
    distinct = series.distinct or []
    if "range" in feature:
        summary = "{} to {}".format(*feature["range"])
    else:
        summary = ", ".join(map(shown, distinct[:4])) + (
            f" and {len(distinct) - 4:,} more" * (len(distinct) > 4)
        )
    return [name, feature["type"], int((series.data != series.data).sum()), summary]
