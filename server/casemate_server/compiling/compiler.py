"""From an open case base to the description of its compiled opponent."""

from typing import NamedTuple

from casemate_server.compiling import MOST_RULES, TOLERANCE
from casemate_server.compiling import description as d
from casemate_server.compiling.describing import Describer
from casemate_server.compiling.distilling import Fidelity, distill
from casemate_server.compiling.examples import examples_of
from casemate_server.planner.planner import Planner

# A goal's tree is fitted to at most so many situations, and to at most so many values in all.
_SITUATIONS, _VALUES = 20_000, 2_000_000


class Compiled(NamedTuple):
    opponent: d.Description
    # By goal.
    fidelity: dict[str, Fidelity]


def compile_opponent(
    planner: Planner, most_leaves: int = MOST_RULES, tolerance: float = TOLERANCE
) -> Compiled:
    """Each tree is the smallest whose share of the gain over chance is within `tolerance` of the best's."""
    definition = planner.case_base.definition
    describer = Describer(definition)
    features, goals, fidelity = tuple(describer.features.values()), [], {}
    for name, plans in definition.plans_by_goal.items():
        examples = examples_of(planner, name, min(_SITUATIONS, _VALUES // len(plans)), varied=True)
        tree, fidelity[name], _, gap, noise = distill(features, examples, most_leaves, tolerance)
        described = tuple(describer.plans[plan] for plan in plans)
        goals.append(d.Goal(name, described, tree, gap, fidelity[name].random_loss, noise))
    opponent = d.Description(
        definition.name, features, tuple(goals), describer.defaults, definition.settings.reward_range
    )
    return Compiled(opponent, fidelity)
