"""Episodes and their decisions."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Generic, Self, TypedDict, TypeVar, Unpack

from casemate.errors import CasemateError, DeadlineExceeded, InvalidArgument, NotFound, Unavailable
from casemate.operations import Awaited, Blocking, Plain, Runner, Steps, copied, operation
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
    """One match. The server learns of it at its first retrieval.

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
    ) -> Steps[D]:
        """Chooses a plan for `goal`, among `plan_ids` if given, in the branch of `agent_id`.

        `power` is (own, enemy) as the plan starts. `explain` fills the decision's `explanation`.
        """
        request = self._request()
        request["goal"] = goal
        if situation is not None:
            if not isinstance(situation, (dict, Mapping)):
                raise InvalidArgument(f"situation: expected a mapping of features, got {situation!r}")
            request["situation"] = dict(situation)
        if plan_ids is not None:
            request["plan_ids"] = [plan_ids] if isinstance(plan_ids, str) else list(plan_ids)
        if agent_id != "":
            request["agent_id"] = agent_id
        if power is not None:
            request["power"] = _power(power)
        if explain:
            request["explain"] = True
        if self.frozen:
            request["frozen"] = True
        if self.profile:
            request["profile"] = self.profile
        self._started, self._ended = True, False
        return self._decision((yield from self._send("RetrieveCase", request)), self)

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
            if earlier_method == method and _same(resend, earlier):
                request = resend
        try:
            return (yield method, request)
        except _UNANSWERED:
            self._unanswered = method, copied(request)
            raise

    def _end(self, final_reward: float | None, truncated: bool) -> Steps[Ending]:
        if self.frozen or not self._started:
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
    return repr(copied(request)) == repr(other)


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
