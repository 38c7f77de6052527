"""`casemate check`"""

from pathlib import Path
from typing import Annotated

import typer

from casemate.errors import CasemateError


def command(paths: Annotated[list[Path], typer.Argument(metavar="FILE", help="YAML or JSON.")]) -> None:
    """Check case base files, without a server."""
    from casemate_server.formats import files, review

    failed = False
    for path in paths:
        try:
            definition = files.load(path)
        except CasemateError as error:
            typer.echo(f"Error: {error}", err=True)
            failed = True
        else:
            for warning in review.warnings(definition):
                typer.echo(f"Warning: {path}: {warning}", err=True)
            typer.echo(f"{path}: case base {definition.name!r} is valid")
    raise typer.Exit(int(failed))
