"""`casemate play`"""

import importlib

import typer

# Each is a module here whose `command` plays it. See `session.playable`.
GAMES = [
    "domination",
    "dungeon",
    "microrts",
]

command = typer.Typer(help="Watch Casemate learn an example game.", no_args_is_help=True)
for game in GAMES:
    command.command(game)(importlib.import_module(f"{__name__}.{game}").command)
