"""What the libraries of games share: their options, and a run with a progress bar and a learning curve."""

import importlib.util
import json
import time
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from casemate import FailedPrecondition, InvalidArgument
from casemate_server.cli.play.session import Session
from casemate_server.names import quoted

if TYPE_CHECKING:
    from rich.console import RenderableType

    from casemate_games.adapters import Game, Result

DEFAULT_DECISIONS = 20_000
_CURVE_ROWS, _BAR_WIDTH, _REFRESH_SECONDS = 10, 40, 0.2

Games = Annotated[
    int | None,
    typer.Option(min=1, help=f"How many to play. By default, those of {DEFAULT_DECISIONS:,} decisions."),
]
Fps = Annotated[float, typer.Option(min=0, help="Also show the game, at this many moves a second.")]
Frozen = Annotated[bool, typer.Option("--frozen", help="Play the best known plans and learn nothing.")]
Parameters = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A parameter of the game. Repeatable.")
]


def require(module: str, package: str) -> None:
    if not importlib.util.find_spec(module):
        raise FailedPrecondition(f"these games need a package: python -m pip install {package}")


def split_parameters(written: Sequence[str] | None) -> dict[str, str]:
    parameters = {}
    for each in written or ():
        name, equals, value = (part.strip() for part in each.partition("="))
        if not (name and equals):
            raise InvalidArgument(f"--set: expected NAME=VALUE, got {quoted(each)}")
        parameters[name] = value
    return parameters


def read_value(text: str) -> object:
    """A number, `true`, `false`, a list in JSON, or else the text itself."""
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        return text


def curve(scores: Sequence[float], block: str) -> "RenderableType":
    """The mean score in each tenth of the games, with bars from the lowest mean to the highest."""
    from rich.table import Column, Table

    rows = min(len(scores), _CURVE_ROWS)
    spans = [(len(scores) * row // rows, len(scores) * (row + 1) // rows) for row in range(rows)]
    means = [fmean(scores[start:end]) for start, end in spans]
    low, high = min(means, default=0), max(means, default=0)
    style = ",.0f" if max(high, -low) >= 100 else ".2f"
    table = Table(Column("games", justify="right"), Column("mean score", justify="right"), "", box=None)
    for (start, end), mean in zip(spans, means, strict=True):
        length = 1 + (_BAR_WIDTH - 1) * ((mean - low) / (high - low) if high > low else 0)
        bar = block * round(length)
        table.add_row(f"{start + 1:,} to {end:,}" if end > start + 1 else f"{end:,}", f"{mean:{style}}", bar)
    return table


def train(session: Session, game: "Game", games: int | None, fps: float, frozen: bool) -> list["Result"]:
    """Prints the learning curve at the end, even of an interrupted run."""
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress import Progress
    from rich.text import Text

    from casemate_games import adapters

    player = adapters.PlannerPlayer(session.planner(adapters.case_base(game)), frozen)
    console, bar = Console(highlight=False, markup=False), Progress()
    block = "#" if console.options.ascii_only else "■"
    task = bar.add_task("Playing", total=games or DEFAULT_DECISIONS)
    results: list[Result] = []
    drawn = 0.0

    def watch() -> None:
        nonlocal drawn
        if not games:
            bar.advance(task)
        if console.is_terminal and (fps or time.monotonic() > drawn + _REFRESH_SECONDS):
            board = [Text.from_ansi(game.draw())] if fps else []
            view.update(Group(*board, curve([each.score for each in results], block), bar), refresh=True)
            time.sleep(1 / fps if fps else 0)
            drawn = time.monotonic()

    console.print(f"{game.name} (features: {len(game.features):,}, plans: {game.actions:,})", soft_wrap=True)
    try:
        with Live(console=console, auto_refresh=False, transient=True) as view:
            while not bar.finished:
                results.append(adapters.play(game, player, session.chance, watch))
                # A game without a decision must count too, or a run of them would never end.
                bar.advance(task, 1 if games or not results[-1].decisions else 0)
    finally:
        if results:
            scores, decisions = [each.score for each in results], sum(each.decisions for each in results)
            console.print(curve(scores, block))
            console.print(
                f"Mean score {fmean(scores):,.2f} over {len(scores):,} games, {decisions:,} decisions."
            )
    return results
