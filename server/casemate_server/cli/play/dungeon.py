"""`casemate play dungeon`"""

from typing import Annotated

import typer

from casemate_server.cli.play.session import Session, Show, check_known, playable, with_preset


@playable
def command(
    session: Session,
    map_name: Annotated[str, typer.Option("--map", metavar="MAP", help="small or large.")] = "small",
    similarity: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="For Sim-TD: major (the default), minor or none.")
    ] = None,
) -> None:
    """Sim-TD: four heroes fight their way to the boss."""
    from casemate_games.dungeon import player
    from casemate_games.dungeon.maps import MAPS
    from casemate_games.dungeon.rules import Dungeon
    from casemate_server.formats import files

    check_known("map", map_name, MAPS)
    check_known("similarity", similarity or "major", player.SIMILARITIES)
    session.check_embedded(similarity=similarity)
    document = with_preset(files.load(files.bundled("dungeon")).document(), session.preset)
    if similarity or document["learning"]["preset"] == "sim-td":
        document["learning"]["retain_below"] = player.SIMILARITIES[similarity or "major"][map_name]
    planner = session.planner(document)

    def play(show: Show) -> str:
        game = Dungeon(MAPS[map_name], session.chance)
        player.play(planner, game, lambda: show(game.draw))
        return (
            f"score {game.score:7,}, {game.deaths:2} deaths, {game.rounds:3} rounds, "
            f"{player.situations_stored(planner)} situations stored{'' if game.won else ', out of time'}"
        )

    session.run(play)
