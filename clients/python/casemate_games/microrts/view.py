"""Draws the frames that the arena sends."""

from collections.abc import Mapping
from typing import Any

from rich.console import Group
from rich.panel import Panel

from casemate_games.grid import Grid

_LABELS = {
    "Resource": "$",
    "Base": "[]",
    "Barracks": "B",
    "Worker": "w",
    "Light": "L",
    "Heavy": "H",
    "Ranged": "R",
}
_STYLES = {1: "bold bright_blue", -1: "bold red", 0: "green"}


def draw(frame: Mapping[str, Any]) -> Group:
    pieces = {
        (unit["x"], unit["y"]): (_LABELS[unit["type"]], _STYLES[unit["side"]]) for unit in frame["units"]
    }
    picture = Grid(frame["terrain"]).draw(pieces)
    picture.remove_suffix("\n")
    return Group(
        Panel.fit(picture, padding=0),
        f"cycle {frame['cycle']}: blue follows {frame['plan']}",
        "[] base, B barracks, w worker, L light, H heavy, R ranged, $ mine",
    )
