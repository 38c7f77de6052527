"""What a valid case base file says that its author is unlikely to mean."""

from casemate_server.definition.definition import Definition
from casemate_server.definition.settings import PRESETS, Learning
from casemate_server.formats.spelling import lookalikes, loosely

_DEFAULT = PRESETS[Learning().preset]
# By setting: the part that would read it, the built-in choices that do not, and one that does.
_READERS = {
    "learning_rate": ("reviser", {_DEFAULT["reviser"]}, "sarsa"),
    "trace_decay": ("reviser", {_DEFAULT["reviser"], "q-learning"}, "sarsa"),
    "exploration": ("policy", {_DEFAULT["policy"], "greedy", "optimistic"}, "epsilon-greedy"),
}


def warnings(definition: Definition) -> list[str]:
    return [*_without_effect(definition), *_alike(definition), *_goals_spelt_twice(definition)]


def _without_effect(definition: Definition) -> list[str]:
    return [
        f"learning.{setting} has no effect, since the {part} {chosen!r} does not use it."
        f" Remove it, or set `{part}: {reader}`"
        for setting, (part, ignoring, reader) in _READERS.items()
        if getattr(definition.learning, setting) is not None
        and (chosen := getattr(definition.settings, part)) in ignoring
    ]


def _goals_spelt_twice(definition: Definition) -> list[str]:
    """A goal exists once a plan names it, so a slip would take that plan out of play unseen."""
    firsts: dict[str, str] = {}
    return [
        f"the goals {first!a} and {goal!a} are two, each with its own plans"
        for goal in definition.plans_by_goal
        if (first := firsts.setdefault(loosely(goal), goal)) != goal and not lookalikes([first, goal])
    ][:3]


def _alike(definition: Definition) -> list[str]:
    steps = [step for plan in definition.plans.values() for step in plan.steps]
    names = {
        "features": [*definition.features],
        "plans": [*definition.plans],
        "goals": [*definition.goals, *definition.plans_by_goal],
        "actions": [*definition.actions, *(step.action for step in steps if step.action)],
    }
    for feature, series in definition.cases.situations.items():
        names[f"values of {feature}"] = [each for each in series.distinct or () if isinstance(each, str)]
    return [
        f"the {kind} {one!a} and {other!a} look alike but are two, since their spaces or accents differ"
        for kind, texts in names.items()
        for one, other in lookalikes(texts)[:3]
    ]
