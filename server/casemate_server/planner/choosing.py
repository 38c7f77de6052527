"""From a request to a choice: what is on offer, what each candidate is worth, and which is taken."""

import math
from functools import partial

import msgspec
import numpy as np

from casemate.errors import InvalidArgument
from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.casebase.features import Floats
from casemate_server.learning.assembly import Learning
from casemate_server.learning.baseline.conservative import after_vetoes
from casemate_server.learning.baseline.policy import Recommendation
from casemate_server.learning.decisions import Trial
from casemate_server.learning.players.players import Advice
from casemate_server.log.log import Log
from casemate_server.messages import Observed, RetrieveCaseRequest
from casemate_server.names import unknown
from casemate_server.planner.candidates import Offer, on_offer, unknown_plan
from casemate_server.planner.episodes import Episodes
from casemate_server.planner.repeats import Repeats
from casemate_server.planner.requests import Context
from casemate_server.planner.stalls import Stalls
from casemate_server.retrieval.estimators import Estimates, Query
from casemate_server.retrieval.policies import Chance, Stochastic, Thompson, leaders, sample
from casemate_server.retrieval.similarity import Indexes


class Appraisal(msgspec.Struct, gc=False):
    """The candidates of one request, and what each is worth."""

    offer: Offer
    query: Query
    estimates: Estimates
    # The position of the game's own choice, or -1.
    baseline: int
    # What everybody's play has taught, where `estimates` are for this player.
    shared: Floats
    advice: Advice | None = None
    # None: no win rate was asked for.
    handicap: float | None = None
    recommendation: Recommendation | None = None


class Chosen(msgspec.Struct, gc=False):
    position: int
    # With which it was chosen, and with which each candidate would be. None: not known.
    probability: float | None
    probabilities: Floats | None = None
    trial: Trial | None = None


class Chooser:
    def __init__(
        self,
        case_base: CaseBase,
        log: Log,
        learning: Learning,
        episodes: Episodes,
        indexes: Indexes,
        seed: int,
    ) -> None:
        self._case_base, self._log, self._learning = case_base, log, learning
        self._episodes, self._indexes, self.seed = episodes, indexes, seed
        self.repeats, self.stalls = Repeats(case_base), Stalls(case_base)
        learning.listeners.add(self.repeats)
        if learning.values.avoids_stalled_plans:
            learning.listeners.add(self.stalls)
        self._stochastic = isinstance(learning.policy, Stochastic)
        self._draws = type(learning.policy) is Thompson
        self._ignores_similarity = self._draws and learning.estimates_by_model

    def draw(self, context: Context) -> int:
        """Numbers the next decision's draws. Private play has a count of its own, and moves nobody's."""
        private = self._log.counts.get("private", 0)
        return (1 << 40) + private if context.private else self._case_base.state.decisions - private

    def chance(self, context: Context) -> Chance:
        return Chance(self.seed, self.draw(context))

    def appraise(self, request: RetrieveCaseRequest, context: Context, retaining: bool = False) -> Appraisal:
        """Changes nothing, but that new symbols get codes when `retaining` the situation."""
        case_base, situation = self._case_base, request.situation or {}
        goal = case_base.goal(request.goal)
        values = case_base.definition.reader.read(situation)
        ruled_out = self.repeats.ruled_out(request.episode_id, context.agent_of(request), goal)
        offer = on_offer(case_base, goal, values, request, ruled_out, self._avoided(goal, request, context))
        point, seed = case_base.columns.point(values, situation if retaining else None), None
        if not (request.frozen or request.observed):
            seed = self._episodes.seed(request.episode_id, request.agent_id) or self.chance(context).seed()
        query = Query(
            case_base,
            goal,
            self._indexes[goal.name],
            values,
            point,
            offer.slots,
            request.profile,
            request.frozen,
            self._learning.values,
            seed,
            offer.overlays,
            offer.overlays and case_base.columns.overlay(point, offer.overlays),  # type: ignore[arg-type]
            retaining and self._ignores_similarity and not request.explain,
        )
        estimates = self._learning.estimate(query)
        shared, place = estimates.value, partial(self._episodes.place, request.episode_id, request.agent_id)
        advice = self._learning.players.adjust(query, estimates, place, self._draws)
        baseline = _baseline(goal, offer, request)
        appraisal = Appraisal(offer, query, estimates, baseline, shared, advice, self._handicap(request))
        if not request.observed:
            among_options = offer.options is not None
            appraisal.recommendation = self._learning.baselines.recommend(
                query, estimates, baseline, among_options
            )
        return appraisal

    def _handicap(self, request: RetrieveCaseRequest) -> float | None:
        """It holds for the rest of the match, unless the target changes."""
        episode, target = self._episodes.episodes.get(request.episode_id), request.win_rate
        if request.observed:
            return None
        if episode and target in (None, episode.win_rate):
            if episode.handicap is not None:
                return episode.handicap
            target = episode.win_rate
        return None if target is None else self._learning.players.standings.handicap(request.profile, target)

    def _avoided(self, goal: Goal, request: RetrieveCaseRequest, context: Context) -> dict[int, str]:
        if request.observed or not self._learning.values.avoids_stalled_plans:
            return {}
        stalled = self.stalls.of(goal, None if request.frozen or context.private else self.draw(context))
        return {slot: f"its last {count} decisions got no result" for slot, count in stalled.items()}

    def choose(self, request: RetrieveCaseRequest, context: Context, appraisal: Appraisal) -> Chosen:
        if request.observed:
            return _observed(request.observed, appraisal.offer)
        if request.frozen:
            return _certain(self._frozen(appraisal), appraisal)
        chance = self.chance(context)
        chosen = self._by_policy(appraisal, chance)
        if appraisal.recommendation:
            chosen = _vetted(chosen, appraisal.recommendation, chance)
        if not ((appraisal.handicap or 0) > 0 or (appraisal.advice and appraisal.advice.exploited)):
            return chosen
        known = chosen.probabilities is not None
        probabilities = self._mixed(appraisal, chosen if known else _certain(chosen.position, appraisal))
        position = sample(probabilities, chance())
        return (
            Chosen(position, probabilities.item(position), probabilities) if known else Chosen(position, None)
        )

    def _frozen(self, appraisal: Appraisal) -> int:
        best = best_known(appraisal)
        if (appraisal.handicap or 0) <= 0:
            return best
        draw = self._learning.players.frozen_draw(appraisal.query)
        return sample(self._mixed(appraisal, _certain(best, appraisal)), draw)

    def _mixed(self, appraisal: Appraisal, chosen: Chosen) -> Floats:
        """The probabilities once the player's reading of us, and the target win rate, are allowed for."""
        assert chosen.probabilities is not None
        return self._learning.players.mix(
            appraisal.query,
            appraisal.estimates,
            appraisal.advice,
            appraisal.handicap or 0,
            chosen.probabilities,
        )

    def _by_policy(self, appraisal: Appraisal, chance: Chance) -> Chosen:
        policy, settings = self._learning.policy, self._case_base.settings
        if not self._stochastic:
            return Chosen(policy.choose(appraisal.estimates, settings, chance), None)
        probabilities: Floats = policy.probabilities(appraisal.estimates, settings)  # type: ignore[attr-defined]
        if self._draws:
            position = sample(probabilities, chance())
        else:
            position = policy.choose(appraisal.estimates, settings, chance)
        return Chosen(position, probabilities.item(position), probabilities)


