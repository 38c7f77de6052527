"""Logs of play, written by hand."""

import numpy as np

from casemate_server.learning.default.basis import candidates
from casemate_server.learning.default.rows import sort_rows
from casemate_server.learning.default.screening import design_of
from casemate_server.learning.default.terms import TermsConfig, find_factors, single_groups
from casemate_server.learning.protocol import TERMINAL, Input, Play


def numbers(count):
    return tuple(Input(f"x{i}", i, 1.0, ((0.0, 1.0),)) for i in range(count))


def log(
    plan, reward, points=None, ending=TERMINAL, inputs=None, plans=None, goal=0, weight=1.0, gamma=0.9, **more
):
    """By default each row is a match of one decision, and each column of `points` is a number from 0 to 1."""
    plan = np.array(plan, np.int64)
    points = np.zeros((len(plan), 0)) if points is None else np.array(points, float)

    def column(values, kind=float):
        return np.broadcast_to(values, plan.shape).astype(kind)

    plans = plans or (int(plan.max()) + 1,)
    fields = {"reward_range": (-1.0, 1.0), "initial_value": 0.0} | more
    return Play(
        inputs=numbers(points.shape[1]) if inputs is None else inputs,
        plan_counts=plans,
        gamma=gamma,
        goal=column(goal, np.int64),
        plan=plan,
        points=points,
        offered=np.arange(max(plans)) < np.array(plans)[column(goal, np.int64), None],
        reward=column(reward),
        discount=column(gamma),
        ending=column(ending, np.int64),
        weight=column(weight),
        match=column(0, np.int64),
        step=column(0, np.int64),
        **fields,
    )


def design(play):
    """The sorted rows, and the main effects and curves at them."""
    rows, config = sort_rows(play, 1.0), TermsConfig()
    factors = find_factors(play.inputs, rows.points, config)
    groups = single_groups(factors, list(range(len(factors.variables))), config)
    return rows, design_of(rows, candidates(factors, groups))


def scores(model, *point, plans=2, goal=0):
    return model.score(goal, np.array([point], float), np.arange(plans), 0)
