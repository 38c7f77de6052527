"""`casemate profiles`"""

import json
from pathlib import Path
from typing import Annotated

import typer

import casemate
from casemate.errors import InvalidArgument, NotFound
from casemate_server.cli.managing import confirm, managing
from casemate_server.cli.options import AsJson, Yes
from casemate_server.cli.printing import counted, table

command = typer.Typer(help="List, export, import and delete a server's profiles.", no_args_is_help=True)

Profile = Annotated[str, typer.Argument(metavar="PROFILE")]


@command.command("list")
@managing
def list_profiles(
    planner: casemate.Planner,
    as_json: AsJson = False,
) -> None:
    """Show every profile, and how many of its decisions have run."""
    profiles = planner.profiles()
    if as_json:
        typer.echo(json.dumps([profile.to_dict() for profile in profiles], indent=2))
        return
    if profiles:
        typer.echo(table(["profile", ">decisions"], [[each.name, each.decisions] for each in profiles]))
    typer.echo(f"{counted(len(profiles), 'profile')}.")


@command.command()
@managing
def export(planner: casemate.Planner, name: Profile) -> None:
    """Print what has been learned about one profile, as JSON."""
    typer.echo(json.dumps(planner.export_profile(name).to_dict(), indent=2))


@command.command("import")
@managing
def import_profile(
    planner: casemate.Planner,
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", exists=True, dir_okay=False, help="What `profiles export` printed."),
    ],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="In place of the exported one.")] = "",
) -> None:
    """Carry a player here, in place of what is known of them. It teaches nobody else."""
    try:
        # From bytes, `json` also reads the UTF-16 that PowerShell's `>` writes.
        exported = json.loads(file.read_bytes())
    except ValueError as error:
        raise InvalidArgument(f"{file}: it is not what `profiles export` printed: {error}") from None
    profile = planner.import_profile(exported, name)
    typer.echo(f"Imported {profile.name!r}, with {counted(profile.decisions, 'decision')}.")


@command.command()
@managing
def delete(planner: casemate.Planner, name: Profile, yes: Yes = False) -> None:
    """Forget a profile. What it has taught everyone stays."""
    confirm(f"forget the profile {name!r}", yes)
    if not planner.delete_profile(name):
        raise NotFound(f"profile {name!r} is unknown")
    typer.echo(f"Deleted {name!r}.")
