from contextlib import closing

import numpy as np
import pytest
from dashboard_support import duel, play_duels

import casemate
from casemate_server import embed
from casemate_server.formats import files
from casemate_server.history import slices
from casemate_server.history.certainties import weighted_cases
from casemate_server.history.preferences import plan_effects
from casemate_server.service.service import Service

WIN = {"goal": "Win"}


@pytest.fixture(
    scope="module", params=[{}, {"preset": "sarsa", "retain_below": 1}], ids=["adaptive", "sarsa"]
)
def taught(request):
    with embed(duel(**request.param)) as planner:
        play_duels(planner, 600)
        yield planner


def test_the_map_is_the_frozen_choice_and_flips_where_the_game_does(taught):
    found = taught.call("GetChoiceMap", WIN | {"x": "distance", "y": "weather"})
    assert (found["x_values"], found["y_values"]) == (list(range(11)), ["rain", "sun"])
    with taught.episode(frozen=True) as match:
        asked = [
            found["situation"] | {"distance": x, "weather": y} for y in ("rain", "sun") for x in range(11)
        ]
        assert found["plan_ids"] == [match.retrieve("Win", situation).plan.id for situation in asked]
    assert found["plan_ids"][:3] == ["rush"] * 3 and found["plan_ids"][-3:] == ["turtle"] * 3


def test_the_deciding_feature_matters_most(taught):
    distance, weather, ships = taught.call("GetFeatureImportance", WIN)["features"]
    assert distance["name"] == "distance" and distance["flips"] > 0.3 > weather.get("flips", 0)
    assert ships == {"name": "ships"}


def test_preferences_rank_the_plans_and_reads_change_nothing(taught):
    revision = taught.snapshot().revision
    first, second, never = taught.call("GetPreferences", WIN)["plans"]
    assert first["advantage"] >= second["advantage"] and first["evidence"] > 1 and first["uncertainty"] > 0
    assert first["best_share"] + second["best_share"] == pytest.approx(1)
    assert first["visits"] + second["visits"] == 600 and never == {"plan_id": "sail"}
    assert len(taught.call("ListSituations", WIN)["situations"]) > 5
    assert taught.snapshot().revision == revision


def test_a_plan_has_one_certainty(taught):
    lines = {line["plan_id"]: line["certainty"][-1] for line in taught.call("GetPlanHistory", WIN)["lines"]}
    for plan in taught.call("GetPreferences", WIN)["plans"][:2]:
        own = [case for case in taught.snapshot().cases if case.plan_id == plan["plan_id"]]
        mean = np.average([case.certainty for case in own], weights=[case.visits for case in own])
        assert plan["certainty"] == lines[plan["plan_id"]] == pytest.approx(mean)


def test_plans_are_compared_within_a_situation():
    gap = np.nan
    values = np.array([[9, 8, 7, gap], [1, 0, gap, gap], [1, 0, gap, gap], [gap, gap, gap, 20]])
    assert plan_effects(values) == pytest.approx([1, 0, -1, gap], abs=1e-6, nan_ok=True)


def test_a_sample_of_cases_gives_each_plans_certainty():
    cases = [
        {"plan": plan, "situation": {"distance": n / 100}, "certainty": n / size, "visits": 1 + n % 3}
        for plan, size in (("rush", 1000), ("turtle", 100))
        for n in range(size)
    ]
    with closing(Service(None)) as service:
        service.define(files.load(duel(preset="sarsa") | {"cases": cases}))
        planner = service.planner("").run(lambda planner: planner)
        sample = weighted_cases(planner.case_base, planner.case_base.goal("Win"), 64)
        means = sample.means(planner.learning.values.certainties(sample.cases))
    assert len(sample.cases) <= 64 and list(means.values()) == pytest.approx([0.5, 0.5], abs=0.02)


