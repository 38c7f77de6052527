"""RetrieveCase: check, appraise, choose, open a decision, and reply."""

import math

from msgspec.structs import replace

from casemate.errors import InvalidArgument
from casemate_server import limits
from casemate_server.casebase.cases import VISITS, CaseBase
from casemate_server.learning.assembly import Learning
from casemate_server.learning.decisions import Choice, Record
from casemate_server.log.log import Log, offer_bits
from casemate_server.messages import Case, Plan, RetrieveCaseRequest, RetrieveCaseResponse
from casemate_server.names import digest, key_of
from casemate_server.planner.choosing import Appraisal, Chooser, Chosen
from casemate_server.planner.deep import FeatureSelection, observation_of
from casemate_server.planner.episodes import Episodes
from casemate_server.planner.explaining import explain
from casemate_server.planner.idempotency import REUSED, IdempotencyCache, encode, fingerprint
from casemate_server.planner.requests import Context, check_win_rate, power_ratio
from casemate_server.retrieval.estimators import Estimates, Query
from casemate_server.retrieval.retention import retain
from casemate_server.state.state import Records


class Answer(Record, frozen=True):
    """A response as it is kept for a resend, without what is large and can be found again."""

    # -1: the response has the whole of a case that is not stored.
    case: int
    plan_version: str
    response: RetrieveCaseResponse


