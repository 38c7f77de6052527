"""`casemate play domination`"""

from collections import Counter
from typing import Annotated

import typer

from casemate_server.cli.play.session import Session, Show, check_known, playable


@playable
def command(
    session: Session,
    opponent: Annotated[
        str, typer.Option(metavar="TEAM", help="opportunistic, possessive, greedy, htn or random.")
    ] = "opportunistic",
    points: Annotated[int, typer.Option(min=1, help="Domination points on the map.")] = 3,
    bots: Annotated[int, typer.Option(min=1, help="In each team.")] = 3,
) -> None:
    """RETALIATE: send a team of bots to take and hold points. First to 50 wins."""
    from casemate_games.domination import player
    from casemate_games.domination.rules import Domination
    from casemate_games.domination.teams import TEAMS

    check_known("opponent", opponent, TEAMS)
    planner = session.planner(player.case_base(points, bots))
    results: Counter[str] = Counter()

    def play(show: Show) -> str:
        game = Domination(points, bots, session.chance)
        player.play(planner, game, TEAMS[opponent], lambda: show(game.draw))
        own, enemy = game.scores
        result = "won" if own > enemy else "lost" if own < enemy else "drew"
        results[result] += 1
        return f"{result:4} {own} to {enemy}"

    session.run(play)
    typer.echo(f"Won {results['won']} of {session.games} against the {opponent} team.")
