"""`casemate play boss`"""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from casemate import Planner
from casemate_games.boss import heroes, player
from casemate_games.boss.rules import ACTIONS, Duel
from casemate_server.cli.play.session import Session, Show, check_known, playable

if TYPE_CHECKING:
    from rich.console import RenderableType

_KEYS = {action[0]: action for action in ACTIONS}
_PROMPT = "Press a to attack, b to block, d to dodge, c to cast, or q to quit."


class Watched:
    """Draws the duel before each action. With no simulated hero, the person at the keyboard acts."""

    def __init__(self, show: Show, simulated: heroes.Simulated | None, score: list[bool]) -> None:
        self._show, self._simulated, self._score = show, simulated, score
        self._expected = ""

    def expect(self, action: str, probability: float) -> None:
        self._expected = f"The boss had expected you to {action} ({probability:.0%})."

    def act(self, duel: Duel) -> str:
        self._show(lambda: self._draw(duel))
        if self._simulated:
            return self._simulated.act(duel)
        while (key := (typer.getchar() if sys.stdin.isatty() else sys.stdin.read(1)).lower()) not in _KEYS:
            if key in ("q", ""):
                raise typer.Exit
        return _KEYS[key]

    def see(self, duel: Duel, move: str) -> None:
        if self._simulated:
            self._simulated.see(duel, move)

    def _draw(self, duel: Duel) -> "RenderableType":
        from casemate_games.boss.view import draw

        score = f"Fights won: you {self._score.count(False)}, the boss {self._score.count(True)}."
        return draw(duel, self._expected, score, "" if self._simulated else _PROMPT)


@playable
def command(
    session: Session,
    hero: Annotated[
        str | None,
        typer.Option(
            metavar="STYLE", help="Watch a simulated player: brawler, turtle, roller, mage, cycler or reader."
        ),
    ] = None,
    win_rate: Annotated[
        float | None, typer.Option(min=0, max=1, help="The share of fights that the boss aims to win.")
    ] = None,
    profile: Annotated[str, typer.Option(metavar="NAME", help="Whom the boss remembers you as.")] = "you",
) -> None:
    """Fight a boss that learns your habits."""
    from casemate_server.formats import files

    if hero is not None:
        check_known("style", hero, (*heroes.STYLES, heroes.READER))
    planner: Planner = session.planner(files.load(files.bundled("boss")).document())
    simulated, score = heroes.Simulated(hero, session.chance.random()) if hero else None, list[bool]()
    if not simulated:
        # A person sets the pace, and needs the view.
        session.fps = 1_000

    def play(show: Show) -> str:
        duel, watched = Duel(session.chance), Watched(show, simulated, score)
        with planner.episode(profile=profile, win_rate=win_rate) as match:
            score.append(player.play(match, watched, duel, expect=watched.expect))
        return (
            f"{'the boss wins' if duel.boss_won else 'you win'} in {len(duel.turns)} turns, "
            f"with health {max(duel.hero_health, 0)} to its {max(duel.boss_health, 0)}"
        )

    session.run(play)
