"""`casemate backup`"""

from pathlib import Path
from typing import Annotated

import typer

import casemate
from casemate_server.cli.managing import download, managing_by_name
from casemate_server.cli.options import Force


@managing_by_name
def command(
    planner: casemate.Planner,
    path: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, help="A ZIP archive to write.")],
    names: Annotated[
        list[str] | None, typer.Option("--case-base", metavar="NAME", help="Only this one. Repeatable.")
    ] = None,
    force: Force = False,
) -> None:
    """Back up a running server's case bases, open episodes included, while play goes on."""
    import zipfile

    from casemate_server.formats import writing
    from casemate_server.management import archives

    if not force:
        writing.refuse_existing(path)
    names = list(dict.fromkeys(names or planner.call("ListCaseBases").get("names", ())))
    with writing.replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name in names:
            with archive.open(archives.member_name(name), "w", force_zip64=True) as member:
                member.writelines(download(planner, "BackUpCaseBase", name))
    typer.echo(f"Wrote {path}, with {', '.join(map(repr, names)) or 'no case base'}.")
