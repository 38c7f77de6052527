import random

import pytest
from pytest import approx

import casemate_server
from casemate.errors import FailedPrecondition, InvalidArgument

TREE = {"unit": {"infantry": ["footman", "archer"], "siege": ["ballista"]}, "building": ["tower"]}
NUMBER = {"type": "number", "range": [0, 10]}
LEVELS = {"type": "levels", "values": ["low", "mid", "high", "top", "max"]}
TABLE = {"type": "table", "similarities": {"a": {"b": 0.7, "c": 0.2}, "c": {"a": 0.4}}, "otherwise": 0.1}
MAP = {"type": "position", "range": [[0, 30], [0, 40]]}


def planner_of(features, cases, plans=None, **learning):
    plans = plans or {case["plan"]: {"goal": "G"} for case in cases}
    learning = {"preset": "sarsa", "exploration": 0} | learning
    return casemate_server.embed(
        {"features": features, "plans": plans, "cases": cases, "learning": learning}, seed=1
    )


def frozen(planner, situation, **options):
    return planner.episode(frozen=True).retrieve("G", situation, **options)


@pytest.mark.parametrize(
    ("feature", "stored", "asked", "similarity"),
    [
        (NUMBER, 2, 5, 0.7),
        (NUMBER, 2, 500, 0),
        (NUMBER, 104, 105, 0.9),
        (NUMBER, -1e308, 1e308, 0),
        ({"type": "symbol"}, "a", "b", 0),
        ({"type": "symbol"}, 5, "5", 1),
        ({"type": "symbol"}, 5, 5.0, 1),
        ({"type": "boolean"}, "yes", True, 1),
        ({"type": "boolean"}, False, True, 0),
        (LEVELS, "low", "mid", 0.75),
        (TABLE, "b", "a", 0.7),
        (TABLE, "a", "b", 0.7),
        (TABLE, "a", "c", 0.4),
        (TABLE, "a", "z", 0.1),
        ({"type": "taxonomy", "tree": TREE}, "footman", "archer", 2 / 3),
        ({"type": "taxonomy", "tree": TREE}, "footman", "ballista", 1 / 3),
        ({"type": "taxonomy", "tree": TREE}, "footman", "infantry", 0.8),
        ({"type": "taxonomy", "tree": TREE}, "footman", "tower", 0),
        ({"type": "set"}, ["a", "b"], ["c", "b", "b"], 1 / 3),
        ({"type": "set"}, [], [], 1),
        (MAP, [0, 0], {"x": 3, "y": 4}, 0.9),
        ({"type": "position", "range": [[0, 9]] * 3, "radius": 6}, [0, 0, 0], [1, 2, 2], 0.5),
    ],
)
def test_measures(feature, stored, asked, similarity):
    planner = planner_of({"f": feature}, [{"plan": "p", "situation": {"f": stored}}])
    decision = frozen(planner, {"f": asked}, explain=True)
    assert decision.similarity == approx(similarity)
    assert decision.explanation.candidates[0].feature_similarities == approx({"f": similarity})
    assert frozen(planner, decision.case.situation).similarity == 1


@pytest.mark.parametrize(
    ("feature", "value", "cause"),
    [
        (NUMBER, "7", "expected a number"),
        (NUMBER, True, "expected a number"),
        (NUMBER, float("nan"), "not a finite"),
        (NUMBER, 10**400, "not a finite"),
        ({"type": "symbol"}, 2**53 + 1, r"2\^53"),
        ({"type": "symbol"}, ["a"], "expected a symbol"),
        ({"type": "symbol", "values": ["towers"]}, "tower", "did you mean 'towers'"),
        ({"type": "boolean"}, 2, "true or false"),
        (LEVELS, "hgh", "did you mean 'high'"),
        (MAP, [1, 2, 3], r"expected \[x, y\]"),
    ],
)
def test_a_bad_value_is_refused_by_name(feature, value, cause):
    with pytest.raises(InvalidArgument, match=f"situation.f: .*{cause}"):
        frozen(planner_of({"f": feature}, [{"plan": "p"}]), {"f": value})


def test_similarity_is_a_weighted_mean_over_the_features_on_either_side():
    features = {
        "a": NUMBER | {"weight": 3},
        "b": NUMBER,
        "c": NUMBER,
        "d": NUMBER | {"default": 4},
        "e": NUMBER,
    }
    planner = planner_of(features, [{"plan": "p", "situation": {"a": 1, "b": 1}}])
    assert frozen(planner, {"a": 2, "c": 1, "e": None}).similarity == approx((3 * 0.9 + 1) / 6)


def plain_similarity(features, one, other):
    total = weights = 0
    for name in one.keys() | other.keys():
        weight, a, b = features[name]["weight"], one.get(name), other.get(name)
        weights += weight
        if a is None or b is None:
            continue
        if features[name]["type"] == "number":
            total += weight * max(0, 1 - abs(a - b) / 10)
        else:
            total += weight * (
                a == b if features[name]["type"] == "symbol" else len({*a} & {*b}) / len({*a, *b})
            )
    return total / weights if weights else 1


