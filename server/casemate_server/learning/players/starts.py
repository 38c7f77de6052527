"""Corrections that a profile starts with, where the play that taught them is not in the log."""

from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from casemate.errors import InvalidArgument
from casemate_server.casebase.cases import Goal
from casemate_server.learning.players.keys import EXACT
from casemate_server.learning.players.window import Source
from casemate_server.learning.protocol import Floats, Ints
from casemate_server.state.state import Records, State

# Its square must be finite.
Amount = Annotated[float, msgspec.Meta(ge=-1e100, le=1e100)]


class StartingCorrection(msgspec.Struct, frozen=True, omit_defaults=True):
    goal: str
    plan_id: str
    # In units of reward, and about how many outcomes that rests on.
    amount: Amount
    evidence: Annotated[float, msgspec.Meta(ge=0, le=1e15)]
    # The one situation in which it is added to the plan's general correction. None: it is the general one.
    situation: dict[str, Any] | None = None


def starting_corrections(state: State) -> Records[list[StartingCorrection]]:
    """By profile. The profile must be among the log's too."""
    return state.records("players/starting corrections", list[StartingCorrection])


class Start(NamedTuple):
    """By candidate: how much of the correction is still the starting one, and what that is."""

    share: Floats
    amount: Floats
    general: Floats
    evidence: Floats


class Starts:
    def __init__(self, source: Source, corrections: list[StartingCorrection]) -> None:
        case_base, self._memory = source.case_base, source.config.start_memory
        # By goal, then by slot and by the hash of a situation, or 0: the amount and its evidence.
        self._found: dict[int, dict[tuple[int, int], tuple[float, float]]] = {}
        # By goal, the slot, point and evidence of each that is for one situation.
        self.exact: dict[int, list[tuple[int, Floats, float]]] = {}
        for each in corrections:
            goal, exact = case_base.goals.get(each.goal), 0
            if goal is None or each.plan_id not in goal.slot_of:
                continue
            slot = goal.slot_of[each.plan_id]
            if each.situation is not None:
                try:
                    point = case_base.columns.point(case_base.definition.reader.read(each.situation))
                except InvalidArgument:
                    # The features have changed since, so that this situation cannot come again.
                    continue
                exact = source.binning.levels(point[None]).item(0, EXACT)
                self.exact.setdefault(goal.number, []).append((slot, point, each.evidence))
            self._found.setdefault(goal.number, {})[slot, exact] = each.amount, each.evidence

    def of(self, goal: Goal, counts: Floats, plans: Ints, levels: Ints) -> Start | None:
        """`counts` has by plan the decisions that the player has made since."""
        found, fading = self._found.get(goal.number), self._memory ** counts.sum()
        if not found or fading < 1e-3:
            return None
        keys = zip(plans.tolist(), levels[:, EXACT].tolist(), strict=True)
        general, evidence, exact, exact_evidence = np.array(
            [
                (*found.get((slot, 0), (0, 0)), *found.get((slot, situation), (0, 0)))
                for slot, situation in keys
            ]
        ).T
        evidence = np.maximum(evidence, exact_evidence)
        return Start(
            fading * evidence / np.maximum(evidence + counts[plans], 1e-9),
            general + exact,
            general,
            fading * evidence,
        )
