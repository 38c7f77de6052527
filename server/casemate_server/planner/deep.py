"""Deep features: which of those that a game has put off computing could change a choice."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from casemate.errors import InvalidArgument
from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.casebase.features import Values
from casemate_server.definition.conditions import Comparison
from casemate_server.definition.definition import Definition
from casemate_server.definition.logic import Formula
from casemate_server.messages import AdvanceRequest, RetrieveCaseRequest
from casemate_server.names import quoted, unknown
from casemate_server.planner.candidates import NoPlanApplies
from casemate_server.planner.choosing import Chooser, best_known
from casemate_server.planner.requests import Context
from casemate_server.retrieval.estimators import Estimates, Query
from casemate_server.retrieval.policies import Chance
from casemate_server.state.state import Records

Guess = dict[str, Any]

# A feature that is never computed can never be found to matter. So each is asked for until a goal has
# seen it this often, and from then on with a chance of this number over the times seen.
_SURVEY = 32
# A choice that might lose less than this share of what is at stake is not worth a computation.
_TOLERANCE = 0.05
_ROWS_SAMPLED, _VALUES_TRIED, _NEIGHBOURS_TRIED = 1_024, 8, 3


class Observation(NamedTuple):
    """A situation with the deep features that have been computed, and the names of those that have not."""

    situation: dict[str, Any]
    values: Values
    pending: Collection[str]


def observation_of(definition: Definition, request: RetrieveCaseRequest | AdvanceRequest) -> Observation:
    situation, computed = request.situation or {}, request.computed or {}
    if not (request.deferred or computed):
        return Observation(situation, definition.reader.read(situation), ())
    for name in request.deferred:
        if name not in definition.features:
            raise InvalidArgument(f"deferred: {unknown('feature', name, definition.features)}")
    for name in computed:
        if name not in request.deferred:
            raise InvalidArgument(f"computed: {quoted(name)} is not among the deferred features")
    pending = {name for name in request.deferred if name not in computed and situation.get(name) is None}
    situation = computed | {name: value for name, value in situation.items() if value is not None}
    return Observation(situation, definition.reader.read(situation), sorted(pending))


class FeatureSelection:
    """Tries the estimator on values that the pending features might have."""

    def __init__(self, case_base: CaseBase, chooser: Chooser) -> None:
        self._case_base, self._definition, self._chooser = case_base, case_base.definition, chooser
        self._seen: Records[int] = case_base.state.records("deep features seen", int)
        self._deep = [name for name, feature in self._definition.features.items() if feature.deep]

    def note(self, query: Query) -> None:
        """Counts the deep features that a decision was made with."""
        for name in self._deep:
            if name in query.values:
                key = f"{query.goal.number} {name}"
                self._seen.put(key, self._seen.get(key, 0) + 1)

    def needs(self, request: RetrieveCaseRequest, context: Context, observation: Observation) -> list[str]:
        """The features to ask for next."""
        features, goal = self._definition.features, self._case_base.goal(request.goal)
        # No guess can stand for what each option's conditions, or the game's own choice, depended on.
        guessing = not (request.options or request.observed)
        if shallow := [name for name in observation.pending if not (guessing and features[name].deep)]:
            return shallow
        undecided = self._undecided(goal, request.plan_ids, observation)
        gates: dict[str, Guess] = {}
        for plan, parts in undecided.items():
            for part in parts:
                if not isinstance(part, Comparison):
                    # Under `not`, a feature that was left missing could put a forbidden plan on offer.
                    return [next(name for name in part.reads if name in observation.pending)]
                gates.setdefault(plan, {})[part.name] = part.example()
        probe = replace(request, explain=False)
        try:
            appraisal = self._chooser.appraise(probe, context)
        except NoPlanApplies:
            if not gates:
                raise
            return min(([*witness] for witness in gates.values()), key=len)
        query, estimates = appraisal.query, appraisal.estimates
        if len(query.candidates) + len(gates) < 2:
            return []
        if not (request.frozen or context.private):
            # Drawn apart from the policy's chance, which must not depend on what was asked.
            draw = Chance(~self._chooser.seed, self._chooser.draw(context))()
            seen = [self._seen.get(f"{goal.number} {name}", 0) for name in observation.pending]
            if surveyed := [
                name for name, n in zip(observation.pending, seen, strict=True) if draw * n < _SURVEY
            ]:
                return surveyed
        # A game's rewards may be far smaller than their stated range.
        tolerance = _TOLERANCE * min(self._case_base.settings.reward_scale, np.abs(estimates.value).max())
        choice = appraisal.offer.names[best_known(appraisal)]
        samples = {name: self._samples(goal, name) for name in observation.pending}
        samples = {name: values for name, values in samples.items() if values}
        typical = {name: values[0] for name, values in samples.items()}

        def loss(guess: Guess) -> float:
            return self._loss(replace(probe, situation=observation.situation | guess), context, choice)

        for plan, witness in gates.items():
            if (
                self._choice(replace(probe, situation=observation.situation | typical | witness), context)
                == plan
            ):
                return list(witness)
        # With the gated plans ruled out, only the others' values are in question.
        probe = replace(probe, plan_ids=[goal.plan_ids[slot] for slot in query.candidates.tolist()])
        worst, sway = 0.0, dict.fromkeys(samples, 0.0)
        for base in self._bases(typical, query, estimates) if len(query.candidates) > 1 else ():
            usual = loss(base)
            for name, values in samples.items():
                losses = [usual, *(loss(base | {name: value}) for value in values if value != base[name])]
                worst, sway[name] = max(worst, *losses), max(sway[name], max(losses) - min(losses))
            if worst > tolerance:
                # One at a time, since its value often settles the choice.
                return [max(sway, key=sway.__getitem__)]
        return []

    def _undecided(
        self, goal: Goal, plan_ids: list[str], observation: Observation
    ) -> dict[str, list[Formula]]:
        """By plan, the parts of its `requires` that pending features will decide."""
        return {
            plan: condition.undecided(observation.values, observation.pending)
            for plan in goal.slot_of
            if (condition := self._definition.requirements.get(plan)) and (not plan_ids or plan in plan_ids)
        }

    def _samples(self, goal: Goal, name: str) -> list[Any]:
        """A feature's typical value among the goal's situations, then its extremes or its other values."""
        columns, rows = self._case_base.columns, goal.situations.rows
        column = next(each for each in columns.all if each.name == name)
        rows = rows[:: len(rows) // _ROWS_SAMPLED + 1]
        rows = rows[~np.isnan(rows[:, column.start])]
        _, first, counts = np.unique(rows[:, column.start], return_index=True, return_counts=True)
        if column.numeric is not None and len(first) > 3:
            first = first[[len(first) // 2, 0, -1]]
        else:
            first = first[np.argsort(-counts, kind="stable")[:_VALUES_TRIED]]
        return [columns.situation(rows[row])[name] for row in first]

    def _bases(self, typical: Guess, query: Query, estimates: Estimates) -> Iterator[Guess]:
        """Whole sets of values to vary: the typical one, and those of the leading plans' nearest cases."""
        tried = [typical]
        yield typical
        leading = query.candidates[np.argsort(-estimates.value, kind="stable")[:_NEIGHBOURS_TRIED]]
        for case in estimates.neighbours.cases[leading, 0].tolist() if len(typical) > 1 else ():
            stored = self._case_base.columns.situation(self._case_base.point(case)) if case >= 0 else {}
            if (base := {name: stored.get(name, value) for name, value in typical.items()}) not in tried:
                tried.append(base)
                yield base

    def _choice(self, probe: RetrieveCaseRequest, context: Context) -> str:
        """The plan that would be chosen, or explored, if the situation were the probe's."""
        appraisal = self._chooser.appraise(probe, context)
        return appraisal.offer.names[self._chooser.choose(probe, context, appraisal).position]

    def _loss(self, probe: RetrieveCaseRequest, context: Context, choice: str) -> float:
        """What choosing that plan would lose, if the situation were the probe's."""
        appraisal = self._chooser.appraise(probe, context)
        estimates, best, position = (
            appraisal.estimates,
            best_known(appraisal),
            appraisal.offer.names.index(choice),
        )
        loss: float = estimates.value.item(best) - estimates.value.item(position)
        # Between equal values, such as those of seeded cases, similarity decides.
        if not loss and estimates.similarity[best] > estimates.similarity[position]:
            return self._case_base.settings.reward_scale
        return loss
