"""`casemate token`"""

import time
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from casemate.errors import FailedPrecondition, InvalidArgument
from casemate_server import limits

_PLAYER_SECONDS = 30 * 86_400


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
    rate: Annotated[
        float | None,
        typer.Option(help=f"The most operations a second. A player's default is {limits.PLAYER_RATE:g}."),
    ] = None,
    burst: Annotated[float | None, typer.Option(help="The most at once. With --rate, one second's.")] = None,
    expires: Annotated[
        int | None,
        typer.Option(min=0, metavar="SECONDS", help="From now; 0 is never. A player's default is 30 days."),
    ] = None,
    revoke: Annotated[
        str | None,
        typer.Option(metavar="PROFILE", help="Print no token, and revoke all that this player has now."),
    ] = None,
    store: Annotated[
        str | None,
        typer.Option(envvar="CASEMATE_STORE", metavar="URL", help="For --revoke: the replicas' database."),
    ] = None,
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
    """Print a signed token for a player, or revoke a player's tokens."""
    if revoke is not None:
        return _revoke(revoke, data, store)
    from casemate_server.access import keys
    from casemate_server.access.tokens import mint

    folder = tokens or data / keys.FOLDER
    if not (signing_key or (folder / keys.SIGNING_KEY).exists()):
        raise FailedPrecondition(
            f"{folder} has no {keys.SIGNING_KEY}: serve once with --auth, or name the folder with --data"
        )
    found = keys.Keys({keys.SIGNING_KEY: signing_key}) if signing_key else keys.read(folder)
    now = time.time()
    if expires is None and profile:
        expires = _PLAYER_SECONDS
    token = mint(
        found[keys.SIGNING_KEY],
        role=role.value,
        case_base=case_base,
        profile=profile,
        teaches="all" if teach_all else None,
        rate=rate,
        burst=burst,
        iat=now,
        exp=int(now) + expires if expires else None,
    )
    return typer.echo(token)


def _revoke(profile: str, data: Path, store: str | None) -> None:
    from casemate_server.access import keys
    from casemate_server.access.revocations import RevocationFile, digest_of
    from casemate_server.storage import SharedStore, open_store

    if not profile:
        raise InvalidArgument("--revoke is empty: name a profile")
    if store is not None:
        if "://" not in store:
            raise InvalidArgument("--store: expected a URL such as postgresql://USER@HOST/NAME")
        shared = open_store(store)
        if not isinstance(shared, SharedStore):
            raise InvalidArgument("--store: this kind of store keeps no revocations")
        with closing(shared):
            shared.revoke(digest_of(profile), time.time())
    elif any((data / name).exists() for name in ("casemate.db", keys.FOLDER)):
        RevocationFile(data).revoke(digest_of(profile), time.time())
    else:
        raise FailedPrecondition(f"{data} is no server's data folder: name that with --data, or give --store")
    typer.echo(f"Revoked the tokens of {profile!r}. Running servers refuse them within two seconds.")
