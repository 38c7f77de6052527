"""`casemate play`"""

import importlib
from typing import Any

import typer
from typer.core import TyperGroup

# Each is a module here whose `command` plays it. See `session.playable`.
GAMES = [
    "boss",
    "domination",
    "dungeon",
    "microrts",
]
# The same, for libraries of games. The command's argument names the game.
LIBRARIES = ["gymnasium", "openspiel"]


class _Games(TyperGroup):
    """Reads `LIBRARY:GAME` as a command and its argument."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        return super().resolve_command(ctx, [*args[0].split(":", 1), *args[1:]])


command = typer.Typer(
    cls=_Games,
    help="Fight a boss, or watch Casemate learn a game such as gymnasium:Acrobot-v1.",
    no_args_is_help=True,
)
for game in (*GAMES, *LIBRARIES):
    command.command(game)(importlib.import_module(f"{__name__}.{game}").command)
