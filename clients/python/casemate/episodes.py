"""One match: its retrievals, the ticks of its plan trees, and its end."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from casemate import deep as deep_features
from casemate import fallbacks, values
from casemate.decisions import AsyncDecision, BaseDecision, Decision, power_of
from casemate.deep import Callbacks
from casemate.errors import UNANSWERED, CasemateError, InvalidArgument, NotFound
from casemate.fallbacks import Fallback
from casemate.operations import Awaited, Blocking, Connected, Plain, Steps, last_operation, operation
from casemate.resends import Resends
from casemate.trees import Tick, Tree, joined_ticks, read_tree
from casemate.views import Ending

if TYPE_CHECKING:
    from asyncio import Future

    from casemate.planners import BasePlanner

D = TypeVar("D", bound=BaseDecision)

Situation = Mapping[str, Any]
Options = Iterable[Mapping[str, Any]]

_OPTION_FIELDS = ("id", "plan", "features")


def _option(given: Mapping[str, Any]) -> Plain:
    option = given if isinstance(given, Mapping) else values.record("options", given)
    if "id" not in option or option.keys() - _OPTION_FIELDS:
        raise InvalidArgument(f"options: each has an id, and may have a plan and features, unlike {given!r}")
    plan, features = option.get("plan"), option.get("features")
    return {
        "id": values.name("options.id", option["id"]),
        "plan": "" if plan is None else values.name("options.plan", plan),
        "features": {} if features is None else values.record("options.features", features),
    }


def _offer(request: Plain, plan_ids: Iterable[str] | None, options: Options | None, baseline: Any) -> None:
    """Says what may be chosen. An empty list offers nothing, which an empty field could not say."""
    if plan_ids is not None:
        request["plan_ids"] = values.names("plan_ids", plan_ids)
    if options is not None:
        request["options"] = [_option(option) for option in options]
    if request.get("plan_ids") == [] or request.get("options") == []:
        request.pop("plan_ids", None)
        request.pop("options", None)
        request["no_plans"] = True
    if baseline is not None:
        request["baseline"] = values.name("baseline", baseline)


class BaseEpisode(Connected, Generic[D]):
    """One match. The server learns of it at its first retrieval or tick.

    Leaving its `with` block ends it, as truncated if an exception is on its way out.
    """

    _decision: type[D]

    def __init__(
        self,
        planner: "BasePlanner[Any, Any]",
        id: str,
        frozen: bool,
        profile: str,
        win_rate: float | None,
        variant: str,
    ) -> None:
        self.id = id or os.urandom(12).hex()
        self.case_base, self.frozen, self.profile = planner.case_base, frozen, profile
        self.win_rate, self.variant = win_rate, variant
        self._planner, self._run = planner, planner._run
        self._run_last = planner._run
        # An id that the game chose may name an episode that is already open.
        self._started = bool(id)
        self._ended = self._ending = False
        # The server keeps even a frozen episode's trees until its end.
        self._has_tree = False
        # The game can play without the server, so a lost report or end must not stop it.
        self._has_fallback = False
        self._resends = Resends()
        # Keys of what the server may have wrong: lost reports, fallbacks, and calls of a lost batch.
        self._doubts: set[object] = set()
        # By agent, the orders of ticks that were answered only when they were sent again.
        self._recovered: dict[str, Plain] = {}
        # Refusals in batches that the game has not read yet.
        self._unread: list[Exception] = []

    @operation
    def retrieve(
        self,
        goal: str,
        situation: Situation | None = None,
        *,
        plan_ids: Iterable[str] | None = None,
        options: Options | None = None,
        baseline: str | None = None,
        fallback: Fallback | None = None,
        agent_id: str = "",
        power: tuple[float, float] | None = None,
        explain: bool = False,
        deep: Callbacks | None = None,
    ) -> Steps[D]:
        """Chooses a plan for `goal`, in the branch of `agent_id`.

        Args:
            plan_ids: Choose among these only. If there are none, no plan applies.
            options: Choose among these, each a mapping of `id`, `plan` and `features`.
            baseline: What the game's own AI would do: a plan's id or, with options, an option's.
            fallback: What to do if the server is away: such an id, or a compiled opponent. The default
                is the baseline.
            power: (own, enemy) as the plan starts.
            explain: Fills the decision's `explanation`.
            deep: A function for each costly feature, called only if it could change the choice.
        """
        request = self._question(goal, situation, agent_id, power)
        if plan_ids is not None or options is not None or baseline is not None:
            _offer(request, plan_ids, options, baseline)
        if explain:
            request["explain"] = True
        return (yield from self._decide(request, deep, fallback))

    @operation
    def observe(
        self,
        goal: str,
        situation: Situation | None,
        choice: str,
        *,
        plan_ids: Iterable[str] | None = None,
        options: Options | None = None,
        probability: float | None = None,
        agent_id: str = "",
        power: tuple[float, float] | None = None,
    ) -> Steps[D]:
        """Records a choice that the game made itself: a plan's id or, with options, an option's.

        `probability` is that with which the game chose it, if known. Report it like any other decision.
        """
        request = self._question(goal, situation, agent_id, power)
        _offer(request, plan_ids, options, None)
        request["observed"] = {"choice": values.name("choice", choice)}
        if probability is not None:
            request["observed"]["probability"] = values.plain(probability)
        return (yield from self._decide(request, None, None))

    def _decide(self, request: Plain, deep: Callbacks | None, fallback: Fallback | None) -> Steps[D]:
        if fallback is not None or "baseline" in request or "observed" in request:
            self._has_fallback = True
        self._started, self._ended = True, False
        try:
            decision = self._decision((yield from self._ask("RetrieveCase", request, deep)), self)
        except UNANSWERED:
            if (answer := fallbacks.answer(request, fallback)) is None:
                raise
            # The match goes on without this decision, so the same question later is a new one.
            self._resends.drop("RetrieveCase", request)
            self._doubts.add("fallback")
            self._planner._found_away()
            return self._decision(answer, self)
        if self._ending and "observed" not in request:
            yield from decision._report("OUTCOME_CANCELLED")
            decision._too_late = True
        return decision

    @operation
    def advance(
        self,
        goal: str = "",
        situation: Situation | None = None,
        *,
        finished: Iterable[Mapping[str, Any]] = (),
        args: Mapping[str, Any] | None = None,
        global_reward: float | None = None,
        power: tuple[float, float] | None = None,
        time: float | None = None,
        objects: Mapping[str, Iterable[Mapping[str, Any]]] | None = None,
        plan_ids: Iterable[str] | None = None,
        baseline: str | None = None,
        agent_id: str = "",
        deep: Callbacks | None = None,
        interrupt: bool = False,
    ) -> Steps[Tick]:
        """One tick of the plan tree of `agent_id`: says what to start and what to stop.

        Args:
            goal, args: The root goal. Left out: as before.
            finished: Reports such as `action.succeeded()`, or `casemate.finished(action_id)`.
            global_reward, power: How the game moved since the last tick, or (own, enemy) now.
            time: The game's clock, in the unit of the file's timeouts.
            objects: Lists of things, such as units, that steps may choose from.
            plan_ids, baseline: As in `retrieve`, for the goals that this tick expands.
            deep: A function for each costly feature, called only if it is needed.
            interrupt: Gives the tree up.
        """
        request = self._question(goal, situation, agent_id, power)
        _offer(request, plan_ids, None, baseline)
        if reports := [values.record("finished", report) for report in finished]:
            request["finished"] = reports
        if args is not None:
            request["args"] = values.record("args", args)
        if global_reward is not None:
            request["global_reward"] = values.plain(global_reward)
        if time is not None:
            request["time"] = values.plain(time)
        if objects is not None:
            if not isinstance(objects, Mapping):
                raise InvalidArgument(f"objects: expected a mapping, got {objects!r}")
            request["objects"] = {
                name: [values.record(f"objects.{name}", one) for one in many]
                for name, many in objects.items()
            }
        if interrupt:
            request["interrupt"] = True
        self._started, self._ended, self._has_tree = True, False, True
        # An earlier tick that got no answer may have started actions, which the game must hear of.
        agent = request.get("agent_id", "")
        if earlier := (yield from self._resends.earlier_tick(request)):
            self._recovered[agent] = joined_ticks(self._recovered.get(agent), earlier)
            if earlier.get("outcome"):
                return Tick(self._recovered.pop(agent))
        response = yield from self._ask("Advance", request, deep)
        return Tick(joined_ticks(self._recovered.pop(agent, None), response))

    @operation
    def tree(self, agent_id: str = "") -> Steps[Tree]:
        """The latest plan tree of `agent_id`, with each node's state and reason. `print` draws it."""
        return read_tree(self._request() | {"agent_id": values.name("agent_id", agent_id)})

    @last_operation
    def end(self, final_reward: float | None = None, *, truncated: bool = False) -> Steps[Ending]:
        """Ends the match and learns from it. `truncated`: it was cut short, and has no result.

        So is a match in which a call went unanswered: the server may hold a plan that never ran.
        """
        return self._end(final_reward, truncated)

    def _question(
        self, goal: str, situation: Situation | None, agent_id: str, power: tuple[float, float] | None
    ) -> Plain:
        """The fields that a retrieval and a tick share."""
        request = self._request()
        request["goal"] = values.name("goal", goal)
        if situation is not None:
            request["situation"] = values.record("situation", situation)
        if agent_id != "":
            request["agent_id"] = values.name("agent_id", agent_id)
        if power is not None:
            request["power"] = power_of(power)
        if self.frozen:
            # Cooldowns are counted by request id. An embedded planner has no transport to add one.
            request["frozen"], request["request_id"] = True, os.urandom(12).hex()
        if self.profile:
            request["profile"] = self.profile
        if self.win_rate is not None:
            request["win_rate"] = self.win_rate
        if self.variant:
            request["variant"] = self.variant
        return request

    def _request(self) -> Plain:
        if self.case_base:
            return {"case_base": self.case_base, "episode_id": self.id}
        return {"episode_id": self.id}

    def _ask(self, method: str, request: Plain, deep: Callbacks | None) -> Steps[Plain]:
        if not deep:
            return self._resends.send(method, request)
        return deep_features.ask(
            lambda: self._resends.send(method, request), request, deep, isinstance(self, Awaited)
        )

    def _in_doubt(self, apart_from: object = None) -> bool:
        """True if the server's record of the match may differ from what was played."""
        return bool(self._doubts - {apart_from} or self._recovered) or self._resends.has_question()

    def _end(self, final_reward: float | None, truncated: bool) -> Steps[Ending]:
        if (self.frozen and not self._has_tree) or not self._started:
            return Ending({})
        request, in_doubt = self._request(), self._in_doubt()
        if final_reward is not None and not in_doubt:
            request["final_reward"] = values.plain(final_reward)
        if truncated or in_doubt:
            request["truncated"] = True
        try:
            response = yield from self._resends.send("EndEpisode", request)
        except NotFound:
            if not in_doubt:
                raise
            response = {}
        except UNANSWERED:
            if not self._has_fallback:
                raise
            self._ended = True
            return Ending({"lost": True})
        self._close()
        return Ending(response | {"truncated": True} if "truncated" in request else response)

    def _close(self) -> None:
        """The server has ended the match. Its id may now start another."""
        self._ended = True
        if self._doubts or self._recovered or self._resends.has_question():
            self._resends, self._doubts, self._recovered = Resends(), set(), {}

    def _leave(self, error: BaseException | None) -> Steps[None]:
        # With the server away, a second deadline would only delay the error. Expiry truncates too.
        if not self._ended and not isinstance(error, UNANSWERED):
            # The block's own exception matters more than any from here.
            with suppress(NotFound if error is None else CasemateError):
                if end := self._resends.unanswered_end():
                    yield "EndEpisode", end
                else:
                    yield from self._end(None, truncated=error is not None or bool(self._unread))
            self._close()
        if self._unread and error is None:
            refusal, self._unread[:] = self._unread[0], []
            raise refusal


class Episode(BaseEpisode[Decision], Blocking):
    _decision = Decision

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._run_last(self._leave(error))


class AsyncEpisode(BaseEpisode[AsyncDecision], Awaited):
    _decision = AsyncDecision

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._under_way: set[Future[None]] = set()
        self._run, self._run_last = self._run_tracked, self._run_after_the_rest

    async def _run_tracked(self, steps: Steps[Any]) -> Any:
        import asyncio  # slow to import, and blocking code has no use for it

        done: Future[None] = asyncio.get_running_loop().create_future()
        self._under_way.add(done)
        try:
            return await self._planner._run(steps)
        finally:
            self._under_way.remove(done)
            done.set_result(None)

    async def _run_after_the_rest(self, steps: Steps[Any]) -> Any:
        """An end waits for the calls under way. A plan that arrives meanwhile never ran, and is cancelled."""
        import asyncio

        self._ending = True
        try:
            while self._under_way:
                await asyncio.wait(self._under_way)
            return await self._planner._run(steps)
        finally:
            self._ending = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self._run_last(self._leave(error))
