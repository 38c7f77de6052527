"""The account of a choice: each candidate's value and nearest case, and why the others were left out."""

from casemate_server.learning.assembly import Learning
from casemate_server.learning.value_function import ValueFunction
from casemate_server.messages import (
    Explanation,
    ExplanationCandidate,
    ExplanationExcluded,
    ExplanationExpectedAction,
)
from casemate_server.planner.choosing import Appraisal, Chosen
from casemate_server.retrieval.similarity import feature_similarities


def explain(appraisal: Appraisal, chosen: Chosen, learning: Learning) -> Explanation:
    values, advice = learning.values, appraisal.advice
    candidates = [_candidate(appraisal, chosen, each, values) for each in range(len(appraisal.offer.slots))]
    candidates.sort(key=lambda each: (each.value, each.similarity, each.chosen), reverse=True)
    excluded = [ExplanationExcluded(name, reason) for name, reason in appraisal.offer.excluded.items()]
    expected = learning.players.named(advice.actions, advice.expected) if advice else []
    return Explanation(candidates, excluded, [ExplanationExpectedAction(*each) for each in expected])


def _candidate(
    appraisal: Appraisal, chosen: Chosen, position: int, values: ValueFunction
) -> ExplanationCandidate:
    offer, query, estimates = appraisal.offer, appraisal.query, appraisal.estimates
    case_base, slot, neighbours = query.case_base, offer.slots.item(position), estimates.neighbours
    similarity = estimates.similarity.item(position)
    if query.points is not None:
        query = query.only(position)
        neighbours = query.search()
        similarity = neighbours.similarity.item(slot, 0)
    candidate = ExplanationCandidate(
        plan_id=query.goal.plan_ids[slot],
        value=estimates.value.item(position),
        evidence=estimates.evidence.item(position),
        uncertainty=estimates.uncertainty.item(position),
        similarity=similarity,
        chosen=position == chosen.position,
        option_id=offer.names[position] if offer.options else "",
        probability=None if chosen.probabilities is None else chosen.probabilities.item(position),
    )
    if (case := neighbours.cases.item(slot, 0)) >= 0:
        candidate.nearest_case = case_base.show(case, values.certainty(case))
        candidate.feature_similarities = feature_similarities(
            case_base.columns, query.values, case_base.point(case)
        )
    return candidate