def _vetted(proposal: Chosen, recommendation: Recommendation, chance: Chance) -> Chosen:
    """The policy's proposal, if it is let through, or else the recommended candidate."""
    vetoed = chance() >= recommendation.chances.item(proposal.position)
    position = recommendation.position if vetoed else proposal.position
    trial = recommendation.trial(proposal.position, vetoed)
    if proposal.probabilities is None:
        return Chosen(position, None, None, trial)
    probabilities = after_vetoes(proposal.probabilities, recommendation.chances, recommendation.position)
    return Chosen(position, probabilities.item(position), probabilities, trial)


def best_known(appraisal: Appraisal) -> int:
    """The frozen choice: the highest value, among the recommended candidate and those shown to be better.

    Ties go to the recommended one, then to the more similar case, then to the lowest id.
    """
    query, estimates, values = appraisal.query, appraisal.estimates, appraisal.estimates.value
    if recommendation := appraisal.recommendation:
        values = np.where(recommendation.safe(), values, -np.inf)
        if recommendation.value == values.max():
            return recommendation.position
    tied = leaders(values, estimates.similarity)

    def ids(position: int) -> tuple[bool, str, str]:
        case = estimates.neighbours.cases[query.candidates[position], 0]
        return case < 0, query.case_base.id(case) if case >= 0 else "", appraisal.offer.names[position]

    return tied[0] if len(tied) == 1 else min(tied, key=ids)


def _certain(position: int, appraisal: Appraisal) -> Chosen:
    probabilities = np.zeros(len(appraisal.offer.slots))
    probabilities[position] = 1.0
    return Chosen(position, 1.0, probabilities)


def _observed(observed: Observed, offer: Offer) -> Chosen:
    if observed.choice not in offer.names:
        kind = "option" if offer.options else "plan"
        raise InvalidArgument(f"observed.choice: {unknown(kind, observed.choice, offer.names)}")
    probability = observed.probability
    if probability is not None and not (math.isfinite(probability) and 0 < probability <= 1):
        raise InvalidArgument(f"observed.probability: {probability!r} is not above 0 and at most 1")
    return Chosen(offer.names.index(observed.choice), probability)


def _baseline(goal: Goal, offer: Offer, request: RetrieveCaseRequest) -> int:
    name = request.baseline
    if not name or name in offer.excluded:
        return -1
    if name not in offer.names:
        cause = unknown("option", name, offer.names) if offer.options else unknown_plan(goal, name)
        raise InvalidArgument(f"baseline: {cause}")
    return offer.names.index(name)
