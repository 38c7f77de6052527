"""The options and arguments that several commands have."""

from pathlib import Path
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]
Encoding = Annotated[
    str, typer.Option(metavar="NAME", help="Such as windows-1251, for text that is not Unicode or Western.")
]
Export = Annotated[
    Path | None,
    typer.Argument(metavar="FILE", dir_okay=False, help="An export. Left out: the running server's."),
]


def situation_of(assignments: list[str]) -> dict[str, Any]:
    """Values are read as in a case base file: 15, true, towers, [3, 4]."""
    import yaml

    from casemate_server.formats import yaml_text

    situation = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not (name and equals):
            raise typer.BadParameter(f"expected FEATURE=VALUE, but found {assignment!r}")
        try:
            value = yaml_text.parse(text)
        except yaml.YAMLError:
            value = text
        is_text = isinstance(value, str | dict | None) and not text.startswith(("'", '"', "{"))
        situation[name.strip()] = text.strip() or None if is_text else value
    return situation
