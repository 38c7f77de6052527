"""`casemate init`"""

import json
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from casemate.errors import AlreadyExists, InvalidArgument


def command(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="Its name names the case base.")] = Path(
        "my-game.yaml"
    ),
) -> None:
    """Write a commented case base file to start from."""
    if path.suffix.lower() == ".json":
        raise InvalidArgument(f"{path}: JSON cannot hold the starter's comments; name a .yaml file")
    if not path.suffix and not path.is_dir():
        path = path.with_suffix(".yaml")
    starter = resources.files(__package__).joinpath("starter.yaml").read_text("utf-8")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(starter.replace("name: starter", f"name: {json.dumps(path.stem, ensure_ascii=False)}"))
    except FileExistsError:
        raise AlreadyExists(f"{path} exists already, and was left as it is; name another file") from None
    typer.echo(f"Wrote {path}. Edit it, then run: casemate serve {path}")
