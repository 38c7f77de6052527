"""Brings what was learned in line with a definition, new or edited, and keeps all of it."""

import secrets
from typing import Any

import msgspec
import numpy as np

from casemate.errors import FailedPrecondition
from casemate_server import heap
from casemate_server.casebase.cases import CERTAINTY, EVIDENCE, PLAN, CaseBase
from casemate_server.casebase.columns import Placement, placements
from casemate_server.casebase.features import Measure, Numeric
from casemate_server.casebase.ids import unused
from casemate_server.definition.definition import Definition, define
from casemate_server.definition.features import Feature
from casemate_server.learning.assembly import settings_history
from casemate_server.log.log import POINTS
from casemate_server.names import digest, quoted
from casemate_server.planner import origins, seeds, sources
from casemate_server.state.state import Records, State
from casemate_server.state.table import Table

# What a case's evidence is cut to when its certainty has come to mean something else.
_WEAKENED = 1.0


def _facts(state: State) -> Records[Any]:
    """`edition` is the stored name of the settings' hash."""
    return state.records("case base", Any)


def stored_definition(state: State) -> Definition | None:
    """The definition that was last applied, without its cases."""
    document = _facts(state).get("definition")
    return None if document is None else define(msgspec.json.decode(document))


def rename(state: State, name: str) -> None:
    if (document := _facts(state).get("definition")) is not None:
        _facts(state).put("definition", msgspec.json.encode(msgspec.json.decode(document) | {"name": name}))
        set_source(state, "")


def source(state: State) -> str:
    """What `set_source` said of the stored definition, or nothing once it has been edited."""
    return str(_facts(state).get("source", ""))


def set_source(state: State, checksum: str) -> None:
    _facts(state).put("source", checksum)


def drawn_seed(state: State) -> int:
    """The seed that is used when the settings give none."""
    return int(_facts(state)["seed"])


@heap.uncollected()
def apply(state: State, definition: Definition, unchanged: seeds.Unchanged | None = None) -> None:
    """Raises FailedPrecondition for an edit that would lose something."""
    facts, document = _facts(state), msgspec.json.encode(definition.document())
    settings, seeded = (
        definition.settings,
        unchanged.fingerprint if unchanged else seeds.fingerprint(definition),
    )
    known = (facts.get("definition"), facts.get("seeds"), facts.get("edition"))
    if known == (document, seeded, digest(settings)):
        return
    if "seed" not in facts:
        facts.put("seed", secrets.randbits(63))
    _name_plans(state, definition)
    _place_features(state, definition)
    case_base = CaseBase(state, definition.bare())
    _fill_defaults(case_base)
    sources.start(state)
    intake = origins.Intake(case_base, definition)
    seeds.apply(case_base, definition, unchanged)
    intake.finish()
    _check_bound(case_base)
    former = settings_history(state).get(facts.get("edition", ""), settings)
    _weaken(case_base, everything=former.discount != settings.discount)
    settings_history(state).put(digest(settings), settings)
    set_source(state, "")
    facts.put("definition", document)
    facts.put("seeds", seeded)
    facts.put("edition", digest(settings))


def _name_plans(state: State, definition: Definition) -> None:
    """Gives each new goal a number and each new plan a slot. A renamed plan keeps its slot."""
    names = state.table("goals/names", 1, object)
    numbers = {name: number for number, name in enumerate(names.rows[:, 0])}
    for goal, plans in definition.plans_by_goal.items():
        if goal not in numbers and (former_goal := _former_name(state, numbers, definition, plans)):
            numbers[goal] = numbers.pop(former_goal)
            names.touch(numbers[goal])[0] = goal
        elif goal not in numbers:
            numbers[goal] = names.append(goal)
            state.table("goals/retained", 1, np.int64).append(0)
        table = state.table(f"goal/{numbers[goal]}/plans", 1, object)
        slots = {plan: slot for slot, plan in enumerate(table.rows[:, 0])}
        for plan in plans:
            former = definition.plans[plan].renamed_from
            if former in slots:
                if plan in slots:
                    # A plan that had this id has been removed, and its learning is not the renamed one's.
                    table.touch(slots[plan])[0] = unused(plan, table.rows[:, 0].tolist().__contains__)
                table.touch(slots[former])[0] = plan
            elif plan not in slots:
                table.append(plan)


def _former_name(state: State, numbers: dict[str, int], definition: Definition, plans: list[str]) -> str:
    """Of the goals that the definition no longer has, the one that had the most of these plans, if any."""
    ids = {*plans, *(definition.plans[plan].renamed_from for plan in plans)}
    shared = {
        goal: len(ids.intersection(state.table(f"goal/{number}/plans", 1, object).rows[:, 0]))
        for goal, number in numbers.items()
        if goal not in definition.plans_by_goal
    }
    return max(filter(shared.get, shared), key=shared.__getitem__, default="")


