"""`casemate merge`"""

from pathlib import Path
from typing import Annotated

import typer

from casemate_server.cli.options import Force
from casemate_server.cli.printing import counted


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="FILE", help="From `casemate export`, or merged.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", dir_okay=False, help="JSON if it ends in .json, else YAML."
        ),
    ],
    force: Force = False,
) -> None:
    """Join what several copies of a case base have learned apart, into a file that serves."""
    from casemate_server import heap, progress
    from casemate_server.formats import files, writing
    from casemate_server.management.exports import merge

    with heap.uncollected(), progress.step("Merging"):
        document = merge({str(path): files.load(path) for path in paths})
        writing.write(output, document, replace=force)
    cases = document["cases"]
    visits = counted(sum(case["visits"] for case in cases), "visit")
    typer.echo(f"Wrote {output}: {document['name']!r}, with {counted(len(cases), 'case')} and {visits}.")