def test_preferences_follow_a_profile():
    with embed(duel()) as planner:
        for turn in range(160):
            profile, liked = [("ann", "rush"), ("bo", "turtle")][turn % 2]
            with planner.episode(profile=profile) as match:
                decision = match.retrieve("Win", {"distance": 1})
                decision.succeeded(case_reward=1.0 if decision.plan.id == liked else -1.0)
        best = [planner.call("GetPreferences", WIN | {"profile": name})["plans"][0] for name in ("ann", "bo")]
        lines = [planner.call("GetStrategy", {"profile": name})["preferred_line"] for name in ("ann", "bo")]
    assert [plan["plan_id"] for plan in best] == ["rush", "turtle"] and lines == [["rush"], ["turtle"]]


@pytest.mark.parametrize("ended", [True, False])
def test_the_strategy_has_the_long_run_shares(ended):
    with embed({"name": "x", "plans": {name: {"goal": "G"} for name in "abc"}}) as planner:
        for _ in range(100):
            match = planner.episode("e")
            match.retrieve("G", {}, plan_ids=["c"]).cancelled()
            for plan in "abbb":
                match.retrieve("G", {}, plan_ids=[plan]).succeeded()
            if ended:
                match.end()
        chain = planner.call("GetStrategy")
    assert {each["plan_id"]: each["share"] for each in chain["plans"]} == pytest.approx(
        {"b": 0.75, "a": 0.25}, abs=0.01
    )
    counts = {(each.get("source"), each.get("target")): each["count"] for each in chain["transitions"]}
    around = {(None, "a"): 100, ("b", None): 100} if ended else {(None, "a"): 1, ("b", "a"): 99}
    assert counts == {("a", "b"): 100, ("b", "b"): 200} | around and chain["preferred_line"] == ["a", "b"]


def test_every_kind_of_feature_can_be_an_axis():
    features = {
        "share": ({"type": "number", "range": [0, 0.001]}, 0.0005),
        "big": ({"type": "number", "range": [-1e12, 1e12]}, 7),
        "flag": ({"type": "boolean"}, True),
        "level": ({"type": "levels", "values": ["low", "high"]}, "low"),
        "kin": ({"type": "taxonomy", "tree": {"unit": ["archer", "knight"]}}, "archer"),
        "units": ({"type": "set", "values": ["a", "b"]}, ["a", "b"]),
        "at": ({"type": "position", "range": [[0, 9], [0, 9]]}, [1, 2]),
        "unsent": ({"type": "symbol"}, None),
    }
    document = duel() | {"features": {name: each[0] for name, each in features.items()}}
    del document["plans"]["sail"]
    with embed(document) as planner:
        for played in (False, True):
            for name in features:
                found = planner.call("GetChoiceMap", WIN | {"x": name})
                assert len(found["plan_ids"]) == len(found["x_values"]) > 0, (name, played)
            with planner.episode() as match:
                match.retrieve("Win", {name: each[1] for name, each in features.items()}).succeeded()
        assert len(planner.call("GetChoiceMap", WIN | {"x": "share"})["x_values"]) == 16
        assert len(planner.call("GetOverview")["features"]) == len(features)


@pytest.mark.parametrize(
    ("method", "request_", "message"),
    [
        ("GetPreferences", {"goal": "win"}, "did you mean 'Win'"),
        ("GetChoiceMap", WIN | {"x": "distanse"}, "x: unknown feature 'distanse'; did you mean"),
        ("GetChoiceMap", WIN | {"x": "ships", "y": "ships"}, "y: it must be another"),
        ("GetChoiceMap", WIN | {"x": "ships", "situation": {"distance": "far"}}, "expected a number"),
        ("GetMatch", {"episode_id": "e", "page_token": "x"}, "page_token"),
    ],
)
def test_a_bad_request_names_its_fault(method, request_, message):
    with embed(duel()) as planner, pytest.raises(casemate.InvalidArgument, match=message):
        planner.call(method, request_)


def test_play_goes_on_during_a_read_and_an_edit_ends_it():
    with closing(Service(None)) as service:
        service.define(files.load(duel()))

        def reading(planner, request):
            answer = yield lambda: service.call("RetrieveCase", WIN | {"episode_id": "e"})
            yield request["then"]
            return answer

        assert slices.read(service.planner(""), reading, {"then": None})["decision_id"]
        with pytest.raises(casemate.Aborted):
            slices.read(service.planner(""), reading, {"then": lambda: service.define(files.load(duel()))})
