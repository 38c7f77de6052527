"""A chosen plan, and the report of how it went."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from casemate import values
from casemate.errors import UNANSWERED, InvalidArgument
from casemate.operations import Awaited, Blocking, Plain, Steps, operation
from casemate.views import Report, Retrieval

if TYPE_CHECKING:
    from casemate.episodes import BaseEpisode


class Rewards(TypedDict, total=False):
    """What may go with an outcome."""

    global_reward: float | None  # R: how the whole game moved
    case_reward: float | None  # r: how well this plan did its job
    power: tuple[float, float] | None  # own and enemy strength, instead of R
    opponent_action: str | None  # what the opponent did meanwhile
    end_episode: bool


def power_of(power: tuple[float, float]) -> Plain:
    if isinstance(power, Mapping):
        return values.record("power", power)
    try:
        own, enemy = power
    except (TypeError, ValueError):
        raise InvalidArgument(f"power: expected (own, enemy), got {power!r}") from None
    return {"own": values.plain(own), "enemy": values.plain(enemy)}


class BaseDecision(Retrieval):
    """A chosen plan, open until it is reported. Reporting a frozen one or a fallback does nothing."""

    __slots__ = ("_episode", "_run", "_too_late")

    def __init__(self, plain: Plain, episode: "BaseEpisode[Any]") -> None:
        self._plain, self._episode, self._run = plain, episode, episode._run
        # It arrived after the match had ended, and has been cancelled.
        self._too_late = False

    @property
    def id(self) -> str:
        return self.decision_id

    @operation
    def succeeded(self, **rewards: Unpack[Rewards]) -> Steps[Report]:
        """The plan reached its goal. `Rewards` lists the arguments."""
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
        opponent_action: str | None = None,
        end_episode: bool = False,
    ) -> Steps[Report]:
        episode, report = self._episode, Report({})
        if episode.frozen or self._too_late:
            return report
        if decision_id := self._plain.get("decision_id"):
            request: Plain = {"decision_id": decision_id, "outcome": outcome}
            if episode.case_base:
                request["case_base"] = episode.case_base
            if global_reward is not None:
                request["global_reward"] = values.plain(global_reward)
            if case_reward is not None:
                request["case_reward"] = values.plain(case_reward)
            if power is not None:
                request["power"] = power_of(power)
            if opponent_action is not None:
                request["opponent_action"] = values.name("opponent_action", opponent_action)
            if end_episode and not episode._in_doubt(apart_from=decision_id):
                request["end_episode"] = True
            try:
                report = Report((yield "ReportOutcome", request))
            except UNANSWERED:
                episode._doubts.add(decision_id)
                if not episode._has_fallback:
                    raise
                return Report({"lost": True})
            episode._doubts.discard(decision_id)
            if "end_episode" in request:
                episode._close()
                return report
        if end_episode:
            yield from episode._end(None, truncated=True)
        return report


class Decision(BaseDecision, Blocking):
    __slots__ = ()


class AsyncDecision(BaseDecision, Awaited):
    __slots__ = ()