class Retrieving:
    def __init__(
        self,
        case_base: CaseBase,
        log: Log,
        learning: Learning,
        chooser: Chooser,
        episodes: Episodes,
        answers: IdempotencyCache,
    ) -> None:
        self._case_base, self._log, self._learning = case_base, log, learning
        self._chooser, self._episodes, self._answers = chooser, episodes, answers
        self._selection = FeatureSelection(case_base, chooser)
        # By plan id, a digest of its message; and by digest, the messages, which responses share.
        self._versions: dict[str, str] = {}
        self._plans: dict[str, Plan] = {}
        # The messages that kept answers refer to, which may be older than the definition.
        self._answered_plans: Records[Plan] = case_base.state.records("answered plans", Plan)

    def retrieve(self, request: RetrieveCaseRequest, context: Context) -> RetrieveCaseResponse:
        _check(request)
        # A frozen choice leaves a mark only where a cooldown counts it.
        marks = not request.frozen or bool(request.episode_id and request.goal in self._chooser.repeats.spans)
        key = key_of(request.episode_id, request.request_id) if marks and request.request_id else ""
        content = fingerprint(request) if key else 0
        if key and (first := self._answers.first(key, content, REUSED, Answer)):
            return self._completed(first, self._answered_plans[first.plan_version])
        if request.deferred or request.computed:
            observation = observation_of(self._case_base.definition, request)
            request = replace(request, situation=observation.situation)
            if observation.pending and (needs := self._selection.needs(request, context, observation)):
                return RetrieveCaseResponse(needs=needs)
        answer = self._answer(request, context, marks)
        plan = self._plans[answer.plan_version]
        if key:
            if answer.plan_version not in self._answered_plans:
                self._answered_plans.put(answer.plan_version, plan)
            self._answers.keep(key, content, answer, context.owner)
        return self._completed(answer, plan)

    def _answer(self, request: RetrieveCaseRequest, context: Context, marks: bool) -> Answer:
        case_base, values, power = self._case_base, self._learning.values, power_ratio(request.power)
        shared = not (request.frozen or context.private)
        appraisal = self._chooser.appraise(request, context, retaining=shared)
        chosen = self._chooser.choose(request, context, appraisal)
        goal, slot = appraisal.query.goal, appraisal.offer.slots.item(chosen.position)
        estimates = appraisal.estimates.value.tolist()
        value, best = estimates[chosen.position], max(estimates)
        response = RetrieveCaseResponse(
            expected_reward=value,
            explored=value < best and not (request.frozen or request.observed),
            probability=chosen.probability,
            option_id=appraisal.offer.names[chosen.position] if request.options else "",
            explanation=explain(appraisal, chosen, self._learning) if request.explain else None,
        )
        situation = request.situation or {}
        query, found, position = appraisal.query, appraisal.estimates, chosen.position
        if query.points is not None:
            situation = situation | appraisal.offer.features(case_base, goal, position)
            query, found, position = *self._alone(query, position, situation if shared else None), 0
        if shared:
            case, response.similarity, response.retention_full = retain(query, found, position, situation)
            self._selection.note(query)
        else:
            case, response.similarity = found.neighbours.cases.item(slot, 0), found.similarity.item(position)
        number = 0
        if not request.frozen:
            choice = self._choice(request, context, appraisal, chosen)
            point = case_base.as_sent(query.point, situation).tobytes()
            decision = self._episodes.decide(request, context, choice, case, point, value, best, power)
            response.decision_id, number = decision.id, decision.number
            response.revisions = case_base.revisions()
        if marks and goal.name in self._chooser.repeats.spans:
            self._chooser.repeats.note(request.episode_id, context.agent_of(request), goal, slot, number)
        if case < 0:
            response.case = Case(goal=goal.name, plan_id=goal.plan_ids[slot], certainty=value, visits=0)
        else:
            visits = int(case_base.learned.data.item(case, VISITS))
            response.case = Case(certainty=values.certainty(case), visits=visits)
        return Answer(case, self._version(goal.plan_ids[slot]), response)

    def _alone(
        self, query: Query, position: int, spellings: dict[str, object] | None
    ) -> tuple[Query, Estimates]:
        """The chosen option as if it had been the situation, which is how it is retained and logged."""
        query = query.only(position)
        query.point = self._case_base.columns.point(query.values, spellings)
        return query, self._learning.estimate(query)

    def _choice(
        self, request: RetrieveCaseRequest, context: Context, appraisal: Appraisal, chosen: Chosen
    ) -> Choice:
        offer, goal = appraisal.offer, appraisal.query.goal
        slot, options = offer.slots.item(chosen.position), b""
        if offer.options and len(offer.options) <= limits.OPTIONS_LOGGED_WHOLE:
            options = encode((request.situation or {}, offer.options, chosen.position, appraisal.baseline))
        return Choice(
            goal=goal.number,
            plan=slot,
            version=goal.versions.item(slot),
            offered=offer_bits(offer.slots.tolist()),
            probability=math.nan if chosen.probability is None else chosen.probability,
            observed=request.observed is not None,
            among_options=offer.overlays is not None,
            options=options,
            baseline=offer.slots.item(appraisal.baseline) if appraisal.baseline >= 0 else -1,
            departed=appraisal.baseline not in (-1, chosen.position),
            agent=context.agent_of(request),
            draw=self._chooser.draw(context),
            seed=appraisal.query.seed or 0,
            handicap=appraisal.handicap,
            trial=chosen.trial,
        )

    def _version(self, plan_id: str) -> str:
        if plan_id not in self._versions:
            plan = self._case_base.definition.plans[plan_id]
            message = Plan(plan_id, plan.goal, [step.model_dump(exclude_unset=True) for step in plan.steps])
            self._versions[plan_id] = version = digest(message)
            self._plans[version] = message
        return self._versions[plan_id]

    def _completed(self, answer: Answer, plan: Plan) -> RetrieveCaseResponse:
        response, case = answer.response, answer.response.case
        response.plan = plan
        if case is not None and answer.case >= 0:
            response.case = self._case_base.show(answer.case, case.certainty or 0.0, case.visits)
        return response


def _check(request: RetrieveCaseRequest) -> None:
    if not (request.episode_id or request.frozen):
        raise InvalidArgument("episode_id: it is required, unless the retrieval is frozen")
    if request.frozen and request.observed:
        raise InvalidArgument("observed: a frozen retrieval records nothing")
    check_win_rate(request.win_rate)
