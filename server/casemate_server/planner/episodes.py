"""Episodes, their branches and their open decisions: what waits for what."""

import math
import secrets
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from casemate.errors import FailedPrecondition, NotFound, ResourceExhausted
from casemate_server import limits
from casemate_server.casebase.cases import IMMEDIATE, OPEN_DECISIONS, CaseBase
from casemate_server.learning.assembly import Learning
from casemate_server.learning.decisions import Choice, Decision, Outcome, Record
from casemate_server.learning.value_function import Traces
from casemate_server.log.log import Log
from casemate_server.log.records import RESULTS, LoggedMatch, Result
from casemate_server.messages import RetrieveCaseRequest
from casemate_server.names import key_of, quoted
from casemate_server.planner.quotas import Quota
from casemate_server.planner.requests import Context
from casemate_server.state.state import Records

# An episode's time of last use is written only this often.
_TOUCH_SECONDS = 10.0
_EXPIRED_AT_ONCE = 32

Outcomes = tuple[Outcome, ...]


class Episode(Record, frozen=True):
    touched: float
    settings_hash: str
    branches: int = 0
    # The branches form a list, so that adding one writes little.
    newest_branch: str | None = None
    # The number of its first decision, and the serial of its latest row in the log.
    match: int = 0
    last_row: int = 0
    # How many of its decisions have run, and what it has been paid.
    ran: int = 0
    reward: float = 0.0
    # Empty also if its decisions named several.
    profile: str = ""
    private: bool = False
    # As last sent.
    variant: str = ""
    win_rate: float | None = None
    # What its id starts with, if a bound player began it.
    owner: str = ""
    handicap: float | None = None
    explored: int = 0


class Branch(Record, frozen=True):
    older_branch: str | None
    # The number of its first decision, and the seed that its exploration keeps to.
    number: int
    seed: int = 0
    open: tuple[str, ...] = ()
    waiting: Outcomes = ()
    # The power ratio as last sent.
    power: float = 0.0
    # How many of its decisions have run, and the serial of the latest one's row in the log.
    ran: int = 0
    last_row: int = 0


class Open(Record, frozen=True):
    decision: Decision
    # The outcomes that it followed. Each group finished together.
    preceded_by: tuple[Outcomes, ...]


