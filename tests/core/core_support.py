"""Small case bases whose numbers can be worked out on paper."""

import casemate_server

NUMBERS = {"learning_rate": 0.1, "discount": 0.8, "trace_decay": 0.5, "exploration": 0}


def one_plan_each(preset="sarsa", certainties=None, **learning):
    """Goals A to D, each with one plan and one seeded case that are named after it."""
    return {
        "plans": {goal.lower(): {"goal": goal} for goal in "ABCD"},
        "cases": [
            {"id": goal, "plan": goal.lower(), "certainty": (certainties or {}).get(goal, 0)}
            for goal in "ABCD"
        ],
        "learning": {"preset": preset} | NUMBERS | learning,
    }


def planner_of(preset="sarsa", certainties=None, **learning):
    return casemate_server.embed(one_plan_each(preset, certainties, **learning), seed=1)


def certainties(planner):
    """Those that are not 0."""
    return {case.id: case.certainty for case in planner.snapshot().cases if abs(case.certainty) > 1e-15}


def eligibilities(planner, match):
    return {
        case.id: case.eligibility for case in planner.snapshot(episode_id=match.id).cases if case.eligibility
    }
