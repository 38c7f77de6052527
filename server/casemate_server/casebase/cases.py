"""The stored cases. A case is known by its number, which is its row in each table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate.errors import FailedPrecondition, InvalidArgument
from casemate_server import limits
from casemate_server.casebase.columns import Columns
from casemate_server.casebase.features import Floats, Values
from casemate_server.casebase.ids import IdFilter, hashes, unused
from casemate_server.definition.case_list import case_id
from casemate_server.definition.definition import Definition
from casemate_server.messages import Case, Revision
from casemate_server.names import unknown
from casemate_server.state.state import Records, State
from casemate_server.state.table import TEXT

# The columns of `CaseBase.learned`. Evidence is like visits, but an edit or a learner may weaken it.
# Immediate is the part of the certainty that is the case's own reward rather than its future.
# Played counts the visits that were made here, and did not come with a seeded case.
CERTAINTY, VISITS, EVIDENCE, IMMEDIATE, OPEN_DECISIONS, PLAYED = range(6)
# The columns of `CaseBase.places`. A withdrawn case has ~slot for its plan.
GOAL, ROW, PLAN, SEEDED = range(4)

_VISIT = np.zeros(6)
_VISIT[[VISITS, EVIDENCE, PLAYED, OPEN_DECISIONS]] = 1, 1, 1, -1

# Changes of certainty, in order: each a case, and its certainty before and after.
Revised = list[tuple[int, float, float]]


class Goal:
    """A goal's situations, each stored once, its plans and its cases."""

    def __init__(self, state: State, number: int, name: str, definition: Definition, width: int) -> None:
        self.number, self.name = number, name
        plans = definition.plans_by_goal.get(name, [])
        # Its place among the definition's goals, or -1 if it has been removed.
        self.position = definition.goal_positions.get(name, -1)
        self.situations = state.table(f"goal/{number}/situations", width)
        self.members = state.table(f"goal/{number}/cases", 1, np.int32)
        # A plan keeps its slot when it is removed, so that its cases can return with it.
        self.plan_ids: list[str] = state.table(f"goal/{number}/plans", 1, object).rows[:, 0].tolist()
        slots = {plan: slot for slot, plan in enumerate(self.plan_ids)}
        # The plans of today's definition, in its order.
        self.slot_of = {plan: slots[plan] for plan in plans}
        self.offered = np.array(list(self.slot_of.values()), np.int64)
        # By slot. The second half is where a withdrawn case's ~slot falls.
        self.is_offered = np.zeros(2 * len(self.plan_ids), bool)
        self.is_offered[self.offered] = True
        # By slot: the plan's place among the goal's in the definition, or -1; and a checksum of its steps.
        self.plan_numbers = np.full(len(self.plan_ids), -1)
        self.plan_numbers[self.offered] = range(len(plans))
        self.versions = np.zeros(len(self.plan_ids), np.int64)
        self.versions[self.offered] = [definition.plans[plan].version for plan in plans]


