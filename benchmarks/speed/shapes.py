"""Unusual case bases and matches, each at one size and at ten times that."""

import time

from benchmarks.reporting import heading, row
from benchmarks.speed.workload import DECISIONS_PER_MATCH, case_base, duration, points, reward, situations

import casemate_server

DECISIONS = 1_000


def usual(size, seed):
    return case_base(points(size, seed)), situations(points(DECISIONS, seed + 1))


def plan_per_case(size, seed):
    return case_base(points(size, seed), plans=size), usual(0, seed)[1]


def many_plans(size, seed):
    return case_base(points(2_000, seed), plans=size), usual(0, seed)[1]


def many_goals(size, seed):
    definition, asked = case_base(points(8 * size, seed), plans=8 * size), usual(0, seed)[1]
    definition["plans"] = {f"p{plan}": {"goal": f"G{plan % size}"} for plan in range(8 * size)}
    return definition, asked


def many_features(size, seed):
    return case_base(points(1_000, seed, size)), situations(points(DECISIONS, seed + 1, size))


def altered(size, seed, change):
    definition, asked = usual(size, seed)
    for situation in [case["situation"] for case in definition["cases"]] + asked:
        change(situation)
    return definition, asked


def mostly_symbols(size, seed):
    names = [f"f{column}" for column in range(2, 16)]
    definition, asked = altered(
        size, seed, lambda each: each.update({name: f"s{int(each[name] * 6)}" for name in names})
    )
    definition["features"] |= {name: {"type": "symbol"} for name in names}
    return definition, asked


def missing_features(size, seed):
    def drop_a_third(situation):
        for name in [name for name, value in situation.items() if int(value * 1e6) % 3 == 0]:
            del situation[name]

    return altered(size, seed, drop_a_third)


def play(planner, goals, asked, decisions, match_of):
    """The mean seconds for a retrieval and its report. `match_of` gives a turn's match, and if it ends it."""
    start = time.perf_counter()
    for turn in range(decisions):
        (name, ends), situation = match_of(turn), asked[turn % len(asked)]
        decision = planner.episode(name).retrieve(goals[turn % len(goals)], situation)
        decision.succeeded(case_reward=reward(decision.plan.id, situation), end_episode=ends)
    return (time.perf_counter() - start) / decisions


def short_matches(turn):
    return "match", (turn + 1) % DECISIONS_PER_MATCH == 0


def case_base_shape(make):
    def measure(size, seed):
        definition, asked = make(size, seed)
        goals = sorted({plan["goal"] for plan in definition["plans"].values()})
        with casemate_server.embed(definition, seed=1) as planner:
            return play(planner, goals, asked, DECISIONS, short_matches)

    return measure


def match_shape(decisions, match_of):
    def measure(size, seed):
        definition, asked = usual(1_000, seed)
        with casemate_server.embed(definition, seed=1) as planner:
            return play(planner, ["G"], asked, decisions * size, lambda turn: match_of(turn, size))

    return measure


SHAPES = {
    "cases": (1_000, case_base_shape(usual)),
    "cases, each with a plan of its own": (1_000, case_base_shape(plan_per_case)),
    "plans for one goal": (100, case_base_shape(many_plans)),
    "goals": (100, case_base_shape(many_goals)),
    "features": (20, case_base_shape(many_features)),
    "cases, 14 of 16 features symbols": (1_000, case_base_shape(mostly_symbols)),
    "cases, a third of the values missing": (1_000, case_base_shape(missing_features)),
    "decisions in one episode": (10_000, match_shape(1, lambda turn, size: ("match", turn == size - 1))),
    "open episodes": (1_000, match_shape(3, lambda turn, size: (str(turn % size), turn >= 2 * size))),
}


def at_two_sizes(seed, shrink):
    heading("shape", "size", "retrieve and report", "ten times the size", "growth")
    SHAPES["cases"][1](100, seed)
    for name, (size, measure) in SHAPES.items():
        size = max(size // shrink, 2)
        small, large = measure(size, seed), measure(10 * size, seed)
        row(name, f"{size:,}", duration(small), duration(large), f"{large / small:.1f} times")
