"""`casemate tree`"""

import json
from typing import Annotated

import typer

import casemate
from casemate_server.cli.connection import connected
from casemate_server.cli.options import AsJson


@connected
def command(
    planner: casemate.Planner,
    episode: Annotated[str, typer.Argument(metavar="EPISODE", help="The id of an open episode.")],
    agent: Annotated[
        str, typer.Option(metavar="ID", help="This agent's tree, in place of the main one.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Show an episode's plan tree, with each node's state and the reason for it."""
    tree = planner.episode(episode).tree(agent)
    typer.echo(json.dumps(tree.to_dict(), indent=2) if as_json else str(tree))
