"""`casemate snapshot`"""

import json
from typing import Annotated, Any

import typer

import casemate
from casemate_server.cli.connection import connected


@connected
def command(
    planner: casemate.Planner,
    goal: Annotated[str, typer.Option(help="Only this goal's cases.")] = "",
    profile: Annotated[str, typer.Option(help="The certainties as adapted to this profile.")] = "",
    episode: Annotated[str, typer.Option(metavar="ID", help="Add this episode's eligibilities.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
) -> None:
    """Show what a running server has learned."""
    snapshot = planner.snapshot(goal, episode_id=episode, profile=profile)
    if as_json:
        typer.echo(json.dumps(snapshot.to_dict(), indent=2))
        return
    cases = sorted(snapshot.cases, key=lambda case: (case.goal, -case.certainty))
    if cases:
        typer.echo(_table(cases, eligibilities=bool(episode)))
    typer.echo(f"{len(cases):,} {'case' if len(cases) == 1 else 'cases'} at revision {snapshot.revision}.")
    for full in snapshot.full_goals:
        typer.echo(f"{shown(full)} is at its cap, and stores no new situations.")


def shown(value: Any) -> str:
    """Players type some symbols, so control characters must not reach the terminal."""
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value)


def _table(cases: list[casemate.Case], eligibilities: bool) -> str:
    # One whole line a case, for grep and less. Rich's tables wrap, and take seconds over 10,000 rows.
    from rich.cells import cell_len

    columns = {
        "goal": [shown(case.goal) for case in cases],
        "case": [shown(case.id) for case in cases],
        "plan": [shown(case.plan_id) for case in cases],
        "certainty": [f"{case.certainty:+.3f}" for case in cases],
        "visits": [str(case.visits) for case in cases],
    }
    if eligibilities:
        columns["eligibility"] = [f"{case.eligibility or 0:.3f}" for case in cases]
    padded = []
    for place, (title, cells) in enumerate(columns.items()):
        width = max(map(cell_len, [title, *cells]))
        align = str.ljust if place < 3 else str.rjust
        padded.append([align(cell, width + len(cell) - cell_len(cell)) for cell in [title, *cells]])
    situations = [" ".join(shown(f"{k}={shown(v)}") for k, v in case.situation.items()) for case in cases]
    header, *rows = ("  ".join(row).rstrip() for row in zip(*padded, ["situation", *situations], strict=True))
    return "\n".join([typer.style(header, bold=True), *rows])
