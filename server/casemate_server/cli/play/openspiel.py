"""`casemate play openspiel:NAME`"""

from typing import Annotated

import typer

from casemate import InvalidArgument
from casemate_server.cli.play import training
from casemate_server.cli.play.session import Session, check_known, playable
from casemate_server.names import quoted


@playable
def command(
    session: Session,
    name: Annotated[str, typer.Argument(help="A game's short name, or a string such as pig(winscore=50).")],
    parameters: training.Parameters = None,
    opponent: Annotated[
        list[str] | None,
        typer.Option(metavar="BOT", help="random (the default), first or mcts. Repeat it for further seats."),
    ] = None,
    seat: Annotated[int, typer.Option(min=0, help="Casemate's seat, from 0.")] = 0,
    games: training.Games = None,
    fps: training.Fps = 0,
    frozen: training.Frozen = False,
) -> None:
    """Any OpenSpiel game, as openspiel:pig."""
    training.require("pyspiel", "open_spiel")
    from casemate_games.adapters import spiel

    known, short_name = spiel.parameters_by_game(), name.partition("(")[0]
    check_known("OpenSpiel game", short_name, known)
    for each in opponent or ():
        check_known("opponent", each, spiel.OPPONENTS)
    values = {}
    for key, text in training.split_parameters(parameters).items():
        check_known(f"parameter of {short_name}", key, known[short_name])
        values[key] = _like(known[short_name][key], key, text)
    opponents = [spiel.OPPONENTS[each] for each in opponent or ["random"]]
    game = spiel.SpielGame(spiel.load(name, **values), opponents, seat)
    training.train(session, game, games, fps, frozen)


def _like(default: object, key: str, text: str) -> object:
    """OpenSpiel wants a parameter of exactly its default's type."""
    value = text if isinstance(default, str) else training.read_value(text)
    if isinstance(default, float) and type(value) is int:
        return float(value)
    if isinstance(default, bool | int | float) and type(value) is not type(default):
        raise InvalidArgument(f"--set {key}: expected a value such as {default}, got {quoted(text)}")
    return value