class CaseBase:
    """A definition, and the tables that hold what was learned under it."""

    def __init__(self, state: State, definition: Definition) -> None:
        self.state, self.definition, self.settings = state, definition, definition.settings
        self.columns = Columns(state, definition.features)
        self.learned = state.table("cases/learned", 6)
        self.places = state.table("cases/places", 4, np.int32)
        self.ids = state.table("cases/ids", 1, TEXT)
        # By goal number: how many situations play has stored.
        self.retained = state.table("goals/retained", 1, np.int64)
        self._withdrawn: Records[int] = state.records("cases/withdrawn", int)
        # Those of the current call.
        self.revised: Revised = []
        self._bound = self.settings.bound
        # See `known_ids`.
        self.id_filter: IdFilter | None = None
        # By case, up to the last one whose seed gave a certainty or visits.
        self.starts = state.table("cases/starts", 2)
        # By "goal/slot", how many cases there were when the plan was last reset.
        self.reset_sizes: Records[int] = state.records("cases/reset sizes", int)
        self._defaults = (
            self.columns.point(definition.reader.defaults) if definition.reader.defaults else None
        )
        self.numbered_goals = [
            Goal(state, number, name, definition, self.columns.width)
            for number, name in enumerate(state.table("goals/names", 1, object).rows[:, 0])
        ]
        by_name = {goal.name: goal for goal in self.numbered_goals}
        self.goals = {name: by_name[name] for name in definition.plans_by_goal}

    def goal(self, name: str) -> Goal:
        if name not in self.goals:
            raise InvalidArgument(unknown("goal", name, self.goals))
        return self.goals[name]

    def certainty(self, case: int) -> float:
        return self.learned.data.item(case, CERTAINTY)  # type: ignore[no-any-return]

    def revise(self, certainties: dict[int, float]) -> Revised:
        """Writes certainties, or none if one is past the bound. Returns those that changed."""
        data = self.learned.data
        revised = [
            (case, before, float(after))
            for case, after in certainties.items()
            if (before := data.item(case, CERTAINTY)) != after
        ]
        if revised:
            self.announce(revised)
            self.learned.touch_all([case for case, _, _ in revised])
            for case, _, after in revised:
                data[case, CERTAINTY] = after
        return revised

    def announce(self, revised: Revised) -> None:
        """Adds changes to the current call's, or refuses the call if one is past the bound."""
        bound = self._bound
        for case, before, after in revised:
            if not -bound <= after <= bound and not abs(after) <= abs(before):
                raise FailedPrecondition(
                    f"learning diverges: the certainty of {self.id(case)} would reach {after:.3g},"
                    f" past the bound of ±{bound:g}. End the episode; use shorter ones, a lower"
                    " learning_rate or another reviser"
                )
        self.revised += revised

    def revisions(self, revised: Revised | None = None) -> list[Revision]:
        """By default the current call's. One for each case that ended up changed, the latest first."""
        if not (revised := self.revised if revised is None else revised):
            return []
        shown: dict[int, Revision] = {}
        for case, before, after in reversed(revised):
            if case in shown:
                shown[case].before = before
            elif len(shown) < limits.LISTED_REVISIONS:
                shown[case] = Revision(self.ids.data.item(case), before, after)
        return [each for each in shown.values() if each.before != each.after]

    def id(self, case: int) -> str:
        return self.ids.data[case, 0]  # type: ignore[no-any-return]

    def place(self, case: int) -> tuple[Goal, int, int]:
        """The case's goal, the row of its situation, and its plan's slot."""
        goal, row, plan, _ = self.places.data[case].tolist()
        return self.numbered_goals[goal], row, plan if plan >= 0 else ~plan

    def point(self, case: int) -> Floats:
        goal, row, _ = self.place(case)
        return goal.situations.data[row]  # type: ignore[no-any-return]

    def points(self, goals: NDArray[Any], rows: NDArray[Any]) -> Floats:
        """The stored situations in these rows of these goals, which are given by number."""
        points = np.empty((len(rows), self.columns.width))
        for number in set(goals.tolist()):
            points[goals == number] = self.numbered_goals[number].situations.data[rows[goals == number]]
        return points

    def with_defaults(self, points: Floats) -> Floats:
        return points if self._defaults is None else np.where(np.isnan(points), self._defaults, points)

    def as_sent(self, point: Floats, situation: Mapping[str, Any]) -> Floats:
        """Without the defaults that the situation left to the case base."""
        if self._defaults is None:
            return point
        point = point.copy()
        for column in self.columns.all:
            if situation.get(column.name) is None:
                point[column.start : column.start + column.width] = np.nan
        return point

    @property
    def visits(self) -> Floats:
        return self.learned.rows[:, VISITS]

    def seeded_with(self, cases: NDArray[Any]) -> Floats:
        """The certainty and the visits that each of these cases started with."""
        found = np.empty((len(cases), 2))
        found[:] = self.settings.initial_certainty, 0.0
        found[cases < self.starts.size] = self.starts.data[cases[cases < self.starts.size]]
        return found

    def priors(self, cases: NDArray[Any]) -> Floats:
        """As `seeded_with`, but that a plan's reset has forgotten the seeds that came with visits."""
        found = self.seeded_with(cases)
        for key, count in self.reset_sizes.items():
            goal, slot = map(int, key.split("/"))
            places = self.places.data[cases]
            reset = (
                (places[:, GOAL] == goal) & (places[:, PLAN] == slot) & (cases < count) & (found[:, 1] > 0)
            )
            found[reset] = self.settings.initial_certainty, 0.0
        return found

    def count_visit(self, case: int) -> None:
        """Closes a decision that ran."""
        row = self.learned.touch(case)
        row += _VISIT

    def is_full(self, goal: Goal) -> bool:
        retained: int = self.retained.data.item(goal.number)
        return retained >= self.settings.retain_limit

    def add(self, goal: Goal, row: int, plan: int, certainty: float, values: Values | None = None) -> int:
        """Retains a case for a plan at a stored situation. Its `values` need not be read if given."""
        if self._withdrawn and (key := f"{goal.number}/{row}/{plan}") in self._withdrawn:
            case = self._withdrawn.drop(key)
            self.ids.touch(case)[0] = unused(self.id(case), self._is_taken)
            self.places.touch(case)[PLAN] = plan
            self.learned.touch(case)[CERTAINTY] = certainty
            return case
        name = case_id(goal.plan_ids[plan], values or self.columns.values(goal.situations.data[row]))
        name = unused(name, self._is_taken)
        case = self.learned.append((certainty, 0.0, 0.0, 0.0, 0.0, 0.0))
        self.places.append((goal.number, row, plan, 0))
        self.ids.grow()
        self.ids.data[case, 0] = name
        goal.members.append(case)
        return case

    def known_ids(self) -> IdFilter:
        """Play's own ids differ from each other, so once it is made, it need only follow seeding."""
        self.id_filter = self.id_filter or IdFilter(hashes(self.ids.rows[:, 0]))
        return self.id_filter

    def _is_taken(self, name: str) -> bool:
        return self.known_ids().may_have(name) and bool(
            (self.places.rows[self.ids.rows[:, 0] == name, PLAN] >= 0).any()
        )

    def withdraw(self, case: int) -> None:
        """Hides a case that is not seeded and that nothing has used. `add` brings it back."""
        learned = self.learned.data[case]
        goal, row, plan, seeded = self.places.data[case].tolist()
        if not (learned[VISITS] or learned[OPEN_DECISIONS] or seeded or plan < 0):
            self.places.touch(case)[PLAN] = ~plan
            self._withdrawn.put(f"{goal}/{row}/{plan}", case)

    def live(self, goal: Goal) -> NDArray[np.int32]:
        """A goal's cases that are neither withdrawn nor retired with their plan."""
        members = goal.members.rows[:, 0]
        return members[goal.is_offered[self.places.data[:, PLAN][members]]]  # type: ignore[no-any-return]

    def in_use(self) -> NDArray[np.int32]:
        """Every goal's live cases."""
        return np.concatenate([self.live(goal) for goal in self.goals.values()])

    def show(self, case: int, certainty: float, visits: int | None = None) -> Case:
        number, row, plan, seeded = self.places.data[case].tolist()
        goal = self.numbered_goals[number]
        return Case(
            id=self.ids.data[case, 0],
            goal=goal.name,
            plan_id=goal.plan_ids[plan if plan >= 0 else ~plan],
            situation=self.columns.situation(goal.situations.data[row]),
            certainty=certainty,
            visits=int(self.learned.data.item(case, VISITS)) if visits is None else visits,
            seeded=bool(seeded),
        )
