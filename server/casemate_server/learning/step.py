"""What a reviser is given: one step of one branch, in the paper's terms."""

from typing import Protocol

import msgspec

from casemate_server.casebase.cases import CERTAINTY, CaseBase
from casemate_server.definition.settings import Settings
from casemate_server.retrieval.similarity import similarity


class Used(msgspec.Struct, gc=False):
    """Cu: a case whose plan has finished."""

    case: int
    # R, averaged over the cases that finished together.
    global_reward: float
    # r, and for a parent the discounted reward of everything under it.
    case_reward: float
    # The episode's final reward, if this was the branch's last decision.
    final_reward: float
    # γQ(Cr). At the end 0, or at a truncated end what the case was known to lead to.
    future: float
    # The same, with the best candidate's value for Q(Cr).
    best_future: float

    @property
    def reward(self) -> float:
        return self.global_reward + self.case_reward + self.final_reward


class Certainties(dict[int, float]):
    """Q by case. Nothing reaches the case base until the reviser returns."""

    __slots__ = ("_read",)

    def __init__(self, case_base: CaseBase) -> None:
        self._read = case_base.learned.data.item

    def __missing__(self, case: int) -> float:
        return self._read(case, CERTAINTY)  # type: ignore[no-any-return]


class Step(msgspec.Struct, gc=False):
    case_base: CaseBase
    # As they were when the decisions were made.
    settings: Settings
    # More than one if plans ran in parallel.
    used: list[Used]
    # Cr, or None at the end.
    retrieved: int | None
    certainty: Certainties
    # e by case, for this branch. Only live traces are in it.
    eligibility: dict[int, float]

    def are_similar(self, one: int, other: int) -> bool:
        """Whether two cases have the same goal, and situations that could stand in for each other."""
        case_base = self.case_base
        if case_base.place(one)[0] is not case_base.place(other)[0]:
            return False
        values = case_base.columns.values(case_base.point(one))
        threshold = self.settings.retain_below or Settings().retain_below
        return similarity(case_base.columns, values, case_base.point(other)) >= threshold


class Reviser(Protocol):
    """Updates certainties. A reviser may also have:

    `every_retrieval = True`, to be called even when no outcome waits;
    `pays_power_level = True`, to be paid the power ratio as R rather than its change;
    `step_size(case_base, settings, case)`, if its step is not α, so that truncated ends stay unbiased.

    One that learns as a `Listener` has `trace(settings, outcomes, traces)` in place of `revise`. That
    returns the branch's new eligibilities, which are only shown.
    """

    def revise(self, step: Step) -> None:
        """Changes `step.certainty` and `step.eligibility`. It is undone if Cr is cancelled."""