@pytest.mark.parametrize("seed", range(15))
def test_the_scan_finds_what_comparing_every_case_finds(seed):
    chance = random.Random(seed)
    draws = {
        "number": lambda: chance.uniform(-2, 12) if seed % 2 else 5 + chance.random() / 50,
        "symbol": lambda: str(chance.randrange(3 if seed % 3 else 600)),
        "set": lambda: chance.sample("abcde", chance.randint(1, 3)),
    }
    kinds = [
        chance.choice([NUMBER] * 4 + [{"type": "symbol"}] * 2 + [{"type": "set"}]) for _ in range(1 + seed)
    ]
    features = {f"f{i}": kind | {"weight": chance.choice([0, 0.01, 1, 1, 7])} for i, kind in enumerate(kinds)}
    present = chance.choice([1, 1, 0.7])

    def situation():
        return {name: draws[each["type"]]() for name, each in features.items() if chance.random() < present}

    cases = [
        {"id": f"c{i}", "plan": f"p{i % 3}", "situation": situation()}
        for i in range(2500 if seed < 3 else 300)
    ]
    planner = planner_of(features, cases)
    for asked in [situation() for _ in range(5)]:
        for candidate in frozen(planner, asked, explain=True).explanation.candidates:
            own = [case["situation"] for case in cases if case["plan"] == candidate.plan_id]
            assert candidate.similarity == approx(
                max(plain_similarity(features, asked, each) for each in own), abs=1e-12
            )


def test_nearest_reads_the_standing_situation_and_borrows_only_in_a_new_one():
    cases = [
        {"plan": "here", "situation": {"x": 0}, "certainty": -0.2},
        {"plan": "there", "situation": {"x": 8}, "certainty": -0.9},
    ]
    planner = planner_of({"x": NUMBER}, cases, initial_certainty=-0.5)

    def values(x):
        return [each.value for each in frozen(planner, {"x": x}, explain=True).explanation.candidates]

    assert values(1) == [-0.2, -0.5]
    assert values(2) == [-0.2, -0.9]


def test_frozen_ties_go_to_the_more_similar_case_then_to_the_lowest_id():
    cases = [
        {"id": name, "plan": plan, "situation": {"x": x}, "certainty": -1}
        for name, plan, x in [("c", "p", 4), ("b", "q", 4), ("a", "r", 0)]
    ]
    assert frozen(planner_of({"x": NUMBER}, cases), {"x": 7}).case.id == "b"


def test_other_ties_go_to_chance_and_exploration_follows_epsilon():
    cases = [
        {"plan": plan, "certainty": certainty} for plan, certainty in zip("pqrs", [1, 1, 0, 0], strict=True)
    ]
    planner = planner_of({}, cases, exploration=0.2, learning_rate=0)
    chosen = [planner.episode().retrieve("G").plan.id for _ in range(2000)]
    assert [chosen.count(plan) / 2000 for plan in "pqrs"] == approx([0.45, 0.45, 0.05, 0.05], abs=0.035)


def test_optimism_tries_every_plan_before_it_settles():
    planner = planner_of({}, [{"plan": plan} for plan in "pqr"], policy="optimistic")
    chosen = []
    for _ in range(3):
        chosen.append(planner.episode().retrieve("G"))
        chosen[-1].succeeded(case_reward=0.5, end_episode=True)
    assert {decision.plan.id for decision in chosen} == set("pqr")


@pytest.mark.parametrize(("retain_below", "stored"), [(0, [0]), (0.9, [0, 1.5, 9]), (1, [0, 1, 1.5, 9])])
def test_a_situation_is_retained_only_below_the_threshold(retain_below, stored):
    planner = planner_of({"x": NUMBER}, [], {"p": {"goal": "G"}}, retain_below=retain_below)
    for x in (0, 1, 1.5, 9, 0):
        planner.episode().retrieve("G", {"x": x})
    assert [case.situation["x"] for case in planner.snapshot().cases] == stored


def test_at_the_cap_storing_stops_visibly_and_every_plan_still_gets_a_case():
    planner = planner_of({"x": NUMBER}, [], {"p": {"goal": "G"}, "q": {"goal": "G"}}, retain_limit=2)
    match = planner.episode()
    assert not any(match.retrieve("G", {"x": x}, plan_ids=["p"]).retention_full for x in (0, 5))
    decision = match.retrieve("G", {"x": 9}, plan_ids=["q"])
    assert (decision.retention_full, decision.case.situation, decision.case.plan_id) == (True, {"x": 5}, "q")
    assert planner.snapshot().full_goals == ["G"]


@pytest.mark.parametrize(
    ("feature", "condition", "holds", "fails"),
    [
        (NUMBER, {"min": 2, "max": 4}, 4, 4.5),
        (NUMBER, [1, 3], 3, 2),
        ({"type": "symbol"}, "towers", "towers", "walls"),
        ({"type": "boolean"}, False, 0, True),
        (LEVELS, {"min": "high"}, "top", "mid"),
        ({"type": "taxonomy", "tree": TREE}, "infantry", "archer", "ballista"),
        ({"type": "set"}, "armor", ["armor", "bows"], ["bows"]),
        ({"type": "set"}, [["armor", "bows"]], ["bows", "armor"], ["bows"]),
    ],
)
def test_requires_is_law(feature, condition, holds, fails):
    planner = planner_of({"f": feature}, [], {"p": {"goal": "G", "requires": {"f": condition}}})
    assert frozen(planner, {"f": holds}).plan.id == "p"
    for situation, found in [({"f": fails}, ""), ({}, "missing")]:
        with pytest.raises(FailedPrecondition, match=rf"p \(f must be .*, but is {found}"):
            frozen(planner, situation, plan_ids=["p"])
