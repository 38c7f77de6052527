"""Small games for the default learner."""

from casemate_server import embed

NUMBER = {"type": "number", "range": [0, 1]}
SYMBOL = {"type": "symbol"}


def document(plans="abcd", features=None, cases=(), **learning):
    return {
        "features": features or {},
        "plans": {plan: {"goal": "G"} for plan in plans},
        "cases": list(cases),
        "learning": {"seed": 1} | learning,
    }


def game(*arguments, **keywords):
    return embed(document(*arguments, **keywords))


def play(planner, pays, situation=None, profile="", **asked):
    """One match of one decision. `pays` gives the final reward of a plan. Returns the plan."""
    with planner.episode(profile=profile) as match:
        decision = match.retrieve("G", situation or {}, **asked)
        decision.succeeded()
        match.end(final_reward=pays(decision.plan.id))
    return decision.plan.id


def wins(best, chance=None):
    """The best plan wins and the others lose: always, or 80% of the time given a source of `chance`."""
    return lambda plan: 1.0 if (plan == best) == (chance is None or chance.random() < 0.8) else -1.0


def frozen(planner, situation=None, profile="", goal="G"):
    return planner.episode(frozen=True, profile=profile).retrieve(goal, situation or {})


def certainties(planner, profile=""):
    return {case.id: case.certainty for case in planner.snapshot(profile=profile).cases}
