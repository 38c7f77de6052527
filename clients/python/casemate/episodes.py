"""Episodes and their decisions."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Generic, Self, TypedDict, TypeVar, Unpack

from casemate import deep as deep_features
from casemate.deep import Callbacks
from casemate.errors import CasemateError, DeadlineExceeded, InvalidArgument, NotFound, Unavailable
from casemate.operations import Awaited, Blocking, Plain, Runner, Steps, copied, operation
from casemate.trees import Tick, Tree, read_tree
from casemate.views import Ending, Report, Retrieval

D = TypeVar("D", bound="BaseDecision")

# After these the call's effect is unknown.
_UNANSWERED = (Unavailable, DeadlineExceeded)


class Rewards(TypedDict, total=False):
    """What may go with an outcome."""

    global_reward: float | None  # R: how the whole game moved
    case_reward: float | None  # r: how well this plan did its job
    power: tuple[float, float] | None  # own and enemy strength, instead of R
    end_episode: bool


def _power(power: tuple[float, float]) -> Plain:
    if isinstance(power, Mapping):
        return dict(power)
    try:
        own, enemy = power
    except (TypeError, ValueError):
        raise InvalidArgument(f"power: expected (own, enemy), got {power!r}") from None
    return {"own": own, "enemy": enemy}


def _mapping(field: str, value: Mapping[str, Any]) -> Plain:
    if not isinstance(value, (dict, Mapping)):
        raise InvalidArgument(f"{field}: expected a mapping, got {value!r}")
    return dict(value)


class BaseDecision(Retrieval):
    """A chosen plan, open until its outcome is reported. Reporting a frozen one does nothing."""

    __slots__ = ("_episode", "_run")

    def __init__(self, plain: Plain, episode: "BaseEpisode[Any]") -> None:
        self._plain, self._episode, self._run = plain, episode, episode._run

    @property
    def id(self) -> str:
        return self.decision_id

    @operation
    def succeeded(self, **rewards: Unpack[Rewards]) -> Steps[Report]:
        """The plan reached its goal. Takes `global_reward` or `power`, `case_reward` and `end_episode`."""
        return self._report("OUTCOME_SUCCEEDED", **rewards)

    @operation
    def failed(self, **rewards: Unpack[Rewards]) -> Steps[Report]:
        """The plan failed: its case reward is the case base's failure reward."""
        return self._report("OUTCOME_FAILED", **rewards)

    @operation
    def interrupted(self, **rewards: Unpack[Rewards]) -> Steps[Report]:
        """The plan ran and was set aside: credited as usual, with no failure reward."""
        return self._report("OUTCOME_INTERRUPTED", **rewards)

    @operation
    def cancelled(self, **rewards: Unpack[Rewards]) -> Steps[Report]:
        """The plan never ran: neither credit nor blame."""
        return self._report("OUTCOME_CANCELLED", **rewards)

    def _report(
        self,
        outcome: str,
        global_reward: float | None = None,
        case_reward: float | None = None,
        power: tuple[float, float] | None = None,
        end_episode: bool = False,
    ) -> Steps[Report]:
        episode = self._episode
        if episode.frozen:
            return Report({})
        request: Plain = {"decision_id": self._plain["decision_id"], "outcome": outcome}
        if episode.case_base:
            request["case_base"] = episode.case_base
        if global_reward is not None:
            request["global_reward"] = global_reward
        if case_reward is not None:
            request["case_reward"] = case_reward
        if power is not None:
            request["power"] = _power(power)
        if end_episode:
            request["end_episode"] = True
        report = Report((yield "ReportOutcome", request))
        if end_episode:
            episode._ended = True
        return report


class Decision(BaseDecision, Blocking):
    __slots__ = ()


class AsyncDecision(BaseDecision, Awaited):
    __slots__ = ()


