"""That release's default learner remembered its latest decisions, each with the number of the next."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from casemate_server.casebase.cases import CaseBase
from casemate_server.casebase.features import Floats
from casemate_server.log.joining import Events
from casemate_server.log.log import Log, offer_bits
from casemate_server.log.records import Result

# In place of the next decision's number.
ENDED, TRUNCATED, WAITING = -1, -2, -3
# A decision with less weight than this had been outdated, by an edit or by a change in the game.
_OUTDATED = 0.5


class Remembered(NamedTuple):
    number: int
    uid: int
    case: int
    point: Floats
    # The slots of the strongest plans on offer.
    offered: list[int]
    # With the final reward, if the match ended there.
    reward: float
    discount: float
    following: int
    weight: float
    # The reward without the final one, if that is known.
    own_reward: float | None = None
    profile: int = 0


def as_events(case_base: CaseBase, log: Log, remembered: Sequence[Remembered], summaries: Floats) -> Events:
    """Takes them in the order of their numbers. Each unbroken line of decisions becomes a match."""
    rows, ends = (
        log.decisions.blank(len(remembered)),
        list[tuple[int, int, int, int, float, float, bool, int]](),
    )
    points = np.full((len(rows), case_base.columns.width), np.nan)
    offers, gamma = np.zeros((len(rows), log.offers.data.shape[1]), np.uint8), case_base.settings.discount
    # By the number of the decision that comes next: its line's first number, length and reward so far.
    lines: dict[int, tuple[int, int, float]] = {}
    present = {each.number for each in remembered}
    for position, each in enumerate(remembered):
        first, step, paid = lines.pop(each.number, (each.number, 0, 0.0))
        goal, _, slot = case_base.place(each.case)
        goes_on = each.following > each.number and each.following in present and each.following not in lines
        own = each.reward if each.own_reward is None or each.following != ENDED else each.own_reward
        row, bits = rows[position], offer_bits([slot, *each.offered])
        row["tick"], row["number"], row["uid"] = position + len(ends) + 1, each.number, each.uid
        row["match"], row["branch"], row["step"], row["profile"] = first, first, step, each.profile
        row["goal"], row["plan"], row["case"], row["result"] = goal.number, slot, each.case, Result.SUCCEEDED
        row["version"] = goal.versions[slot] if each.weight >= _OUTDATED else -1
        row["case_reward"] = 0.0 if each.own_reward is None and each.following == ENDED else own
        if 0 < each.discount < gamma < 1:
            row["steps_under"] = round(math.log(each.discount, gamma))
        points[position, : len(each.point)], offers[position, : len(bits)] = each.point, list(bits)
        if goes_on:
            lines[each.following] = first, step + 1, paid + each.reward
        elif each.following != WAITING:
            final, total = each.reward - row["case_reward"], paid + each.reward
            ends.append(
                (
                    row["tick"] + 1,
                    first,
                    each.profile,
                    step + 1,
                    final,
                    total,
                    each.following != ENDED,
                    each.uid ^ 2,
                )
            )
    matches = log.matches.blank(len(ends))
    names = "tick", "match", "profile", "decisions", "final_reward", "reward", "truncated", "uid"
    for name, column in zip(names, zip(*ends, strict=True), strict=False):
        matches[name] = column
    return Events(rows, points, offers, matches, {}, len(rows) + len(ends), summaries)


def summaries_of(certainties: Floats, played: Floats, remembered: Sequence[Remembered]) -> Floats:
    """By case: the visits that are not remembered stand behind its certainty."""
    counts = np.bincount([each.case for each in remembered], minlength=len(played))
    return np.column_stack([np.maximum(played - counts, 0), certainties * (played > counts)])
