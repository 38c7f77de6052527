"""All that `casemate evaluate` finds."""

from typing import NamedTuple

from casemate_server import limits
from casemate_server.evaluation import comparing
from casemate_server.evaluation.cross_fitting import frozen_choices
from casemate_server.evaluation.intervals import Interval
from casemate_server.evaluation.matches import Matches
from casemate_server.evaluation.off_policy import Judgement, judge, too_few
from casemate_server.names import quoted
from casemate_server.planner.planner import Planner

# The latest so many decisions are judged.
_DECISIONS = 100_000
# More folds give models more like the one that ships. In a large log they differ little anyway.
_FOLDS, _FOLDS_IF_LARGE, _LARGE = 10, 5, 10_000


class Report(NamedTuple):
    matches: Matches
    logged: Interval | None
    frozen: Judgement
    baseline: comparing.AgainstBaseline | None
    variants: list[comparing.Variant]
    notes: list[str]


def evaluate(planner: Planner) -> Report:
    """Takes a copy that nothing else uses meanwhile."""
    matches, notes = Matches.of(planner, _DECISIONS), []
    after, cause = _last_unusable(planner, matches)
    if after and not too_few(later := Matches.of(planner, _DECISIONS, after)):
        notes.append(f"Only the latest {len(later.ends):,} matches count, since before them {cause}.")
        matches, cause = later, ""
    if not planner.learning.values.follows_log:
        cause = (
            f"the reviser {quoted(planner.case_base.settings.reviser)} learns step by step, as the papers'"
            " presets do, so it cannot be fitted again without a match."
            " Compare it in an A/B test, with `variant`"
        )
    if cause := cause or too_few(matches):
        frozen = Judgement(reason=cause)
    else:
        folds = _FOLDS if len(matches.decisions) <= _LARGE else _FOLDS_IF_LARGE
        frozen = judge(matches, frozen_choices(planner, matches, folds), "frozen play")
    if truncated := int(matches.ends["truncated"].sum()):
        notes.append(
            f"{truncated:,} of the matches were truncated, and count with what they had earned by then."
        )
    baseline = comparing.against_baseline(matches)
    return Report(matches, comparing.logged(matches), frozen, baseline, comparing.variants(matches), notes)


def _last_unusable(planner: Planner, matches: Matches) -> tuple[int, str]:
    """The number of the last decision that says nothing of today's play, and why. 0: there is none."""
    rows, case_base, found = matches.decisions, planner.case_base, [(0, "")]
    lost = rows["among_options"].copy()
    lost[list(matches.options)] = False
    for goal in case_base.goals.values():
        own = rows[rows["goal"] == goal.number]
        edited = own[goal.is_offered[own["plan"]] & (goal.versions[own["plan"]] != own["version"])]
        if len(edited):
            number, plan = edited[["number", "plan"]].item(-1)
            found.append((number, f"the plan {quoted(goal.plan_ids[plan])} had other steps"))
        if not case_base.definition.plan_features.keys() & goal.slot_of.keys():
            cause = (
                f"the options of {quoted(goal.name)} were not all logged: the log keeps those of its latest"
                f" {limits.LOGGED_OPTIONS:,} decisions with at most {limits.OPTIONS_LOGGED_WHOLE}"
            )
            found += [(int(row["number"]), cause) for row in rows[lost & (rows["goal"] == goal.number)][-1:]]
    return max(found)
