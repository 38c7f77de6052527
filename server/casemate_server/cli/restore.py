"""`casemate restore`"""

from pathlib import Path
from typing import Annotated

import typer

import casemate
from casemate.errors import InvalidArgument, NotFound
from casemate_server.cli.managing import awaited, confirm, described, managing_by_name, upload
from casemate_server.cli.options import Yes
from casemate_server.names import unknown


@managing_by_name
def command(
    planner: casemate.Planner,
    path: Annotated[Path, typer.Argument(metavar="FILE", help="From `casemate backup`.")],
    names: Annotated[
        list[str] | None, typer.Option("--case-base", metavar="NAME", help="Only this one. Repeatable.")
    ] = None,
    new_name: Annotated[str, typer.Option("--as", metavar="NAME", help="Restore it under this name.")] = "",
    yes: Yes = False,
) -> None:
    """Put the case bases of a backup on a running server. Its other case bases stay."""
    from casemate_server.management import archives

    with archives.opened(path) as (archive, members):
        for name in set(names or ()) - members.keys():
            raise NotFound(f"{path}: {unknown('case base', name, members)}")
        if new_name and len(names or members) > 1:
            raise InvalidArgument("--as renames one case base; choose it with --case-base")
        targets = {new_name or name: members[name] for name in names or members}
        taken = [name for name in planner.call("ListCaseBases").get("names", ()) if name in targets]
        if taken:
            confirm(f"replace all that the server holds of {', '.join(map(repr, taken))}", yes)
        for name, member in targets.items():
            with archive.open(member) as content:
                request = {"case_base": name, "upload_id": upload(planner, name, content)}
            restored = awaited(planner, "RestoreCaseBase", request | {"replace": name in taken})
            typer.echo(f"Restored {described(restored['summary'])}")
