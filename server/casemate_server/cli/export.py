"""`casemate export`"""

import json
from pathlib import Path
from typing import Annotated

import typer

import casemate
from casemate_server.cli.managing import Force, download, managing
from casemate_server.cli.printing import counted


@managing
def command(
    planner: casemate.Planner,
    path: Annotated[
        Path, typer.Argument(metavar="FILE", dir_okay=False, help="JSON if it ends in .json, else YAML.")
    ],
    force: Force = False,
) -> None:
    """Write a case base with what it has learned, as a file that serves again."""
    from casemate_server.casebase import writing

    document = json.loads(b"".join(download(planner, "ExportCaseBase", planner.case_base)))
    writing.write(path, document, replace=force)
    typer.echo(f"Wrote {path}: {document['name']!r}, with {counted(len(document['cases']), 'case')}.")