class BaseEpisode(Generic[D]):
    """One match. The server learns of it at its first retrieval or tick.

    Leaving its `with` block ends it, as truncated if an exception is on its way out.
    """

    _decision: type[D]

    def __init__(self, run: Runner, case_base: str, id: str | None, frozen: bool, profile: str) -> None:
        self.id = id or os.urandom(12).hex()
        self.case_base, self.frozen, self.profile = case_base, frozen, profile
        self._run = run
        # An id that the game chose may name an episode that is already open.
        self._started = bool(id)
        self._ended = False
        # The server keeps even a frozen episode's trees until its end.
        self._has_tree = False
        self._unanswered: tuple[str, Plain] | None = None

    @operation
    def retrieve(
        self,
        goal: str,
        situation: Mapping[str, Any] | None = None,
        *,
        plan_ids: Iterable[str] | None = None,
        agent_id: str = "",
        power: tuple[float, float] | None = None,
        explain: bool = False,
        deep: Callbacks | None = None,
    ) -> Steps[D]:
        """Chooses a plan for `goal`, among `plan_ids` if given, in the branch of `agent_id`.

        `power` is (own, enemy) as the plan starts. `explain` fills the decision's `explanation`.
        `deep` has a function for each costly feature, called only if it could change the choice.
        """
        request = self._looking(goal, situation, agent_id, power)
        if plan_ids is not None:
            request["plan_ids"] = [plan_ids] if isinstance(plan_ids, str) else list(plan_ids)
        if explain:
            request["explain"] = True
        self._started, self._ended = True, False
        return self._decision((yield from self._ask("RetrieveCase", request, deep)), self)

    @operation
    def advance(
        self,
        goal: str = "",
        situation: Mapping[str, Any] | None = None,
        *,
        finished: Iterable[Mapping[str, Any]] = (),
        args: Mapping[str, Any] | None = None,
        global_reward: float | None = None,
        power: tuple[float, float] | None = None,
        time: float | None = None,
        objects: Mapping[str, Iterable[Mapping[str, Any]]] | None = None,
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
            deep: A function for each costly feature, called only if it is needed.
            interrupt: Gives the tree up.
        """
        request = self._looking(goal, situation, agent_id, power)
        if reports := [_mapping("finished", report) for report in finished]:
            request["finished"] = reports
        if args is not None:
            request["args"] = copied(_mapping("args", args))
        if global_reward is not None:
            request["global_reward"] = global_reward
        if time is not None:
            request["time"] = time
        if objects is not None:
            request["objects"] = {
                name: [_mapping(f"objects.{name}", one) for one in many]
                for name, many in _mapping("objects", objects).items()
            }
        if interrupt:
            request["interrupt"] = True
        self._started, self._ended, self._has_tree = True, False, True
        return Tick((yield from self._ask("Advance", request, deep)))

    @operation
    def tree(self, agent_id: str = "") -> Steps[Tree]:
        """The latest plan tree of `agent_id`, with each node's state and reason. `print` draws it."""
        return read_tree(self._request() | {"agent_id": agent_id})

    def _looking(
        self, goal: str, situation: Mapping[str, Any] | None, agent_id: str, power: tuple[float, float] | None
    ) -> Plain:
        """The fields that a retrieval and a tick share."""
        request = self._request()
        request["goal"] = goal
        if situation is not None:
            if not isinstance(situation, (dict, Mapping)):
                raise InvalidArgument(f"situation: expected a mapping of features, got {situation!r}")
            request["situation"] = dict(situation)
        if agent_id != "":
            request["agent_id"] = agent_id
        if power is not None:
            request["power"] = _power(power)
        if self.frozen:
            request["frozen"] = True
        if self.profile:
            request["profile"] = self.profile
        return request

    def _ask(self, method: str, request: Plain, deep: Callbacks | None) -> Steps[Plain]:
        if not deep:
            return self._send(method, request)
        return deep_features.ask(
            lambda: self._send(method, request), request, deep, isinstance(self, Awaited)
        )

    @operation
    def end(self, final_reward: float | None = None, *, truncated: bool = False) -> Steps[Ending]:
        """Ends the match and learns from it. `truncated`: it was cut short, and has no result."""
        return self._end(final_reward, truncated)

    def _request(self) -> Plain:
        if self.case_base:
            return {"case_base": self.case_base, "episode_id": self.id}
        return {"episode_id": self.id}

    def _send(self, method: str, request: Plain) -> Steps[Plain]:
        """Makes a call. Repeating one that went unanswered is a resend, under its first request id."""
        if self._unanswered is not None:
            (earlier_method, earlier), self._unanswered = self._unanswered, None
            resend = {**request, "request_id": earlier.get("request_id")}
            if "computed" in earlier:
                resend["computed"] = earlier["computed"]
            if earlier_method == method and _same(resend, earlier):
                request.update(resend)
        try:
            return (yield method, request)
        except _UNANSWERED:
            self._unanswered = method, copied(request)
            raise

    def _end(self, final_reward: float | None, truncated: bool) -> Steps[Ending]:
        if (self.frozen and not self._has_tree) or not self._started:
            return Ending({})
        request = self._request()
        if final_reward is not None:
            request["final_reward"] = final_reward
        if truncated:
            request["truncated"] = True
        ending = Ending((yield from self._send("EndEpisode", request)))
        self._ended = True
        return ending

    def _leave(self, error: BaseException | None) -> Steps[None]:
        # With the server away, a second deadline would only delay the error. Expiry truncates too.
        if self._ended or isinstance(error, _UNANSWERED):
            return
        # The block's own exception matters more than any from here.
        with suppress(NotFound if error is None else CasemateError):
            if self._unanswered is not None and self._unanswered[0] == "EndEpisode":
                yield self._unanswered
            else:
                yield from self._end(None, truncated=error is not None)
        self._ended = True


def _same(request: Plain, other: Plain) -> bool:
    # By their text, since == has no plain answer for NumPy arrays.
    return repr(sorted(copied(request).items())) == repr(sorted(other.items()))


class Episode(BaseEpisode[Decision], Blocking):
    _decision = Decision

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._run(self._leave(error))


class AsyncEpisode(BaseEpisode[AsyncDecision], Awaited):
    _decision = AsyncDecision

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self._run(self._leave(error))
