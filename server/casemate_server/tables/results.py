"""The columns that say how past matches went: a result in each row, or counts of wins and losses."""

from collections.abc import Mapping

import numpy as np

from casemate_server.casebase.features import Floats
from casemate_server.tables.sheets import Cell

WORDS = {
    word: reward
    for reward, words in {
        1.0: ("win", "won", "w", "victory", "success", "true", "yes"),
        0.0: ("draw", "drawn", "d", "tie", "tied"),
        -1.0: ("loss", "lost", "lose", "l", "defeat", "failure", "false", "no"),
    }.items()
    for word in words
}
# Headings that mean the reward, if their cells are results.
HEADINGS = ("result", "outcome", "won", "win", "victory")
# The headings of counts, by what they count.
COUNTS = {
    "wins": ("wins", "won", "victories"),
    "losses": ("losses", "lost", "defeats"),
    "draws": ("draws", "drawn", "ties"),
    "matches": ("matches", "games", "played", "games played", "matches played"),
}
# These follow from the counts. As features they would give the result away.
DERIVED = ("win rate", "winrate", "win %", "win%", "win ratio", "win percentage")


def is_word(cell: Cell) -> bool:
    return str(cell).casefold() in WORDS


def is_score(cell: Cell) -> bool:
    return str(cell).replace(",", ".").removesuffix(".0") in ("-1", "0", "0.5", "1")


def of_counts(counts: Mapping[str, Floats]) -> tuple[Floats, Floats]:
    """Each row's matches, and its wins less its losses. The matches are NaN where the counts disagree."""
    wins, draws = counts["wins"], counts.get("draws", 0)
    losses = counts["losses"] if "losses" in counts else counts["matches"] - wins - draws
    listed = wins + losses + draws
    # Matches that are neither won nor lost are draws.
    matches = np.where(counts["matches"] > 0, counts["matches"], listed) if "matches" in counts else listed
    return np.where((losses < 0) | (matches < listed), np.nan, matches), wins - losses
