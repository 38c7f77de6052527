"""ReportOutcome and EndEpisode."""

from typing import NamedTuple

from casemate.errors import InvalidArgument
from casemate_server.casebase.cases import CaseBase, Revised
from casemate_server.learning.assembly import Learning
from casemate_server.messages import (
    EndEpisodeRequest,
    EndEpisodeResponse,
    ReportOutcomeRequest,
    ReportOutcomeResponse,
)
from casemate_server.names import key_of, quoted
from casemate_server.planner.episodes import Episodes
from casemate_server.planner.idempotency import REUSED, IdempotencyCache, fingerprint
from casemate_server.planner.repeats import Repeats
from casemate_server.planner.requests import Context, checked_reward, finite, power_ratio


class Receipt(NamedTuple):
    """What is kept of a report's response."""

    waiting: bool
    revised: Revised


class Reporting:
    def __init__(
        self,
        case_base: CaseBase,
        learning: Learning,
        episodes: Episodes,
        repeats: Repeats,
        answers: IdempotencyCache,
    ) -> None:
        self._case_base, self._learning, self._episodes = case_base, learning, episodes
        self._repeats, self._answers = repeats, answers

    def report(self, request: ReportOutcomeRequest, context: Context) -> ReportOutcomeResponse:
        _check(request)
        # Absent counts as 0, so that does not tell two reports apart.
        request.global_reward = finite("global_reward", request.global_reward)
        request.case_reward = finite("case_reward", request.case_reward)
        name, content = request.decision_id, fingerprint(request)
        key = f"{context.owner} {name}"
        if name not in self._episodes.open:
            what = f"decision {quoted(name)} was reported"
            if first := self._answers.first(key, content, what, Receipt):
                return ReportOutcomeResponse(True, self._case_base.revisions(first.revised), first.waiting)
        waiting = self._close(request, context)
        revised = self._case_base.revised
        self._answers.keep(key, content, Receipt(waiting, revised), context.owner)
        return ReportOutcomeResponse(False, self._case_base.revisions(revised), waiting)

    def _close(self, request: ReportOutcomeRequest, context: Context) -> bool:
        """True if an outcome now waits."""
        episodes, decision = self._episodes, self._episodes.decision(request.decision_id, context.owner)
        settings = self._learning.settings_of(decision.settings_hash)
        global_reward = checked_reward("global_reward", request.global_reward, settings)
        case_reward = checked_reward("case_reward", request.case_reward, settings)
        power, waiting = power_ratio(request.power), True
        if power is not None:
            pays_level = self._learning.values.pays_power_level(decision.settings_hash)
            global_reward = power if pays_level else power - decision.power
        episodes.touch(decision.episode)
        if request.outcome == "OUTCOME_CANCELLED":
            waiting = episodes.cancel(decision)
        else:
            case_reward = settings.failure_reward if request.outcome == "OUTCOME_FAILED" else case_reward
            episodes.finish(
                decision, request.outcome, global_reward, case_reward, power, request.opponent_action
            )
        if request.end_episode:
            self._end(decision.episode, 0.0, truncated=False)
        return waiting and not request.end_episode

    def end_episode(self, request: EndEpisodeRequest, context: Context) -> EndEpisodeResponse:
        if not request.episode_id:
            raise InvalidArgument("episode_id: it is required")
        request.final_reward = finite("final_reward", request.final_reward)
        key, content = key_of(request.episode_id, request.request_id), fingerprint(request)
        if (first := self._answers.first(key, content, REUSED, EndEpisodeResponse)) is not None:
            return first
        # Frozen play opens no episode, but its cooldowns end here.
        if request.episode_id in self._episodes.episodes or not self._repeats.forget(request.episode_id):
            settings = self._learning.settings_of(self._episodes.episode(request.episode_id).settings_hash)
            final_reward = checked_reward("final_reward", request.final_reward, settings)
            self._end(request.episode_id, final_reward, request.truncated)
        response = EndEpisodeResponse(self._case_base.revisions())
        if request.request_id:
            self._answers.keep(key, content, response, context.owner)
        return response

    def _end(self, episode: str, final_reward: float, truncated: bool) -> None:
        self._episodes.end(episode, final_reward, truncated)
        self._learning.values.list_revisions()


def _check(request: ReportOutcomeRequest) -> None:
    if not request.decision_id:
        raise InvalidArgument("decision_id: it is required; a frozen retrieval has nothing to report")
    if request.outcome == "OUTCOME_UNSPECIFIED":
        raise InvalidArgument("outcome: it is required")
    if request.power is not None and request.global_reward is not None:
        raise InvalidArgument("power: send it or global_reward, not both")