def _check_bound(case_base: CaseBase) -> None:
    """Learning would refuse every step from a certainty that is past the bound."""
    largest = np.abs(case_base.learned.data[:, CERTAINTY][case_base.in_use()]).max(initial=0)
    if largest > case_base.settings.bound:
        raise FailedPrecondition(
            f"learning.reward_range: it is too narrow for a certainty of {largest:.3g} that has been learned."
            " Keep it, or reset the plans first"
        )


def _situations(state: State, empty: bool = False) -> list[Table]:
    """Those of the cases, and of the log."""
    tables = (table for name, table in state.tables.items() if name.endswith("/situations") or name == POINTS)
    return [table for table in tables if table.size or empty]


def _place_features(state: State, definition: Definition) -> None:
    placed = placements(state)
    end = max((each.start + each.width for each in placed.values()), default=0)
    for name, feature in definition.features.items():
        measure, options = feature.measure, msgspec.to_builtins(feature.model_extra)
        width = len(measure.bounds) if isinstance(measure, Numeric) else 1
        former = placed.get(name)
        if former and (former.type, former.width) == (feature.type, width):
            if former.options != options:
                _recode(state, name, former, measure)
            placed.put(name, Placement(former.start, width, feature.type, options))
            continue
        if former and any(np.isfinite(each.rows[:, former.start]).any() for each in _situations(state)):
            raise FailedPrecondition(
                f"features.{name}: stored cases hold it as a {former.type}"
                f"{f' of {former.width} numbers' if former.width > 1 else ''}, so its type cannot change."
                " Give the new feature another name, or use a new data folder to start again"
            )
        placed.put(name, Placement(end, width, feature.type, options))
        end += width
    # The empty ones too, so that a refusal gives them their width back.
    for table in _situations(state, empty=True):
        if (missing := max(end, 1) - table.data.shape[1]) > 0:
            table.replace(np.pad(table.rows, ((0, 0), (0, missing)), constant_values=np.nan))


def _recode(state: State, name: str, former: Placement, measure: Measure) -> None:
    """Keeps stored numbers meaning the same, as when a level is put between two others."""
    old = Feature(type=former.type, **former.options).measure
    if not isinstance(old, Numeric) or former.width > 1:
        return
    for table in _situations(state):
        column = table.rows[:, former.start]
        present = ~np.isnan(column)
        stored, positions = np.unique(column[present], return_inverse=True)
        recoded = stored.copy()
        for position, value in enumerate(map(old.show, stored.tolist())):
            try:
                recoded[position] = measure.parse(value)
            except ValueError:
                raise FailedPrecondition(
                    f"features.{name}: stored cases have the value {quoted(value)}. Keep it, give the"
                    " feature another name, or use a new data folder to start again"
                ) from None
        if not np.array_equal(recoded, stored):
            rows = table.rows.copy()
            rows[present, former.start] = recoded[positions]
            table.replace(rows)


def _fill_defaults(case_base: CaseBase) -> None:
    """Cases that were stored without a feature take its default. The log keeps what was sent."""
    defaults = case_base.columns.point(case_base.definition.reader.defaults, {}, cap=np.inf)
    for table in _situations(case_base.state):
        if table.name != POINTS and np.isnan(table.rows[:, ~np.isnan(defaults)]).any():
            table.replace(np.where(np.isnan(table.rows) & ~np.isnan(defaults), defaults, table.rows))


def _weaken(case_base: CaseBase, everything: bool) -> None:
    """Cuts the evidence of plans whose steps changed, so that play corrects their certainties soon."""
    known: Records[str] = case_base.state.records("plan steps", str)
    for goal in case_base.numbered_goals:
        changed = list(range(len(goal.plan_ids))) if everything else []
        for plan, slot in goal.slot_of.items():
            steps = case_base.definition.plans[plan].steps
            key, version = (
                f"{goal.number}/{slot}",
                digest([step.model_dump(exclude_defaults=True) for step in steps]),
            )
            if known.get(key, version) != version:
                changed.append(slot)
            known.put(key, version)
        if changed:
            members = goal.members.rows[:, 0]
            cases = members[np.isin(case_base.places.data[members, PLAN], changed)].tolist()
            case_base.learned.touch_all(cases)
            learned = case_base.learned.data
            learned[cases, EVIDENCE] = np.minimum(learned[cases, EVIDENCE], _WEAKENED)
