"""The listener that writes history. It runs inside every call that plays, so it does little."""

import secrets
import zlib

import msgspec
from msgspec.structs import replace

from casemate_server.casebase.cases import CaseBase, Revised
from casemate_server.casebase.columns import placements
from casemate_server.execution.trees import Trees
from casemate_server.history.courses import EDGE, EVERYBODY, Courses
from casemate_server.history.frames import Frames
from casemate_server.history.log import DECIDED, ENDED, Ended, Event, Log, Match, pack
from casemate_server.learning.decisions import Decision, Listener, Outcome
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message

# A plan's code is its goal's number times this, plus its slot.
SLOTS = 1 << 24
_REVISIONS = 16
_POINT_BYTES = 512
_TREE_NODES = 500
_TREE_BYTES = 256 << 10


class History(Listener):
    def __init__(self, planner: Planner) -> None:
        self._case_base, self._values, state = planner.case_base, planner.learning.values, planner.state
        self.log, self.courses, self.frames = (
            Log(state),
            Courses(state),
            Frames(planner.case_base, planner.learning.values),
        )
        self.layout = zlib.crc32(msgspec.json.encode(dict(placements(state)), order="sorted"))
        self.edition = secrets.token_hex(8)
        # Most revisers make a case eligible in the step that follows its outcome.
        self._eligible_later = planner.case_base.settings.reviser != "paper"
        # The revisions of the last event's call, and how many of them its events have told.
        self._revised: Revised = []
        self._told = 0
        self._trees = planner.layer(Trees)
        self._trees.on_reward.append(self._paid)
        # First, while the trees still stand.
        planner.episodes.before_end.insert(0, self._keep_trees)
        planner.learning.listeners.append(self)

    def decided(self, case_base: CaseBase, decision: Decision) -> None:
        match, profile = self.log.open.get(decision.episode), decision.profile
        if match is None:
            match = Match(decision.number, profile, self.layout, last_plan=EDGE)
        plan, nested = self._plan(decision), match.nested or bool(decision.parent)
        if nested:
            # A tree has a branch for each subgoal, so its line of play is the order of its decisions.
            self.courses.add_transition(profile, match.last_plan, plan, decision.number)
        explored, point = decision.value < decision.best_value, decision.point
        point = point if len(point) <= _POINT_BYTES else b""
        event = self._add(
            match, DECIDED, decision.number, decision.case, decision.value, explored, decision.branch, point
        )
        self.log.open.put(
            decision.episode,
            Match(
                match.first_decision,
                profile if profile == match.profile else EVERYBODY,
                match.layout,
                event,
                match.reward,
                match.decisions + 1,
                match.explored + explored,
                plan,
                nested,
            ),
        )

    def cancelled(self, case_base: CaseBase, decision: Decision) -> None:
        if match := self._match(decision):
            event = self._add(match, "OUTCOME_CANCELLED", decision.number, decision.case, 0.0)
            explored = match.explored - (decision.value < decision.best_value)
            match = replace(match, last_event=event, decisions=match.decisions - 1, explored=explored)
            self.log.open.put(decision.episode, match)

    def finished(self, case_base: CaseBase, outcome: Outcome) -> None:
        decision = outcome.decision
        if not (match := self._match(decision)):
            return
        number, case = decision.number, decision.case
        reward = outcome.global_reward + outcome.case_reward - decision.reward_under
        event = self._add(match, outcome.kind, number, case, reward)
        self.log.open.put(decision.episode, replace(match, last_event=event, reward=match.reward + reward))
        if number == match.first_decision if match.nested else not decision.predecessor:
            self.courses.add_transition(decision.profile, EDGE, self._plan(decision), number)
        goal = decision.choice.goal
        if number >= self.frames.due[goal] and not decision.private:
            traces = self._values.eligibilities([decision.branch_key])
            if self._eligible_later:
                traces = traces | {case: traces.get(case, 0.0) + 1}
            self.frames.add(case_base.numbered_goals[goal], number, traces)

    def followed(self, case_base: CaseBase, outcomes: tuple[Outcome, ...], successor: Decision) -> None:
        self._lead(outcomes, self._plan(successor))

    def branch_ended(
        self, case_base: CaseBase, outcomes: tuple[Outcome, ...], final_reward: float, truncated: bool
    ) -> None:
        self._lead(outcomes, EDGE)

    def ended(self, case_base: CaseBase, episode: str, final_reward: float, truncated: bool) -> None:
        if not (match := self.log.open.get(episode)):
            return
        event = self._add(match, ENDED, 0, 0, final_reward)
        match = replace(match, last_event=event, reward=match.reward + final_reward)
        if match.nested:
            self.courses.add_transition(match.profile, match.last_plan, EDGE, case_base.state.decisions)
        totals = match.reward, match.decisions, match.explored
        if match.profile:
            self.courses.add_episode(match.profile, *totals)
        self.log.close(Ended(episode, match, self.courses.add_episode(EVERYBODY, *totals), truncated))

    def profile_deleted(self, case_base: CaseBase, profile: str) -> None:
        self.courses.forget(profile)
        self.log.forget(profile)

    def trees(self, episode: str) -> list[Message]:
        """An open episode's plan trees, as `GetMatchResponse.Tree` messages."""
        return self._trees.shown(episode, _TREE_NODES, _TREE_BYTES)

    def _keep_trees(self, episode: str, truncated: bool) -> None:
        if episode in self.log.open and (trees := self.trees(episode)):
            self.log.keep_trees(self.log.open[episode], trees)

    def _paid(self, episode: str, reward: float) -> None:
        if match := self.log.open.get(episode):
            self.log.open.put(episode, replace(match, reward=match.reward + reward))

    def _match(self, decision: Decision) -> Match | None:
        """None if the decision's history was deleted with its profile."""
        match = self.log.open.get(decision.episode)
        return match if match and match.first_decision <= decision.number else None

    def _plan(self, decision: Decision) -> int:
        return decision.choice.goal * SLOTS + decision.choice.plan

    def _lead(self, outcomes: tuple[Outcome, ...], target: int) -> None:
        for outcome in outcomes:
            decision = outcome.decision
            if (match := self._match(decision)) and not match.nested:
                source = self._plan(decision)
                self.courses.add_transition(decision.profile, source, target, decision.number)

    def _add(
        self,
        match: Match,
        kind: str,
        decision: int,
        case: int,
        reward: float,
        explored: bool = False,
        branch: str = "",
        point: bytes = b"",
    ) -> int:
        revised = self._case_base.revised
        fresh = revised[self._told if revised is self._revised else 0 :]
        self._revised, self._told = revised, len(revised)
        log, more = self.log, len(fresh) > _REVISIONS
        return log.add(
            Event(
                log.next_event,
                match.last_event,
                match.first_decision,
                kind,
                decision,
                case,
                reward,
                pack(fresh[-_REVISIONS:] if more else fresh) if fresh else b"",
                more,
                explored,
                branch,
                point,
            )
        )
