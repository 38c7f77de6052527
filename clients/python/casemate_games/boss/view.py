"""The duel in a terminal."""

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from casemate_games.boss.rules import (
    ACTIONS,
    BOSS_HEALTH,
    DEALT,
    HEALING,
    HERO_HEALTH,
    MOVES,
    TAKEN,
    Duel,
    Turn,
)

_SHOWN_TURNS = 4


def _health(duel: Duel) -> Table:
    bars = Table.grid(padding=(0, 1))
    for name, health, full, colour in (
        ("Boss", duel.boss_health, BOSS_HEALTH, "red"),
        ("You", duel.hero_health, HERO_HEALTH, "green"),
    ):
        bar = ProgressBar(full, max(health, 0), width=40, complete_style=colour, finished_style=colour)
        bars.add_row(name, bar, f"{max(health, 0)}/{full}")
    return bars


def _damage(duel: Duel) -> Table:
    table = Table("you deal/take", *ACTIONS, box=None, pad_edge=False)
    for move in MOVES:
        cells = (
            Text(f"{taken:2}/{dealt}", "green" if taken > dealt else "red" if taken < dealt else "")
            for dealt, taken in zip(DEALT[move], TAKEN[move], strict=True)
        )
        name = f"heal +{HEALING}" if move == "heal" else move
        ready = move in duel.legal()
        table.add_row(name if ready else f"{name} (wait)", *cells, style="" if ready else "dim")
    return table


def describe(turn: Turn) -> str:
    healed = f", and it heals {turn.healed}" if turn.healed else ""
    return f"{turn.action} meets {turn.move}: you deal {turn.taken} and take {turn.dealt}{healed}."


def draw(duel: Duel, *notes: str) -> RenderableType:
    turns = [describe(turn) for turn in duel.turns[-_SHOWN_TURNS:]]
    lines = [""] * (_SHOWN_TURNS - len(turns)) + turns
    return Group(_health(duel), "", _damage(duel), "", *map(Text, [*lines, "", *notes]))
