"""`casemate export`"""

from pathlib import Path
from typing import Annotated, Any

import typer

import casemate
from casemate_server.cli.managing import download, managing
from casemate_server.cli.options import Force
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
    import msgspec

    from casemate_server.formats import writing

    content = bytearray()
    for piece in download(planner, "ExportCaseBase", planner.case_base):
        content += piece
    # The long lists are only passed on, so their items stay JSON.
    document = {
        key: msgspec.json.decode(value, type=list[msgspec.Raw] if key in ("cases", "experience") else Any)
        for key, value in msgspec.json.decode(content, type=dict[str, msgspec.Raw]).items()
    }
    writing.write(path, document, replace=force)
    typer.echo(f"Wrote {path}: {document['name']!r}, with {counted(len(document['cases']), 'case')}.")