class Episodes:
    def __init__(self, case_base: CaseBase, log: Log, learning: Learning) -> None:
        self._case_base, self._state, self._log = case_base, case_base.state, log
        self._learning, self._listeners = learning, learning.listeners.of
        self.episodes: Records[Episode] = self._state.records("episodes", Episode)
        self._branches: Records[Branch] = self._state.records("branches", Branch)
        self.open: Records[Open] = self._state.records("decisions", Open)
        state, episodes = self._state, self.episodes
        owners = [each.owner for each in episodes.values()]
        self._episode_quota = Quota(state, limits.OPEN_EPISODES, "open episodes", owners)
        owners = [each.owner for each in episodes.values() if each.owner for _ in range(each.branches)]
        owners += [episodes[each.decision.episode].owner for each in self.open.values()]
        self._decision_quota = Quota(state, limits.OPEN_DECISIONS, "branches and open decisions", owners)
        # Each is given an episode's id and whether it is truncated, while its decisions are still open.
        self.before_end: list[Callable[[str, bool], None]] = []
        self.after_end: list[Callable[[str], object]] = []
        # Each is given a branch's key, before a decision opens there.
        self.before_decision: list[Callable[[str], None]] = []
        # Expiry reads them from the longest idle on, an order that the journal does not keep.
        for name in sorted(self.episodes, key=lambda name: self.episodes[name].touched):
            self.episodes[name] = self.episodes.pop(name)

    def salt_ids(self) -> None:
        """Keeps decisions' ids apart from those of an earlier case base of the same name."""
        self._log.counts.put("salt", secrets.randbits(32))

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

    def branch(self, episode: str, agent: str) -> Branch | None:
        return self._branches.get(key_of(episode, agent))

    def seed(self, episode: str, agent: str) -> int:
        """0 until the branch has explored."""
        branch = self.branch(episode, agent)
        return branch.seed if branch else 0

    def place(self, episode: str, agent: str) -> tuple[int, int, int]:
        """The match, the branch and the step of an agent's next decision. Those not yet begun are 0."""
        match, branch = self.episodes.get(episode), self.branch(episode, agent)
        return match.match if match else 0, branch.number if branch else 0, branch.ran if branch else 0

    def branches(self, name: str) -> Iterator[tuple[str, Branch]]:
        """An open episode's, each with its agent, the newest first."""
        agent = self.episodes[name].newest_branch
        while agent is not None:
            yield agent, (branch := self._branches[key_of(name, agent)])
            agent = branch.older_branch

    def eligibilities(self, name: str) -> Traces:
        self.episode(name)
        return self._learning.values.eligibilities(self._branch_keys(name))

    def touch(self, name: str, owner: str = "") -> Episode:
        """Notes that an episode is in use, and starts it if it is new."""
        episode, now = self.episodes.get(name), self._state.clock
        if episode is None:
            if len(self.episodes) >= limits.OPEN_EPISODES:
                self._make_room(f"{limits.OPEN_EPISODES:,} episodes")
            self._episode_quota.take(owner)
            episode = Episode(now, self._learning.settings_hash, owner=owner)
        elif now - episode.touched > _TOUCH_SECONDS:
            episode = replace(self.episodes.drop(name), touched=now)
        else:
            return episode
        self.episodes.put(name, episode)
        return episode

    def decide(
        self,
        request: RetrieveCaseRequest,
        context: Context,
        choice: Choice,
        case: int,
        point: bytes,
        value: float,
        best_value: float,
        power: float | None,
    ) -> Decision:
        """Opens a decision, which the outcomes that were waiting in its branch now lead to."""
        state, key = self._state, key_of(request.episode_id, request.agent_id)
        for prepare in self.before_decision:
            prepare(key)
        self._log.check_room(request.profile)
        if context.private:
            self._log.count("private")
        else:
            self._case_base.learned.add(case, OPEN_DECISIONS, 1)
        state.decisions += 1
        branch = self._branch_with_room(request, context, key, choice.handicap)
        # The branch's last decision is its newest open one, or one that waits.
        last = self.open[branch.open[-1]].decision.number if branch.open else 0
        for outcome in branch.waiting:
            last = max(last, outcome.decision.number)
        decision = Decision(
            f"{state.decisions}-{zlib.crc32(key.encode(), self._log.counts.get('salt', 0)):08x}",
            state.decisions,
            request.episode_id,
            request.agent_id,
            request.profile,
            last,
            context.parent,
            case,
            point,
            value,
            best_value,
            branch.power if power is None else power,
            self._learning.settings_hash,
            state.clock,
            context.private,
            choice,
        )
        outcomes = pooled(branch.waiting)
        self._learning.values.precede(outcomes, decision, still_open=True)
        self.open.put(decision.id, Open(decision, (outcomes,) if outcomes else ()))
        still_open, seed = (*branch.open, decision.id), branch.seed or choice.seed
        self._branches.put(key, replace(branch, open=still_open, waiting=(), power=decision.power, seed=seed))
        for hear in self._listeners["decided"]:
            hear(self._case_base, decision)
        return decision

    def _branch_with_room(
        self, request: RetrieveCaseRequest, context: Context, key: str, handicap: float | None
    ) -> Branch:
        name, number = request.episode_id, self._state.decisions
        before, branch = self.touch(name, context.owner), self._branches.get(key)
        self._decision_quota.take(before.owner, 1 + (branch is None))
        if len(self.open) >= limits.OPEN_DECISIONS:
            self._make_room(f"{limits.OPEN_DECISIONS:,} decisions")
        episode = replace(
            before,
            settings_hash=self._learning.settings_hash,
            match=before.match or number,
            profile=request.profile if request.profile == before.profile or not before.match else "",
            private=context.private,
            variant=request.variant or before.variant,
            win_rate=before.win_rate if request.win_rate is None else request.win_rate,
            handicap=before.handicap if handicap is None else handicap,
        )
        if branch is None:
            if episode.branches >= limits.BRANCHES_PER_EPISODE:
                raise ResourceExhausted(f"an episode has at most {limits.BRANCHES_PER_EPISODE:,} branches")
            branch = Branch(episode.newest_branch, number)
            episode = replace(episode, branches=episode.branches + 1, newest_branch=request.agent_id)
        if episode != before:
            self.episodes.put(name, episode)
        if len(branch.open) < limits.OPEN_DECISIONS_PER_BRANCH:
            return branch
        oldest = self.open[branch.open[0]].decision
        if self._state.clock - oldest.opened < limits.CROWDED_IDLE_SECONDS:
            raise ResourceExhausted(
                f"this branch has {len(branch.open):,} open decisions, the limit; report their outcomes"
            )
        self.cancel(oldest)
        return self._branches[key]

    def _close(
        self, decision: Decision, result: Result, global_reward: float, case_reward: float, action: str
    ) -> tuple[Branch, tuple[Outcomes, ...]]:
        """Logs a decision. Returns its branch without it, still to be stored, and what it followed."""
        episode, branch = self.episodes[decision.episode], self._branches[decision.branch_key]
        choice, ran = decision.choice, result != Result.CANCELLED
        row = decision.logged()
        row.match, row.previous_in_match = episode.match, episode.last_row
        row.branch, row.previous_in_branch, row.step = branch.number, branch.last_row, branch.ran
        row.result, row.global_reward, row.case_reward = result, global_reward, case_reward
        row.opponent_action = self._log.code(action) if action else 0
        row.overlap = min(self._state.decisions - decision.number, 1 << 30)
        serial = self._log.add_decision(row, decision.profile, decision.point, choice.offered, choice.options)
        paid = episode.reward + global_reward + case_reward
        explored = episode.explored + (ran and row.explored)
        episode = replace(episode, last_row=serial, ran=episode.ran + ran, reward=paid, explored=explored)
        self.episodes.put(decision.episode, episode)
        self._decision_quota.take(episode.owner, -1)
        still_open = tuple([name for name in branch.open if name != decision.id])
        last_row = serial if ran else branch.last_row
        branch = replace(branch, open=still_open, ran=branch.ran + ran, last_row=last_row)
        return branch, self.open.drop(decision.id).preceded_by

    def finish(
        self,
        decision: Decision,
        kind: str,
        global_reward: float,
        case_reward: float,
        power: float | None = None,
        opponent_action: str = "",
    ) -> None:
        """Closes a decision that ran. Its outcome waits."""
        case_base, usual = self._case_base, 0.0
        branch, preceded_by = self._close(
            decision, RESULTS[kind], global_reward, case_reward, opponent_action
        )
        if not decision.private:
            usual = case_base.learned.data.item(decision.case, IMMEDIATE)
            case_base.count_visit(decision.case)
        discount = self._learning.settings_of(decision.settings_hash).discount ** (decision.steps_under or 1)
        outcome = Outcome(decision, global_reward, case_reward + decision.reward_under, discount, kind, usual)
        ratio = branch.power if power is None else power
        self._branches.put(
            decision.branch_key, replace(branch, waiting=(*branch.waiting, outcome), power=ratio)
        )
        if decision.parent:
            self.credit(decision.parent, global_reward + case_reward)
        for outcomes in preceded_by:
            for hear in self._listeners["followed"]:
                hear(case_base, outcomes, decision)
        for hear in self._listeners["finished"]:
            hear(case_base, outcome)

    def credit(self, name: str, reward: float, steps: int = 1, upward: bool = True) -> None:
        """Adds a reward earned under an open decision to it and, if `upward`, to each one above it."""
        while (entry := self.open.get(name)) is not None:
            decision = entry.decision
            worth = (
                reward * self._learning.settings_of(decision.settings_hash).discount ** decision.steps_under
            )
            decision = replace(
                decision, reward_under=decision.reward_under + worth, steps_under=decision.steps_under + steps
            )
            self.open.put(name, Open(decision, entry.preceded_by))
            name = decision.parent if upward else ""

    def pay(self, name: str, reward: float) -> None:
        """Adds to an episode's total a reward that no outcome shows by itself."""
        self.episodes.put(name, replace(self.episodes[name], reward=self.episodes[name].reward + reward))

    def cancel(self, decision: Decision) -> bool:
        """Closes a decision that never ran. True if outcomes now wait in its branch."""
        branch, preceded_by = self._close(decision, Result.CANCELLED, 0.0, 0.0, "")
        self._learning.values.take_back(decision)
        if orphans := tuple(outcome for outcomes in preceded_by for outcome in outcomes):
            branch = self._find_successor(branch, orphans, decision.number)
        self._branches.put(decision.branch_key, branch)
        if not decision.private:
            self._case_base.learned.add(decision.case, OPEN_DECISIONS, -1)
            self._case_base.withdraw(decision.case)
        for hear in self._listeners["cancelled"]:
            hear(self._case_base, decision)
        return bool(branch.waiting)

    def _find_successor(self, branch: Branch, orphans: Outcomes, after: int) -> Branch:
        """Gives outcomes whose successor was cancelled the next decision, or lets them wait for one."""
        live = [self.open[name].decision for name in branch.open] + [each.decision for each in branch.waiting]
        successor = min((each for each in live if each.number > after), key=_number, default=None)
        if successor is None:
            return replace(branch, waiting=orphans + branch.waiting)
        outcomes, entry = pooled(orphans), self.open.get(successor.id)
        # A step past the bound is left out, so that a decision can always be cancelled.
        with suppress(FailedPrecondition):
            self._learning.values.precede(outcomes, successor, still_open=entry is not None)
            if entry:
                self.open.put(successor.id, Open(successor, (*entry.preceded_by, outcomes)))
            for hear in () if entry else self._listeners["followed"]:
                hear(self._case_base, outcomes, successor)
        return branch

    def end(self, name: str, final_reward: float, truncated: bool) -> None:
        for prepare in self.before_end:
            prepare(name, truncated)
        for key in reversed(self._branch_keys(name)):
            self._end_branch(key, final_reward, truncated)
        episode = self.episodes.drop(name)
        self._episode_quota.take(episode.owner, -1)
        self._decision_quota.take(episode.owner, -episode.branches)
        # It may have made no decision, as when all its plan trees were frozen.
        if episode.branches:
            match = LoggedMatch(
                serial=0,
                tick=0,
                match=episode.match,
                last_decision=episode.last_row,
                previous_in_profile=0,
                profile=0,
                decisions=episode.ran,
                final_reward=final_reward,
                reward=episode.reward + final_reward,
                truncated=truncated,
                private=episode.private,
                variant=self._log.code(episode.variant),
                win_rate=math.nan if episode.win_rate is None else episode.win_rate,
                time=time.time(),
                explored=episode.explored,
                handicap=math.nan if episode.handicap is None else episode.handicap,
            )
            self._log.add_match(match, episode.profile, name)
            for hear in self._listeners["ended"]:
                hear(self._case_base, name, final_reward, truncated)
        for tidy in self.after_end:
            tidy(name)

    def _end_branch(self, key: str, final_reward: float, truncated: bool) -> None:
        for open_id in reversed(self._branches[key].open):
            if truncated:
                self.cancel(self.open[open_id].decision)
            else:
                self.finish(self.open[open_id].decision, "", 0.0, 0.0)
        waiting = sorted(self._branches.drop(key).waiting, key=lambda each: each.decision.number)
        if outcomes := pooled(tuple(waiting)):
            for hear in self._listeners["branch_ended"]:
                hear(self._case_base, outcomes, final_reward, truncated)
        self._learning.values.drop_branch(key)

    def _branch_keys(self, name: str) -> list[str]:
        return [key_of(name, agent) for agent, _ in self.branches(name)]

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


def pooled(outcomes: Outcomes) -> Outcomes:
    """Plans that finished together share the mean of the Rs that were reported."""
    if len(outcomes) < 2:
        return outcomes
    rewards = [outcome.global_reward for outcome in outcomes if outcome.kind]
    mean = sum(rewards) / len(rewards) if rewards else 0.0
    return tuple([replace(outcome, global_reward=mean) for outcome in outcomes])


def _number(decision: Decision) -> int:
    return decision.number
