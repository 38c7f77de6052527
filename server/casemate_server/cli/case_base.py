"""`casemate case-base`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import casemate
from casemate.errors import FailedPrecondition
from casemate_server.cli.managing import awaited, confirm, described, managing_by_name, upload
from casemate_server.cli.options import AsJson, Yes
from casemate_server.cli.printing import counted

command = typer.Typer(
    help="List, create, update, reload and delete a server's case bases.", no_args_is_help=True
)

File = Annotated[Path, typer.Argument(metavar="FILE", help="YAML or JSON.")]
Name = Annotated[str, typer.Option(help="In place of the name in the file.")]


def _summary(planner: casemate.Planner, name: str) -> dict[str, Any]:
    summary: dict[str, Any] = planner.call("GetCaseBase", {"case_base": name})["summary"]
    return summary


@command.command("list")
@managing_by_name
def list_(planner: casemate.Planner, as_json: AsJson = False) -> None:
    """Show every case base, and how large it is."""
    listing = planner.call("ListCaseBases")
    summaries = [
        _summary(planner, name) | {"default": name == listing.get("default_name")}
        for name in listing.get("names", ())
    ]
    if as_json:
        typer.echo(json.dumps(summaries, indent=2))
        return
    for each in summaries:
        playing = counted(each["open_episodes"], "open episode")
        typer.echo(f"{described(each)}, {playing}{' (the default)' if each['default'] else ''}")
    if not summaries:
        typer.echo("The server has no case base.")


def _send(planner: casemate.Planner, method: str, path: Path, name: str) -> str:
    from casemate_server.formats import files

    # Only the name is read here, since the server may have plug-ins that this machine lacks.
    document = files.read(path, lambda document: document, lambda cases: sum(1 for _ in cases))
    named = document.get("name") if isinstance(document, dict) else None
    name = name or (path.stem if named is None else str(named))
    with path.open("rb") as content:
        file = {"name": path.name, "upload_id": upload(planner, name, content)}
    return described(awaited(planner, method, {"case_base": name, "file": file})["summary"])


@command.command()
@managing_by_name
def create(planner: casemate.Planner, path: File, name: Name = "") -> None:
    """Add a case base. It is served from now on, and after a restart."""
    typer.echo(f"Created {_send(planner, 'CreateCaseBase', path, name)}")


@command.command()
@managing_by_name
def update(planner: casemate.Planner, path: File, name: Name = "") -> None:
    """Apply an edited file, and keep all that was learned."""
    typer.echo(f"Updated {_send(planner, 'UpdateCaseBase', path, name)}")


@command.command()
@managing_by_name
def reload(
    planner: casemate.Planner,
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME", help="With none, all.")] = None,
) -> None:
    """Have the server read its files again. It keeps all that was learned."""
    names = names or planner.call("ListCaseBases").get("names_with_files")
    if not names:
        raise FailedPrecondition("the server has no file to read again; use `casemate case-base update FILE`")
    for name in names:
        typer.echo(
            f"Reloaded {described(awaited(planner, 'ReloadCaseBase', {'case_base': name})['summary'])}"
        )


@command.command()
@managing_by_name
def delete(
    planner: casemate.Planner, name: Annotated[str, typer.Argument(metavar="NAME")], yes: Yes = False
) -> None:
    """Delete a case base with all that it has learned."""
    confirm(f"delete {described(_summary(planner, name))}", yes)
    with_file = name in planner.call("ListCaseBases").get("names_with_files", ())
    planner.call("DeleteCaseBase", {"case_base": name, "confirm": True})
    back = " If the server is started with its file again, it begins anew." if with_file else ""
    typer.echo(f"Deleted {name!r}.{back}")
