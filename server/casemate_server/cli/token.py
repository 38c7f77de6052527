"""`casemate token`"""

import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from casemate.errors import FailedPrecondition


class Role(StrEnum):
    read = "read"
    play = "play"


def command(
    profile: Annotated[str | None, typer.Option(help="Bind it to this player.")] = None,
    case_base: Annotated[str | None, typer.Option(metavar="NAME", help="Bind it to this case base.")] = None,
    role: Annotated[Role, typer.Option(help="What it may do.")] = Role.play,
    teach_all: Annotated[
        bool, typer.Option("--teach-all", help="Let the player teach everyone, not just their profile.")
    ] = False,
    rate: Annotated[float | None, typer.Option(help="The most operations a second.")] = None,
    burst: Annotated[float | None, typer.Option(help="The most at once. By default, one second's.")] = None,
    expires: Annotated[int | None, typer.Option(min=1, metavar="SECONDS", help="From now.")] = None,
    data: Annotated[
        Path, typer.Option(envvar="CASEMATE_DATA", metavar="DIR", help="The server's data folder.")
    ] = Path("casemate-data"),
    tokens: Annotated[
        Path | None, typer.Option(envvar="CASEMATE_TOKENS", metavar="DIR", help="As given to the server.")
    ] = None,
    signing_key: Annotated[
        str | None, typer.Option(envvar="CASEMATE_SIGNING_KEY", help="As given to the server.")
    ] = None,
) -> None:
    """Print a signed token, such as one to ship inside a game."""
    from casemate_server.access import keys
    from casemate_server.access.tokens import mint

    folder = tokens or data / keys.FOLDER
    if not (signing_key or (folder / keys.SIGNING_KEY).exists()):
        raise FailedPrecondition(
            f"{folder} has no {keys.SIGNING_KEY}: serve once with --auth, or name the folder with --data"
        )
    found = keys.Keys({keys.SIGNING_KEY: signing_key}) if signing_key else keys.read(folder)
    token = mint(
        found[keys.SIGNING_KEY],
        role=role.value,
        case_base=case_base,
        profile=profile,
        teaches="all" if teach_all else None,
        rate=rate,
        burst=burst,
        exp=expires and int(time.time()) + expires,
    )
    typer.echo(token)
