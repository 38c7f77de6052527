"""The listener that does the default reviser's learning, and that of profiles under any reviser."""

import numpy as np

from casemate.errors import ResourceExhausted
from casemate_server import limits
from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.casebase.features import Floats
from casemate_server.casebase.state import Table
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive import steps, upkeep
from casemate_server.learning.adaptive.memory import Memory
from casemate_server.learning.adaptive.rehearsal import ALARMING, rehearse
from casemate_server.learning.decisions import Decision, Listener, Outcome

# Trends are fitted again when the experiences have grown by this share. Exact situations are swept
# more often, once their values have moved by a reward's worth.
_FIT_EVERY = 1 / 16
_SWEEP_EVERY = 1 / 200
# From this many experiences on, a fit changes little, and fits are up to three times as far apart.
_SETTLED = 2_000
# Each false alarm puts the next look off by this factor, so that a game that always disappoints stays quick.
_BACK_OFF = 1.3


class Teacher(Listener):
    """Learns from the decisions that carry a note: under `adaptive` all, and otherwise a profile's."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def decided(self, case_base: CaseBase, decision: Decision) -> None:
        profiles = self._memory.profiles
        if decision.profile and len(profiles) >= limits.PROFILES and decision.profile not in profiles:
            raise ResourceExhausted(f"a case base has at most {limits.PROFILES:,} profiles; delete some")

    def finished(self, case_base: CaseBase, outcome: Outcome) -> None:
        memory, decision = self._memory, outcome.decision
        if not decision.note:
            return
        if decision.profile:
            memory.profiles.put(decision.profile, memory.profiles.get(decision.profile, 0) + 1)
        note, totals = np.frombuffer(decision.note), memory.totals.touch(0)
        shared = note.item(at.SHARED)
        table, cursor = self._ring(shared)
        previous, root, depth = int(decision.predecessor.partition("-")[0] or 0), decision.number, 1.0
        earlier = steps.seek(table.data, table.size, int(totals[cursor]), float(previous))
        if earlier >= 0 and table.data.item(earlier, at.NEXT) == decision.number:
            root, depth = table.data.item(earlier, at.ROOT), table.data.item(earlier, at.DEPTH) + 1
        reward = outcome.global_reward + outcome.case_reward
        # Until its successor is known, the decision is taken to lead where it usually does.
        surprise = reward - outcome.usual_reward
        target = note.item(at.VALUE) + surprise
        row = self._next_row(table, totals, cursor, note)
        experience = table.data[row]
        experience[: at.NOTED] = note
        experience[at.NOTED :] = (
            *(decision.number, decision.case, root, reward, outcome.discount),
            *(at.WAITING, previous, depth, 1.0, target),
        )
        size = memory.make_room(at.PLACES + at.RIVALS)
        log, size, certainty = steps.count(
            experience, memory.goals.data, memory.index(), memory.cells.data, size
        )
        memory.cells.size = size
        self._journal(log)
        if shared:
            point, sent = memory.points.data[row], np.frombuffer(decision.point)
            # A feature may have been added since the decision was made.
            point[: len(sent)], point[len(sent) :] = sent, np.nan
            self._set(totals, {decision.case: certainty})
            totals[at.WEIGHED] = min(totals[at.WEIGHED] + 1, limits.EXPERIENCES)
            totals[at.UNSWEPT] += 1
            totals[at.UNFITTED] += 1
            self._note_reward(totals, reward)
        if surprise and depth > 1:
            self._credit(table, totals, row, surprise, own=False)
        # An unreported decision is being closed by the episode's end, which has more to say.
        if shared and outcome.kind:
            self._rehearse_if_due(totals, ended=False)
        memory.prune()

    def followed(self, case_base: CaseBase, outcomes: tuple[Outcome, ...], successor: Decision) -> None:
        for outcome, reward in _rewards(outcomes):
            best = np.frombuffer(successor.note).item(at.BEST) if successor.note else successor.best_value
            if successor.private and not outcome.decision.private:
                self._settle(outcome, reward, at.TRUNCATED, 0.0)
            else:
                self._settle(outcome, reward, successor.number, best)

    def branch_ended(
        self, case_base: CaseBase, outcomes: tuple[Outcome, ...], final_reward: float, truncated: bool
    ) -> None:
        for outcome, reward in _rewards(outcomes):
            self._settle(outcome, reward + final_reward, at.TRUNCATED if truncated else at.ENDED, 0.0)

    def ended(self, case_base: CaseBase, episode: str, final_reward: float, truncated: bool) -> None:
        if self._memory.totals.data.item(0, at.UNSWEPT):
            self._rehearse_if_due(self._memory.totals.touch(0), ended=True)

    def plan_reset(self, case_base: CaseBase, goal: Goal, slot: int) -> None:
        upkeep.forget(case_base, goal, slot)

    def _ring(self, shared: float) -> tuple[Table, int]:
        memory = self._memory
        return (memory.experiences, at.CURSOR) if shared else (memory.own_experiences, at.OWN_CURSOR)

    def _next_row(self, table: Table, totals: Floats, cursor: int, note: Floats) -> int:
        """A new row or, at the cap, the oldest one of a goal that has its share of them."""
        memory, row, shared = self._memory, int(totals[cursor]), cursor == at.CURSOR
        goals = memory.goals
        if table.size < limits.EXPERIENCES:
            row = table.append(0.0)
            if shared:
                memory.points.append(0.0)
        elif shared:
            row, share = row % table.size, table.size / (2 * goals.size)
            while goals.data.item(int(table.data.item(row, at.GOAL)), at.KEPT) < share:
                row = (row + 1) % table.size
            goals.touch(int(table.touch(row)[at.GOAL]))[at.KEPT] -= 1
            memory.points.touch(row)
        else:
            table.touch(row := row % table.size)
        if shared:
            goals.touch(int(note[at.GOAL]))[at.KEPT] += 1
        totals[cursor] = row + 1
        return row

    def _settle(self, outcome: Outcome, reward: float, following: int, onward: float) -> None:
        """Tells an experience what came after it."""
        memory, totals = self._memory, self._memory.totals.touch(0)
        shared = np.frombuffer(outcome.decision.note).item(at.SHARED)
        table, cursor = self._ring(shared)
        row = steps.seek(table.data, table.size, int(totals[cursor]), float(outcome.decision.number))
        if row < 0:
            return
        experience = table.touch(row)
        former, value = experience.item(at.TARGET), experience.item(at.VALUE)
        target = reward + outcome.discount * onward
        if following == at.TRUNCATED:
            # No rehearsal will come to put a profile's guess right, so it is taken back.
            target = (former if shared else value) + reward - experience.item(at.REWARD)
        experience[at.REWARD], experience[at.NEXT], experience[at.TARGET] = reward, following, target
        if target != former:
            self._credit(table, totals, row, target - former, own=True)
        if not shared:
            return
        self._note_reward(totals, reward)
        if memory.goals.data.item(int(experience[at.GOAL]), at.METHOD) == at.SMOOTH:
            log, found = steps.replay(
                table.data, table.size, row, memory.goals.data, memory.index(), memory.cells.data
            )
            self._journal(log)
            self._set(totals, {int(case): certainty for case, certainty in found.tolist()})
        elif usual := totals.item(at.SURPRISE):
            totals[at.ALARM] = max(0.0, totals[at.ALARM] + (value - target) / usual - 0.5)

    def _credit(self, table: Table, totals: Floats, row: int, change: float, own: bool) -> None:
        memory = self._memory
        log, moves = steps.credit(
            table.data, table.size, row, change, own, memory.goals.data, memory.index(), memory.cells.data
        )
        self._journal(log)
        certainties: dict[int, float] = {}
        for number, move in moves.tolist():
            if move:
                case = int(number)
                certainties[case] = certainties.get(case, memory.case_base.certainty(case)) + move
        self._set(totals, certainties)

    def _journal(self, log: Floats) -> None:
        if len(log):
            # Of several entries for one cell, undoing must end with the first.
            self._memory.cells.wrote(log[::-1, at.CELL].astype(np.int64).tolist(), log[::-1, : at.CELL])

    def _set(self, totals: Floats, certainties: dict[int, float]) -> None:
        before = self._memory.case_base.revise(certainties)
        totals[at.MOVED] += sum([abs(certainties[case] - former) for case, former in before.items()])

    def _note_reward(self, totals: Floats, reward: float) -> None:
        if reward > totals[at.HIGHEST]:
            totals[at.HIGHEST] = reward
        if abs(reward) > totals[at.LARGEST]:
            if not totals[at.LARGEST]:
                self._memory.rescale_hopes(abs(reward))
            if abs(reward) > 1.5 * totals[at.LARGEST]:
                # Every prior was measured in the old unit.
                totals[at.UNSWEPT] = totals[at.UNFITTED] = limits.EXPERIENCES
            totals[at.LARGEST] = abs(reward)

    def _rehearse_if_due(self, totals: Floats, ended: bool) -> None:
        memory, weighed = self._memory, totals.item(at.WEIGHED)
        # The end of an episode is a better time than the middle, so it is given the first chance.
        patience = (1.0 if ended else 1.5) * (1 + min(weighed / _SETTLED, 2))
        if totals[at.UNFITTED] >= patience * _FIT_EVERY * weighed or (ended and weighed < 32):
            rehearse(memory, fitting=True)
        elif totals[at.UNSWEPT] >= max(4.0, _SWEEP_EVERY * weighed):
            exact = (memory.goals.rows[:, at.METHOD] == at.EXACT).any()
            if exact and totals[at.MOVED] > memory.scale:
                rehearse(memory, fitting=False)
            elif totals[at.ALARM] > ALARMING:
                wait = _SWEEP_EVERY * weighed * _BACK_OFF ** min(totals.item(at.FALSE_ALARMS), 20)
                if totals[at.UNFITTED] >= wait:
                    rehearse(memory, fitting=True)


def _rewards(outcomes: tuple[Outcome, ...]) -> list[tuple[Outcome, float]]:
    """Of the outcomes that have a note. Plans that finished together share the mean of their Rs."""
    reported = [outcome.global_reward for outcome in outcomes if outcome.kind]
    common = sum(reported) / len(reported) if reported else 0.0
    return [(outcome, common + outcome.case_reward) for outcome in outcomes if outcome.decision.note]
