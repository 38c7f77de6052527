"""The calls that one case base answers. One thread calls at a time."""

import time
from collections.abc import Callable, Generator, Mapping
from typing import Any, TypeVar

from casemate.errors import InvalidArgument
from casemate_server import limits
from casemate_server.casebase.cases import CERTAINTY, VISITS, CaseBase, Revised
from casemate_server.definition.definition import Definition
from casemate_server.learning.retention import retain
from casemate_server.names import quoted
from casemate_server.planner import candidates, edits
from casemate_server.planner.answers import REUSED, Answers, fingerprint, key_of
from casemate_server.planner.deep import Narrowing, look
from casemate_server.planner.episodes import Episodes
from casemate_server.planner.learner import Learner, digest
from casemate_server.planner.requests import (
    Ending,
    Message,
    Report,
    Retrieval,
    checked,
    finite,
    in_range,
    power_ratio,
)
from casemate_server.planner.snapshots import Snapshots
from casemate_server.retrieval.estimators import Estimates, Query
from casemate_server.retrieval.policies import Chance, dithered
from casemate_server.retrieval.similarity import Index
from casemate_server.state.state import Records, State

T = TypeVar("T")

_SWEEP_SECONDS = 1.0


class Planner:
    def __init__(self, state: State, definition: Definition, plugins: Mapping[str, Any]) -> None:
        """Opens a state to which `edits.apply` has applied this definition."""
        self.state = state
        self.case_base = CaseBase(state, definition)
        self.learner = Learner(self.case_base, plugins)
        self.episodes = Episodes(self.case_base, self.learner)
        self.answers = Answers(state)
        self.snapshots = Snapshots(self.case_base, self.episodes)
        self._indexes = {name: Index(self.case_base, goal) for name, goal in self.case_base.goals.items()}
        # By plan id, a digest of its message and the message itself, which responses share.
        self._plans: dict[str, tuple[str, Message]] = {}
        # The messages that kept answers refer to, which may be older than the definition.
        self._answered_plans: Records[Message] = state.records("answered plans", Message)
        seed = definition.settings.seed
        self._seed = edits.drawn_seed(state) if seed is None else seed
        self._started = time.monotonic() - state.clock
        self._next_sweep = 0.0
        self._narrowing = Narrowing(self.case_base, self.estimate, self.learner.policy)
        self._layers: dict[Any, Any] = {}

    def layer(self, make: "Callable[[Planner], T]") -> T:
        """Something built on this planner, such as its plan trees. It is made once."""
        if make not in self._layers:
            self._layers[make] = make(self)
        made: T = self._layers[make]
        return made

    @classmethod
    def of(cls, state: State) -> "Planner":
        """Opens a copy of a state, under the definition that it holds."""
        definition = edits.stored_definition(state)
        if definition is None:
            raise InvalidArgument("it holds no case base")
        return cls(state, definition, {})

    def change(self, call: Callable[..., T], *arguments: Any) -> T:
        """Runs a call that writes, all or nothing, after dropping what has expired."""
        state = self.state
        if not state.in_call:
            state.clock = time.monotonic() - self._started
            if state.clock >= self._next_sweep or self.answers.crowded:
                self.case_base.revised = []
                state.atomically(self._sweep)
            self.case_base.revised = []
        return state.atomically(call, *arguments)

    def _sweep(self) -> None:
        more = self.answers.expire() | bool(self.episodes.expire(limits.IDLE_SECONDS))
        self._next_sweep = self.state.clock + (0 if more else _SWEEP_SECONDS)

    def revisions(self, revised: Revised | None = None) -> list[Message]:
        """The certainties that the current call has changed, or those that an earlier one did."""
        case_base = self.case_base
        return case_base.show_revisions(
            case_base.revised if revised is None else revised, limits.LISTED_REVISIONS
        )

    def _plan(self, plan_id: str) -> tuple[str, Message]:
        if plan_id not in self._plans:
            plan = self.case_base.definition.plans[plan_id]
            steps = [step.model_dump(exclude_unset=True) for step in plan.steps]
            message = {"id": plan_id, "goal": plan.goal, "steps": steps}
            self._plans[plan_id] = digest(message), message
        return self._plans[plan_id]

    def estimate(self, request: Retrieval) -> tuple[Query, Estimates]:
        """The plans on offer, and what each is worth. Shared play gives new symbols their codes."""
        case_base, situation = self.case_base, request.situation or {}
        goal = case_base.goal(request.goal)
        values = case_base.definition.reader.read(situation)
        offered = candidates.on_offer(case_base, goal, values, request.plan_ids)
        point = case_base.columns.point(values, None if request.frozen or request.private else situation)
        index = self._indexes[goal.name]
        query = Query(
            case_base, goal, index, values, point, offered, request.profile, request.frozen, request.explain
        )
        return query, self.learner.estimate(query)

    def retrieve(self, message: Message, parent: str = "") -> Message:
        """RetrieveCase. `parent` is the open decision whose subgoal this is."""
        request = checked(message, Retrieval)
        if request.frozen:
            return self._ask(request) or self._retrieve_frozen(request)
        if not request.episode_id:
            raise InvalidArgument("episode_id: it is required, unless the retrieval is frozen")
        if not request.request_id:
            return self._ask(request) or self._complete(*self.change(self._decide, request, parent))
        key, content = key_of(request.episode_id, request.request_id), fingerprint(request)
        if first := self.answers.first(key, content, REUSED):
            return self._complete(first[0], self._answered_plans[first[1]], first[2])
        return self._ask(request) or self._complete(
            *self.change(self._decide_once, request, parent, key, content)
        )

    def _ask(self, request: Retrieval) -> Message | None:
        """The reply that asks for deep features, if any is needed. Adds the computed ones to the request."""
        if not (request.deferred or request.computed):
            return None
        sight = look(self.case_base.definition, request)
        request.situation = sight.situation
        needs = self._narrowing.needs(request, sight, self._seed) if sight.pending else None
        return {"needs": needs} if needs else None

    def _retrieve_frozen(self, request: Retrieval) -> Message:
        power_ratio(request.power)
        query, estimates = self.estimate(request)
        chosen = candidates.best_known(query, estimates)
        slot, value = query.candidates.item(chosen), estimates.value.item(chosen)
        plan_id, case = query.goal.plan_ids[slot], estimates.neighbours.cases.item(slot, 0)
        unstored = {"goal": request.goal, "plan_id": plan_id, "certainty": value, "visits": 0}
        response = {
            "case": self.case_base.show(case) if case >= 0 else unstored,
            "plan": self._plan(plan_id)[1],
            "similarity": estimates.similarity.item(chosen),
            "expected_reward": value,
        }
        if request.explain:
            response["explanation"] = candidates.explain(query, estimates, chosen, request.plan_ids)
        return response

    def _decide(self, request: Retrieval, parent: str) -> tuple[int, Message, Message]:
        """The case, the plan's message, and the rest of the response."""
        case_base, power = self.case_base, power_ratio(request.power)
        query, estimates = self.estimate(request)
        chance = Chance(self._seed, self.state.decisions)
        offered = dithered(estimates, chance) if parent or request.agent_id else estimates
        chosen = self.learner.policy.choose(offered, case_base.settings, chance)
        response: Message = {}
        if request.explain:
            response["explanation"] = candidates.explain(query, estimates, chosen, request.plan_ids)
        note = self.learner.note(query, estimates, chosen, request.private)
        case, similarity, full = retain(query, estimates, chosen, request.situation or {}, request.private)
        values = estimates.value.tolist()
        value, best = values[chosen], max(values)
        decision = self.episodes.decide(
            request.episode_id,
            request.agent_id,
            request.profile,
            parent,
            case,
            query.point.tobytes(),
            value,
            best,
            power,
            request.private,
            note,
        )
        if not request.private:
            self._narrowing.note(query)
        response["decision_id"] = decision.id
        read = case_base.learned.data.item
        response["case"] = read(case, CERTAINTY), read(case, VISITS)
        response["similarity"] = similarity
        response["expected_reward"] = value
        if value < best:
            response["explored"] = True
        if full:
            response["retention_full"] = True
        if case_base.revised:
            response["revisions"] = self.revisions()
        return case, self._plan(query.goal.plan_ids[query.candidates.item(chosen)])[1], response

    def _decide_once(
        self, request: Retrieval, parent: str, key: str, content: int
    ) -> tuple[int, Message, Message]:
        case, plan, response = self._decide(request, parent)
        goal, _, slot = self.case_base.place(case)
        version = self._plan(goal.plan_ids[slot])[0]
        if version not in self._answered_plans:
            self._answered_plans.put(version, plan)
        self.answers.keep(key, content, (case, version, response))
        return case, plan, response

    def _complete(self, case: int, plan: Message, response: Message) -> Message:
        """Adds what is too large to keep with every answer."""
        response["plan"] = plan
        response["case"] = self.case_base.show(case, *response["case"])
        return response

    def report(self, message: Message) -> Message:
        """ReportOutcome."""
        request = checked(message, Report)
        if not request.decision_id:
            raise InvalidArgument("decision_id: it is required; a frozen retrieval has nothing to report")
        if request.outcome == "OUTCOME_UNSPECIFIED":
            raise InvalidArgument("outcome: it is required")
        if request.power is not None and request.global_reward is not None:
            raise InvalidArgument("power: send it or global_reward, not both")
        return self.change(self._report, request)

    def _report(self, request: Report) -> Message:
        # Absent counts as 0 and 1 is 1.0, so neither tells two reports apart.
        request.global_reward = finite("global_reward", request.global_reward)
        request.case_reward = finite("case_reward", request.case_reward)
        name, content = request.decision_id, fingerprint(request)
        key = f"{request.owner} {name}"
        if name not in self.episodes.open:
            first = self.answers.first(key, content, f"decision {quoted(name)} was reported")
            if first is not None:
                return self._receipt(*first) | {"duplicate": True}
        decision = self.episodes.decision(name, request.owner)
        rules = self.learner.rules_of(decision.edition)
        settings = rules.settings
        global_reward = in_range("global_reward", request.global_reward, settings)
        power, waiting = power_ratio(request.power), True
        if power is not None:
            global_reward = power if rules.pays_power_level else power - decision.power
        case_reward = in_range("case_reward", request.case_reward, settings)
        self.episodes.touch(decision.episode)
        if request.outcome == "OUTCOME_CANCELLED":
            waiting = self.episodes.cancel(decision)
        else:
            case_reward = settings.failure_reward if request.outcome == "OUTCOME_FAILED" else case_reward
            self.episodes.finish(decision, request.outcome, global_reward, case_reward, power)
        if request.end_episode:
            self.episodes.end(decision.episode, 0.0, truncated=False)
        answer = waiting and not request.end_episode, self.case_base.revised
        self.answers.keep(key, content, answer)
        return self._receipt(*answer)

    def _receipt(self, waiting: bool, revised: Revised) -> Message:
        return {"waiting": waiting, "revisions": self.revisions(revised)} if revised else {"waiting": waiting}

    def end_episode(self, message: Message) -> Message:
        """EndEpisode."""
        request = checked(message, Ending)
        if not request.episode_id:
            raise InvalidArgument("episode_id: it is required")
        return self.change(self._end_episode, request)

    def _end_episode(self, request: Ending) -> Message:
        request.final_reward = finite("final_reward", request.final_reward)
        key, content = key_of(request.episode_id, request.request_id), fingerprint(request)
        first: Message | None = self.answers.first(key, content, REUSED)
        if first is not None:
            return first
        settings = self.learner.rules_of(self.episodes.episode(request.episode_id).edition).settings
        final_reward = in_range("final_reward", request.final_reward, settings)
        self.episodes.end(request.episode_id, final_reward, request.truncated)
        response = {"revisions": self.revisions()}
        if request.request_id:
            self.answers.keep(key, content, response)
        return response

    def sizes(self) -> Message:
        case_base = self.case_base
        return {
            "cases": sum(len(case_base.live(goal)) for goal in case_base.goals.values()),
            "full_goals": sum(map(case_base.is_full, case_base.goals.values())),
            "open_episodes": len(self.episodes.episodes),
            "open_decisions": len(self.episodes.open),
        }

    def snapshot(self, message: Message) -> Generator[None, None, Message]:
        """Snapshot. It yields wherever play may go on."""
        return self.snapshots.page(message)
