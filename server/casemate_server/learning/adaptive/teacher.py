"""The listener that does the default reviser's learning, and that of profiles under any reviser."""

import struct

import numpy as np

from casemate.errors import ResourceExhausted
from casemate_server import limits
from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive import steps, upkeep
from casemate_server.learning.adaptive.memory import Memory, memory_of
from casemate_server.learning.adaptive.schedule import rehearse_if_due
from casemate_server.learning.decisions import Decision, Listener, Outcome
from casemate_server.state.table import Table

# The start of a note, up to its first neighbour.
_head = struct.Struct(f"{at.NEAR}d").unpack_from


class Teacher(Listener):
    """Learns from the decisions that carry a note: under `adaptive` all, and otherwise a profile's."""

    # A rehearsal writes every certainty, which would undo another reviser's work.
    rehearses = False

    def decided(self, case_base: CaseBase, decision: Decision) -> None:
        if decision.profile:
            profiles = memory_of(case_base).profiles
            if len(profiles) >= limits.PROFILES and decision.profile not in profiles:
                raise ResourceExhausted(f"a case base has at most {limits.PROFILES:,} profiles; delete some")

    def finished(self, case_base: CaseBase, outcome: Outcome) -> None:
        decision = outcome.decision
        if not decision.note:
            return
        memory, note = memory_of(case_base), np.frombuffer(decision.note)
        if decision.profile:
            memory.profiles.put(decision.profile, memory.profiles.get(decision.profile, 0) + 1)
        reward, shared = outcome.global_reward + outcome.case_reward, note.item(at.SHARED)
        recycled = shared != 0 and memory.experiences.size >= limits.EXPERIENCES
        if shared:
            memory.note_reward(reward)
            ring, row = memory.experiences, _shared_row(memory, decision.point)
        else:
            ring, row = memory.own_experiences, _own_row(memory.own_experiences, memory.totals)
        facts = decision.number, decision.predecessor, decision.case, reward, outcome.usual_reward
        size = memory.make_room(at.PLACES + at.RIVALS)
        (log, revised), memory.cells.size = steps.record(
            ring.data, ring.size, row, recycled, note, (*facts, outcome.discount), size, memory.tables()
        )
        case_base.state.wrote(memory.taught, log)
        case_base.announce(revised)
        # An unreported decision is being closed by the episode's end, which has more to say.
        if shared and outcome.kind and self.rehearses:
            rehearse_if_due(memory, ended=False)
        memory.prune()

    def followed(self, case_base: CaseBase, outcomes: tuple[Outcome, ...], successor: Decision) -> None:
        goal, best = -1, successor.best_value
        if successor.note:
            head = _head(successor.note)
            goal, best = int(head[at.GOAL]), head[at.BEST]
        for outcome in outcomes:
            cut_off = successor.private and not outcome.decision.private
            _settle(case_base, outcome, 0.0, at.TRUNCATED if cut_off else successor.number, goal, best)

    def branch_ended(
        self, case_base: CaseBase, outcomes: tuple[Outcome, ...], final_reward: float, truncated: bool
    ) -> None:
        for outcome in outcomes:
            _settle(case_base, outcome, final_reward, at.TRUNCATED if truncated else at.ENDED, -1, 0.0)

    def ended(self, case_base: CaseBase, episode: str, final_reward: float, truncated: bool) -> None:
        if self.rehearses:
            rehearse_if_due(memory_of(case_base), ended=True)

    def plan_reset(self, case_base: CaseBase, goal: Goal, slot: int) -> None:
        upkeep.forget(case_base, goal, slot)


def _settle(
    case_base: CaseBase, outcome: Outcome, final_reward: float, following: int, next_goal: int, onward: float
) -> None:
    decision = outcome.decision
    if not decision.note:
        return
    memory, shared = memory_of(case_base), _head(decision.note)[at.SHARED] != 0
    reward = outcome.global_reward + outcome.case_reward + final_reward
    if shared:
        memory.note_reward(reward)
    ring = memory.experiences if shared else memory.own_experiences
    facts = decision.number, following, next_goal, reward, onward
    log, revised = steps.settle(ring.data, ring.size, shared, facts, memory.tables())
    case_base.state.wrote(memory.taught, log)
    case_base.announce(revised)


def _shared_row(memory: Memory, sent: bytes) -> int:
    """A new row or, at the cap, the oldest one of a goal that has its share. Its point is filled in."""
    ring, points, goals, point = memory.experiences, memory.points, memory.goals, np.frombuffer(sent)
    if missing := points.data.shape[1] - len(point):
        # A feature has been added since the decision was made.
        point = np.append(point, [np.nan] * missing)
    if ring.size < limits.EXPERIENCES:
        points.append(point)
        return ring.grow()
    row, share = int(memory.totals.data.item(0, at.CURSOR)) % ring.size, ring.size / (2 * goals.size)
    while goals.data.item(int(ring.data.item(row, at.GOAL)), at.KEPT) < share:
        row = (row + 1) % ring.size
    ring.touch(row)
    points.touch(row)[:] = point
    return row


def _own_row(ring: Table, totals: Table) -> int:
    if ring.size < limits.EXPERIENCES:
        return ring.grow()
    ring.touch(row := int(totals.data.item(0, at.OWN_CURSOR)) % ring.size)
    return row
