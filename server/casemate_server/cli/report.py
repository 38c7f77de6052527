"""`casemate report`"""

from pathlib import Path
from typing import Annotated

import typer

import casemate
from casemate_server import progress
from casemate_server.cli.connection import check_profile
from casemate_server.cli.managing import managing
from casemate_server.cli.options import Force


@managing
def command(
    planner: casemate.Planner,
    file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, help="Such as report.html.")] = Path(
        "report.html"
    ),
    profile: Annotated[
        str, typer.Option(metavar="NAME", help="As adapted to this profile, with its matches alone.")
    ] = "",
    goal: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A goal to show. Repeatable. By default, the first 20."),
    ] = None,
    force: Force = False,
) -> None:
    """Write the dashboard's views as one HTML file, which needs no server to read."""
    from casemate_server.dashboard.report import report
    from casemate_server.formats import writing

    if file.suffix.lower() not in (".html", ".htm"):
        raise casemate.InvalidArgument(f"a report is a web page: name it {file.stem}.html")
    if not force:
        writing.refuse_existing(file)
    check_profile(planner, profile)
    with progress.step("Reading the views"):
        page = report(planner, profile, goal).encode()
    with writing.replacing(file) as written:
        written.write(page)
    typer.echo(f"Wrote {file} ({len(page) / 1e6:.1f} MB). Open it in any browser.")
