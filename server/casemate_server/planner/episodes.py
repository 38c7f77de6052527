"""Episodes, their branches and their open decisions: what waits for what."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from casemate.errors import FailedPrecondition, NotFound, ResourceExhausted
from casemate_server import limits
from casemate_server.casebase.cases import OPEN_DECISIONS, CaseBase
from casemate_server.learning.decisions import Decision, Outcome, Record
from casemate_server.names import quoted
from casemate_server.planner.answers import key_of
from casemate_server.planner.learner import Learner
from casemate_server.planner.revision import Loan, Revision, Traces, pooled
from casemate_server.state.state import Records

# An episode's time of last use is written only this often.
_TOUCH_SECONDS = 10.0
_EXPIRED_AT_ONCE = 32


class Episode(Record, frozen=True):
    touched: float
    edition: str
    branches: int = 0
    # The branches form a list, so that adding one writes little.
    newest_branch: str | None = None


class Branch(Record, frozen=True):
    older_branch: str | None
    traces: Traces
    open: tuple[str, ...] = ()
    waiting: tuple[Outcome, ...] = ()
    # How many steps have changed the traces.
    turn: int = 0
    # The power ratio as last sent.
    power: float = 0.0


class Open(Record, frozen=True):
    decision: Decision
    loans: tuple[Loan, ...]


class Episodes:
    def __init__(self, case_base: CaseBase, learner: Learner) -> None:
        self._case_base, self._state, self._learner = case_base, case_base.state, learner
        self._listeners = learner.listeners
        self._revision = Revision(case_base, learner)
        self.episodes: Records[Episode] = self._state.records("episodes", Episode)
        self._branches: Records[Branch] = self._state.records("branches", Branch)
        self.open: Records[Open] = self._state.records("decisions", Open)
        # Each is given an episode's id and whether it is truncated, while its decisions are still open.
        self.before_end: list[Callable[[str, bool], None]] = []
        # Expiry reads them from the longest idle on, an order that the journal does not keep.
        for name in sorted(self.episodes, key=lambda name: self.episodes[name].touched):
            self.episodes[name] = self.episodes.pop(name)

    def episode(self, name: str) -> Episode:
        if name not in self.episodes:
            raise NotFound(f"episode {quoted(name)} is unknown, has ended or has expired")
        return self.episodes[name]

    def decision(self, name: str, owner: str = "") -> Decision:
        """An open decision, in an episode whose id starts with `owner`."""
        entry = self.open.get(name)
        if entry is None or not entry.decision.episode.startswith(owner):
            raise NotFound(f"decision {quoted(name)} is unknown or has expired, or its episode has ended")
        return entry.decision

    def eligibilities(self, name: str) -> Traces:
        total: Counter[int] = Counter()
        for key in self._branch_keys(self.episode(name), name):
            total.update(self._branches[key].traces)
        return dict(total)

    def traces(self, decision: Decision) -> Traces:
        """Those of the decision's own branch."""
        return self._branches[key_of(decision.episode, decision.branch)].traces

    def touch(self, name: str) -> Episode:
        """Notes that an episode is in use, and starts it if it is new."""
        episode, now, edition = self.episodes.get(name), self._state.clock, self._learner.edition
        if episode is None:
            if len(self.episodes) >= limits.OPEN_EPISODES:
                self._make_room(f"{limits.OPEN_EPISODES:,} episodes")
            episode = Episode(now, edition)
        elif now - episode.touched > _TOUCH_SECONDS:
            episode = replace(self.episodes.drop(name), touched=now)
        else:
            return episode
        self.episodes.put(name, episode)
        return episode

    def decide(
        self,
        episode: str,
        branch_name: str,
        profile: str,
        parent: str,
        case: int,
        point: bytes,
        value: float,
        best_value: float,
        power: float | None,
        private: bool = False,
        note: bytes = b"",
    ) -> Decision:
        """Opens a decision, and learns from the outcomes that were waiting for it."""
        state, key = self._state, key_of(episode, branch_name)
        self._case_base.learned.add(case, OPEN_DECISIONS, 1)
        branch = self._branch_with_room(episode, branch_name, key)
        state.decisions += 1
        # The suffix keeps an id from an earlier life of the case base from meaning another decision.
        name = f"{state.decisions}-{zlib.crc32(key.encode()):08x}"
        # The branch's last decision is its newest open one, or one that waits.
        last = self.open[branch.open[-1]].decision.number if branch.open else 0
        for outcome in branch.waiting:
            last = max(last, outcome.decision.number)
        decision = Decision(
            name,
            state.decisions,
            episode,
            branch_name,
            profile,
            last,
            parent,
            case,
            point,
            value,
            best_value,
            branch.power if power is None else power,
            self._learner.edition,
            state.clock,
            private,
            note,
        )
        traces, turn = branch.traces, branch.turn
        loans: tuple[Loan, ...] = ()
        if branch.waiting or self._learner.rules.every_retrieval:
            loan, traces = self._revision.lend(branch.waiting, decision, traces, turn)
            turn, loans = turn + 1, (loan,)
        self.open.put(name, Open(decision, loans))
        self._branches.put(
            key, Branch(branch.older_branch, traces, (*branch.open, name), (), turn, decision.power)
        )
        for listener in self._listeners:
            listener.decided(self._case_base, decision)
        return decision

    def _branch_with_room(self, name: str, branch_name: str, key: str) -> Branch:
        episode, branch = self.touch(name), self._branches.get(key)
        if len(self.open) >= limits.OPEN_DECISIONS:
            self._make_room(f"{limits.OPEN_DECISIONS:,} decisions")
        if episode.edition != self._learner.edition:
            episode = replace(episode, edition=self._learner.edition)
            self.episodes.put(name, episode)
        if branch is None:
            if episode.branches >= limits.BRANCHES_PER_EPISODE:
                raise ResourceExhausted(f"an episode has at most {limits.BRANCHES_PER_EPISODE:,} branches")
            self.episodes.put(
                name, replace(episode, branches=episode.branches + 1, newest_branch=branch_name)
            )
            return Branch(episode.newest_branch, {})
        if len(branch.open) < limits.OPEN_DECISIONS_PER_BRANCH:
            return branch
        oldest = self.open[branch.open[0]].decision
        if self._state.clock - oldest.opened < limits.CROWDED_IDLE_SECONDS:
            raise ResourceExhausted(
                f"this branch has {len(branch.open):,} open decisions, the limit; report their outcomes"
            )
        self.cancel(oldest)
        return self._branches[key]

    def _close(self, decision: Decision) -> tuple[str, Branch, tuple[str, ...], tuple[Loan, ...]]:
        """The branch's key, the branch, its decisions that are still open, and the decision's loans."""
        key = key_of(decision.episode, decision.branch)
        branch = self._branches[key]
        position = branch.open.index(decision.id)
        still_open = branch.open[:position] + branch.open[position + 1 :]
        return key, branch, still_open, self.open.drop(decision.id).loans

    def finish(
        self,
        decision: Decision,
        kind: str,
        global_reward: float,
        case_reward: float,
        power: float | None = None,
    ) -> None:
        """Closes a decision that ran. Its outcome waits."""
        key, branch, still_open, loans = self._close(decision)
        outcome = self._revision.outcome(decision, kind, global_reward, case_reward)
        waiting, ratio = (*branch.waiting, outcome), branch.power if power is None else power
        self._branches.put(
            key, Branch(branch.older_branch, branch.traces, still_open, waiting, branch.turn, ratio)
        )
        if decision.private:
            self._case_base.withdraw(decision.case)
        if decision.parent:
            self.credit(decision.parent, global_reward + case_reward)
        for listener in self._listeners:
            for loan in loans:
                if loan.outcomes:
                    listener.followed(self._case_base, loan.outcomes, decision)
            listener.finished(self._case_base, outcome)

    def credit(self, name: str, reward: float, steps: int = 1, upward: bool = True) -> None:
        """Adds a reward earned under an open decision to it and, if `upward`, to each one above it."""
        while (entry := self.open.get(name)) is not None:
            decision = entry.decision
            worth = (
                reward * self._learner.rules_of(decision.edition).settings.discount ** decision.steps_under
            )
            decision = replace(
                decision, reward_under=decision.reward_under + worth, steps_under=decision.steps_under + steps
            )
            self.open.put(name, Open(decision, entry.loans))
            name = decision.parent if upward else ""

    def cancel(self, decision: Decision) -> bool:
        """Closes a decision that never ran. True if outcomes now wait in its branch."""
        key, branch, still_open, loans = self._close(decision)
        self._case_base.learned.add(decision.case, OPEN_DECISIONS, -1)
        traces, turn, orphans = branch.traces, branch.turn, tuple[Outcome, ...]()
        for loan in reversed(loans):
            self._revision.repay(loan)
            orphans = loan.outcomes + orphans
            if turn == loan.turn + 1:
                traces, turn = loan.traces, loan.turn
            elif decision.case in traces:
                # Later steps have built on the traces, so only the case's own gain can be taken out.
                own = min(traces[decision.case], loan.traces.get(decision.case, 0.0))
                traces = traces | {decision.case: own}
        branch = replace(branch, traces=traces, open=still_open, turn=turn)
        if orphans:
            branch = self._find_successor(branch, orphans, decision.number)
        self._branches.put(key, branch)
        self._case_base.withdraw(decision.case)
        for listener in self._listeners:
            listener.cancelled(self._case_base, decision)
        return bool(branch.waiting)

    def _find_successor(self, branch: Branch, orphans: tuple[Outcome, ...], after: int) -> Branch:
        """Gives outcomes whose successor was cancelled the next decision, or lets them wait for one."""
        live = [self.open[name].decision for name in branch.open] + [each.decision for each in branch.waiting]
        successor = min((each for each in live if each.number > after), key=_number, default=None)
        if successor is None:
            return replace(branch, waiting=orphans + branch.waiting)
        # A step past the bound is left out, so that a decision can always be cancelled.
        with suppress(FailedPrecondition):
            loan, traces = self._revision.lend(orphans, successor, branch.traces, branch.turn)
            if successor.id in self.open:
                self.open.put(successor.id, Open(successor, (*self.open[successor.id].loans, loan)))
            else:
                for listener in self._listeners:
                    listener.followed(self._case_base, loan.outcomes, successor)
            return replace(branch, traces=traces, turn=branch.turn + 1)
        return branch

    def end(self, name: str, final_reward: float, truncated: bool) -> None:
        for prepare in self.before_end:
            prepare(name, truncated)
        episode = self.episodes.drop(name)
        if not episode.branches:
            # It made no decision, as when all its plan trees were frozen.
            return
        for key in reversed(list(self._branch_keys(episode, name))):
            for open_id in reversed(self._branches[key].open):
                if truncated:
                    self.cancel(self.open[open_id].decision)
                else:
                    self.finish(self.open[open_id].decision, "", 0.0, 0.0)
            branch = self._branches.drop(key)
            if outcomes := pooled(tuple(sorted(branch.waiting, key=lambda each: each.decision.number))):
                self._revision.finish(outcomes, branch.traces, final_reward, truncated)
                for listener in self._listeners:
                    listener.branch_ended(self._case_base, outcomes, final_reward, truncated)
        for listener in self._listeners:
            listener.ended(self._case_base, name, final_reward, truncated)

    def _branch_keys(self, episode: Episode, name: str) -> Iterator[str]:
        branch_name = episode.newest_branch
        while branch_name is not None:
            yield (key := key_of(name, branch_name))
            branch_name = self._branches[key].older_branch

    def expire(self, idle_seconds: float) -> int:
        """Truncates some of the episodes that have been idle for this long, and counts them."""
        due = self._state.clock - idle_seconds - _TOUCH_SECONDS
        idle = [name for name, each in islice(self.episodes.items(), _EXPIRED_AT_ONCE) if each.touched < due]
        for name in idle:
            self.end(name, 0.0, truncated=True)
        return len(idle)

    def _make_room(self, what: str) -> None:
        if not self.expire(limits.CROWDED_IDLE_SECONDS):
            raise ResourceExhausted(f"{what} are open in this case base, the limit; end some episodes")


def _number(decision: Decision) -> int:
    return decision.number
