"""Reads a table's rows as the decisions of past matches."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from casemate_server import limits
from casemate_server.casebase.features import Floats
from casemate_server.formats.spelling import loosely
from casemate_server.names import quoted
from casemate_server.tables.sheets import RowFault
from casemate_server.tables.watching import Watched

_SEPARATORS = re.compile(r"[,;|]")
_BRACKETS_AND_QUOTES = " []'\""


def listed(cell: str, plans: Mapping[str, str]) -> list[str]:
    """The plans in a cell such as `slam|sweep` or `["slam", "sweep"]`. `plans` has those that were chosen."""
    if loosely(cell) in plans:
        return [plans[loosely(cell)]]
    names = [name for part in _SEPARATORS.split(cell) if (name := part.strip(_BRACKETS_AND_QUOTES))]
    if len(names) == 1 and any(loosely(word) in plans for word in names[0].split()):
        names = names[0].split()
    return [plans.get(loosely(name), name) for name in names]


def decisions(
    lines: Sequence[int],
    plans: list[str],
    offers: list[tuple[str, ...]],
    situations: Iterable[dict[str, Any]],
    texts: Mapping[str, list[str]],
    numbers: Mapping[str, Floats],
) -> list[Watched]:
    """`texts` and `numbers` have the columns that the table has, by role.

    Without a match column, each row that has a reward or a result is a match by itself.
    """
    count, blank = len(lines), np.full(len(lines), np.nan)
    rewards, results, probabilities = (
        numbers.get(role, blank) for role in ("reward", "result", "probability")
    )
    for row in np.flatnonzero((probabilities <= 0) | (probabilities > 1))[:1]:
        cause = f"the probability is {probabilities[row]:g}, but must be above 0 and at most 1"
        raise RowFault(lines[row], f"{cause}; empty the cell if it is not known")
    for role, names in texts.items():
        if len(longest := max(names, key=len)) > limits.NAME_LENGTH:
            raise RowFault(
                lines[names.index(longest)], f"the {role} has over {limits.NAME_LENGTH} characters"
            )
    if "match" in texts:
        matches, played = texts["match"], np.ones(count, bool)
        finals = _final_rewards(
            lines, matches, (np.zeros(count) if np.isnan(results).all() else results).tolist()
        )
    else:
        matches, played = ["match"] * count, ~(np.isnan(rewards) & np.isnan(results))
        finals = np.nan_to_num(results).tolist()
    rows = zip(
        *(lines, matches, plans, situations, np.nan_to_num(rewards).tolist(), offers, probabilities.tolist()),
        *(texts.get(role, [""] * count) for role in ("profile", "agent", "action", "variant")),
        finals,
        strict=True,
    )
    return [Watched._make(row) for row, wanted in zip(rows, played.tolist(), strict=True) if wanted]


def _final_rewards(lines: Sequence[int], matches: list[str], results: list[float]) -> list[float | None]:
    """At each match's last row its result, which any or all of its rows may give. Before that, 0 is none."""
    last, given = dict[str, int](), dict[str, int]()
    for row, (match, result) in enumerate(zip(matches, results, strict=True)):
        if not match:
            raise RowFault(lines[row], "this row has no match; fill it in, or delete the row")
        last[match] = row
        if math.isnan(result):
            continue
        if (before := results[given.setdefault(match, row)]) and before != result:
            raise RowFault(
                lines[row],
                f"match {quoted(match)} has the result {before:g} on line {lines[given[match]]}, and"
                f" {result:g} here. Give each match its own name or, if each row has its own reward,"
                " give --reward-column",
            )
        given[match] = row
    finals: list[float | None] = [None] * len(matches)
    for match, row in last.items():
        finals[row] = results[given[match]] if match in given else math.nan
    return finals
