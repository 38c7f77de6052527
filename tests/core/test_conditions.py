"""Conditions: connectives, strict bounds and comparisons of two features."""

import itertools
import operator
import random

import pytest

import casemate
import casemate_server
from casemate_server.definition.definition import define

LEVELS = {"type": "levels", "values": ["low", "mid", "high"]}
NUMBER = {"type": "number", "range": [0, 9]}
FEATURES = {
    "hp": NUMBER,
    "foe": NUMBER,
    "threat": LEVELS,
    "alert": LEVELS,
    "zone": {"type": "symbol"},
    "home": {"type": "symbol"},
    "bag": {"type": "set"},
    "price": {"type": "levels", "values": ["$", "$$", "$hp"]},
}


def document(requires, **features):
    return {"features": FEATURES | features, "plans": {"p": {"goal": "G", "requires": requires}}}


def judge(requires, situation, **features):
    """The failure in words, or nothing if the condition holds."""
    definition = define(document(requires, **features))
    condition, values = definition.requirements["p"], definition.reader.read(situation)
    return "" if condition.holds(values) else condition.failures(values)


@pytest.mark.parametrize(
    ("requires", "holding", "failing", "words"),
    [
        ({"hp": {"above": 3}}, {"hp": 3.001}, {"hp": 3}, "hp must be above 3, but is 3"),
        ({"threat": {"above": "low", "below": "high"}}, {"threat": "mid"}, {"threat": "high"}, "below high"),
        ({"not": {"zone": "sea"}}, {}, {"zone": "sea"}, "zone must not be \"sea\", but is 'sea'"),
        ({"zone": {"not": ["sea", "lava"]}}, {"zone": "hill"}, {"zone": "lava"}, "must not be one of"),
        ({"not": {"hp": 1, "foe": 2}}, {"hp": 1}, {"hp": 1, "foe": 2}, "is 1) or (foe must not be 2"),
        ({"any": [{"hp": 1}, {"foe": 2}]}, {"foe": 2}, {"hp": 0}, "is 0) or (foe must be 2, but is missing)"),
        ({"any": {"hp": 1, "foe": 2}}, {"foe": 2}, {}, ") or ("),
        ({"hp": {"min": 1, "not": 5}}, {"hp": 4}, {"hp": 5}, "hp must not be 5"),
        ({"hp": {"above": "$foe"}}, {"hp": 2, "foe": 1}, {"hp": 2, "foe": 2}, "above foe (2), but is 2"),
        ({"hp": {"min": 1, "max": "$foe"}}, {"hp": 2, "foe": 2}, {"hp": 2}, "at most foe (missing)"),
        ({"threat": {"min": "$alert"}}, {"threat": "mid", "alert": "low"}, {"alert": "mid"}, "alert ('mid')"),
        ({"zone": ["$home", "inn"]}, {"zone": "a", "home": "a"}, {"zone": "a", "home": "b"}, "be home ('b')"),
        ({"bag": "$zone"}, {"bag": ["a", "b"], "zone": "a"}, {"bag": ["b"], "zone": "a"}, "bag must be zone"),
        ({"zone": "$$home"}, {"zone": "$home"}, {"zone": "a", "home": "a"}, '"$home"'),
        ({"zone": ["$5", "$$"]}, {"zone": "$$"}, {"zone": "$"}, "one of"),
        ({"price": {"min": "$hp"}}, {"price": "$hp"}, {"price": "$$", "hp": 0}, "at least $hp"),
    ],
)
def test_what_holds_and_why_not(requires, holding, failing, words):
    assert judge(requires, holding) == "" and words in judge(requires, failing)


def test_features_named_like_connectives_stay_features():
    features = {"not": NUMBER, "any": {"type": "symbol"}}
    requires = {"not": {"min": 2}, "any": ["a", "b"]}
    assert judge(requires, {"not": 2, "any": "b"}, **features) == ""
    assert judge(requires, {"not": 1, "any": "b"}, **features) == "not must be at least 2, but is 1"


@pytest.mark.parametrize(
    ("requires", "message"),
    [
        ({"any": [{"hp": 1}, {"zoen": "a"}]}, r"requires\.any\[1\]\.zoen: unknown feature.*'zone'"),
        ({"any": []}, "empty"),
        ({"not": "hp"}, "expected a condition"),
        ({"hp": {"abvoe": 1}}, "'above'"),
        ({"hp": {"above": 1, "max": 1}}, "never holds"),
        ({"threat": {"above": "high"}}, "never holds"),
        ({"zone": {"above": "a"}}, "above and below need a number"),
        ({"hp": {"min": "$fo"}}, "unknown feature.*'foe'"),
        ({"hp": {"min": "$threat"}}, "differ in type"),
    ],
)
def test_a_slip_is_refused_with_its_place(requires, message):
    with pytest.raises(casemate.InvalidArgument, match=message):
        define(document(requires))


BOUNDS = {"min": operator.ge, "max": operator.le, "above": operator.gt, "below": operator.lt}


def drawn(rng, depth):
    """A random condition, and the same as a function."""
    kind = rng.choice(["bound", "two", "not", "any", "all"] if depth else ["bound", "two"])
    name, bound, limit = rng.choice(["hp", "foe"]), rng.choice(list(BOUNDS)), rng.randrange(3)
    if kind == "bound":
        return {name: {bound: limit}}, lambda s: name in s and BOUNDS[bound](s[name], limit)
    if kind == "two":
        return {"hp": {bound: "$foe"}}, lambda s: len(s) == 2 and BOUNDS[bound](s["hp"], s["foe"])
    written, tests = zip(*(drawn(rng, depth - 1) for _ in range(2)), strict=True)
    if kind == "not":
        return {"not": written[0]}, lambda s: not tests[0](s)
    return {kind: list(written)}, lambda s: {"any": any, "all": all}[kind](test(s) for test in tests)


def test_retrieval_and_plan_trees_agree_with_plain_logic():
    rng = random.Random(1)
    for _ in range(25):
        written, expected = drawn(rng, 3)
        source = document(written) | {"goals": {"T": {"success": written}}}
        source["plans"]["t"] = {"goal": "T"}
        definition = define(source)
        with casemate_server.embed(source) as planner:
            for hp, foe in itertools.product([None, 0, 1, 2], repeat=2):
                situation = {name: value for name, value in [("hp", hp), ("foe", foe)] if value is not None}
                holds = definition.requirements["p"].holds(definition.reader.read(situation))
                skipped = planner.episode().advance("T", situation).outcome == "succeeded"
                assert holds == skipped == expected(situation), (written, situation)


@pytest.mark.parametrize(("hp", "asked", "chosen"), [(1, 1, "other"), (0, 0, "other")])
def test_a_deep_feature_under_not_is_asked_for_when_it_decides(hp, asked, chosen):
    source = document({"hp": 1, "not": {"blocked": True}}, blocked={"type": "boolean", "deep": True})
    source["plans"]["other"] = {"goal": "G"}
    source["cases"] = [{"plan": "p", "certainty": 1}]
    calls = []
    with casemate_server.embed(source) as planner:
        match = planner.episode(frozen=True)
        decision = match.retrieve("G", {"hp": hp}, deep={"blocked": lambda: calls.append(1) or True})
    assert (len(calls), decision.plan.id) == (asked, chosen)
