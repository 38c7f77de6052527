"""The file is the definition; the store holds what was learned."""

import copy
import random

import pytest
from pytest import approx

import casemate
import casemate_server
from casemate.errors import FailedPrecondition, InvalidArgument
from casemate_server.formats import files
from casemate_server.planner import unchanged
from casemate_server.service.service import Service

FIRST = {
    "name": "game",
    "features": {
        "gold": {"type": "number", "range": [0, 10]},
        "threat": {"type": "levels", "values": ["low", "high"]},
    },
    "plans": {"rush": {"goal": "Win", "steps": [{"action": "attack"}]}, "turtle": {"goal": "Win"}},
    "cases": [
        {"id": "Rush", "plan": "rush", "situation": {"gold": 1, "threat": "low"}, "certainty": 0.5},
        {"id": "Unused", "plan": "turtle", "situation": {"gold": 1, "threat": "low"}, "certainty": 0.2},
    ],
    "learning": {"preset": "sarsa", "seed": 1},
}
POOR, RICH = {"gold": 1, "threat": "low"}, {"gold": 9, "threat": "high"}


@pytest.fixture
def edited():
    return copy.deepcopy(FIRST)


@pytest.fixture
def reopen(tmp_path):
    def cases(definition):
        with casemate_server.embed(definition, data=tmp_path) as planner:
            return planner.snapshot().cases

    return cases


@pytest.fixture
def learned(tmp_path):
    with casemate_server.embed(FIRST, data=tmp_path) as planner:
        for plan, situation in [("rush", POOR)] * 4 + [("turtle", RICH)]:
            planner.episode().retrieve("Win", situation, plan_ids=[plan]).succeeded(
                case_reward=1, end_episode=True
            )
        return planner.snapshot().cases


def test_new_plans_features_weights_ranges_and_settings_keep_everything(learned, reopen, edited):
    edited["plans"]["boom"] = {"goal": "Expand"}
    edited["features"] = {"map": {"type": "position", "range": [[0, 1], [0, 1]]}} | edited["features"]
    edited["features"]["gold"] |= {"range": [0, 100], "weight": 4}
    edited["features"]["threat"]["values"] = ["none", "low", "mid", "high"]
    edited["learning"] = {"preset": "retaliate"}
    assert reopen(edited) == learned
    assert reopen(edited) == learned


def test_an_edit_applies(learned, tmp_path, edited):
    edited["features"]["gold"]["range"] = [0, 100]
    with casemate_server.embed(edited, data=tmp_path) as planner:
        decision = planner.episode(frozen=True).retrieve("Win", POOR | {"gold": 11}, plan_ids=["rush"])
    assert decision.similarity == approx(0.95)


def test_stored_situations_take_a_new_features_default(learned, reopen, edited):
    edited["features"]["race"] = {"type": "symbol", "default": "orc"}
    assert [case.situation for case in reopen(edited)] == [
        case.situation | {"race": "orc"} for case in learned
    ]


def test_a_removed_feature_returns_with_its_values(learned, reopen, edited):
    del edited["features"]["threat"], edited["cases"]
    assert all(list(case.situation) == ["gold"] for case in reopen(edited))
    assert {case.id: case for case in reopen(FIRST)} == {case.id: case for case in learned}


def test_a_removed_plans_cases_are_retired_and_return_with_it(learned, reopen, edited):
    del edited["plans"]["turtle"], edited["cases"][1]
    assert [case.id for case in reopen(edited)] == ["Rush"]
    assert reopen(FIRST) == learned


def test_renamed_from_carries_cases_over(learned, reopen, edited):
    edited["plans"]["wall"] = edited["plans"].pop("turtle") | {"renamed_from": "turtle"}
    edited["cases"][1]["plan"] = "wall"
    for _ in range(2):
        found = reopen(edited)
        assert [case.plan_id for case in found] == ["rush", "wall", "wall"]
        assert [case.certainty for case in found] == [case.certainty for case in learned]


def test_a_seeded_certainty_is_only_a_starting_value(learned, reopen, edited):
    for seed in edited["cases"]:
        seed["certainty"] = -0.7
    assert [case.certainty for case in reopen(edited)[:2]] == [learned[0].certainty, -0.7]


def test_a_seed_that_is_taken_out_stays_only_if_it_learned(learned, reopen, edited):
    del edited["cases"]
    assert [(case.id, case.seeded) for case in reopen(edited)] == [("Rush", False), (learned[2].id, False)]


def test_a_seed_adopts_the_case_that_play_retained_and_can_be_moved_or_renamed(learned, reopen, edited):
    edited["cases"].append({"id": "Late", "plan": "turtle", "situation": RICH})
    edited["cases"][0]["situation"]["gold"] = 2
    edited["cases"][1]["id"] = "Renamed"
    found = reopen(edited)
    assert [(case.id, case.situation["gold"]) for case in found] == [("Rush", 2), ("Renamed", 1), ("Late", 9)]
    assert [case.certainty for case in found] == [case.certainty for case in learned]


@pytest.mark.parametrize(
    ("feature", "cause"),
    [
        ({"type": "symbol"}, "type cannot change.*another name"),
        ({"type": "levels", "values": ["low", "top"]}, "'high'"),
    ],
)
def test_an_edit_that_would_lose_something_is_refused_and_changes_nothing(
    learned, reopen, edited, feature, cause
):
    edited["features"]["threat"] = feature
    with pytest.raises(FailedPrecondition, match=f"features.threat: .*{cause}"):
        reopen(edited)
    assert reopen(FIRST) == learned


@pytest.mark.parametrize(("change", "evidence"), [("steps", 1), ("discount", 1), ("exploration", 4)])
def test_evidence_is_weakened_when_certainties_change_meaning(learned, tmp_path, edited, change, evidence):
    if change == "steps":
        edited["plans"]["rush"]["steps"].append({"action": "retreat"})
    else:
        edited["learning"][change] = 0.5
    with casemate_server.embed(edited, data=tmp_path) as planner:
        decision = planner.episode(frozen=True).retrieve("Win", POOR, plan_ids=["rush"], explain=True)
    assert decision.explanation.candidates[0].evidence == evidence
    assert decision.case == learned[0]


def test_an_open_decision_finishes_under_the_definition_it_began_with(tmp_path, edited):
    request = {"episode_id": "e", "goal": "Win", "situation": POOR, "plan_ids": ["rush"], "request_id": "1"}
    with casemate_server.embed(FIRST, data=tmp_path) as planner:
        first = planner.call("RetrieveCase", request)
    edited["learning"] |= {"learning_rate": 1, "reward_range": [-9, 9]}
    edited["plans"]["rush"]["steps"] = []
    with casemate_server.embed(edited, data=tmp_path) as planner:
        assert planner.call("RetrieveCase", request) == first
        report = {"decision_id": first["decision_id"], "outcome": "OUTCOME_FAILED", "end_episode": True}
        with pytest.raises(InvalidArgument, match=r"\[-1, 1\]"):
            planner.call("ReportOutcome", report | {"global_reward": 5})
        planner.call("ReportOutcome", report)
        assert planner.snapshot().cases[0].certainty == approx(0.5 + 0.1 * (-1 - 0.5))


def test_play_goes_on_after_an_edit_that_added_a_feature_was_refused(edited):
    service = Service(None)
    service.define(files.load(FIRST | {"cases": []}))
    edited["features"]["new"] = {"type": "symbol"}
    edited["experience"] = [{"revisions": {"far": 1}, "cases": {}, "learner": {"unheard of": 1}}]
    with pytest.raises(InvalidArgument, match="experience"):
        service.define(files.load(edited | {"cases": [], "learning": {}}))
    planner = casemate.Planner(service)
    for situation in (POOR, RICH, POOR):
        assert planner.episode().retrieve("Win", situation).case.situation == situation


def test_play_does_not_reuse_the_id_of_a_case_that_an_edit_moved(learned, tmp_path, edited):
    moved = learned[2]
    edited["cases"].append({"id": moved.id, "plan": "turtle", "situation": {"gold": 5, "threat": "low"}})
    with casemate_server.embed(edited, data=tmp_path) as planner:
        decision = planner.episode().retrieve("Win", RICH, plan_ids=["turtle"])
        decision.succeeded(end_episode=True)
        assert decision.case.id == f"{moved.id}~2"
    with casemate_server.embed(edited | {"description": "edited again"}, data=tmp_path) as planner:
        cases = {case.id: case for case in planner.snapshot().cases}
    assert (cases[moved.id].situation["gold"], cases[moved.id].certainty) == (5, moved.certainty)
    assert cases[f"{moved.id}~2"].situation == RICH


@pytest.mark.parametrize("seed", range(6))
def test_ids_stay_apart_through_any_edits_and_play(tmp_path, seed):
    chance, ids = random.Random(seed), {"One", "Two"}
    for _ in range(25):
        plans = chance.sample(["rush", "turtle", "raid"], chance.randint(2, 3))
        cases = [
            {"id": name, "plan": chance.choice(plans), "situation": {"gold": chance.choice([0, 5, 10])}}
            for name in chance.sample(sorted(ids), chance.randint(0, 2))
        ]
        document = FIRST | {"plans": {plan: {"goal": "Win"} for plan in plans}, "cases": cases}
        with casemate_server.embed(document, data=tmp_path) as planner:
            for _ in range(2):
                situation, plan = {"gold": chance.choice([0, 5, 10])}, chance.choice(plans)
                planner.episode().retrieve("Win", situation, plan_ids=[plan]).succeeded(end_episode=True)
            live = [case.id for case in planner.snapshot().cases]
        assert len(set(live)) == len(live)
        ids.update(live)


@pytest.mark.parametrize("preset", ["sarsa", "adaptive"])
@pytest.mark.parametrize("seed", range(4))
def test_passing_over_unchanged_cases_changes_no_edit(monkeypatch, seed, preset):
    find, passed_over = unchanged.find, []

    def counting(*arguments):
        found = find(*arguments)
        passed_over.extend(found.cases[found.cases >= 0] if found else ())
        return found

    def history():
        chance, service, ids, cases = random.Random(seed), Service(None), ["One", "Two", "Three"], {}
        planner, features = casemate.Planner(service), FIRST["features"] | {"foe": {"type": "symbol"}}

        def situation():
            return {"gold": chance.choice([0, 5, 10]), "foe": chance.choice("abc")}

        for _ in range(30):
            plans = chance.sample(["rush", "turtle", "raid"], chance.choice([2, 3, 3]))
            for name in chance.sample(ids, 2):
                cases[name] = {"id": name, "plan": chance.choice(plans), "situation": situation()}
                cases[name]["certainty"] = chance.choice([None, 0.5])
            cases.pop(chance.choice(ids), None)
            listed = {
                (it["plan"], *it["situation"].values()): it for it in cases.values() if it["plan"] in plans
            }
            document = {"name": "game", "features": features, "learning": {"preset": preset, "seed": 1}}
            document |= {"plans": {plan: {"goal": "Win"} for plan in plans}, "cases": list(listed.values())}
            service.define(files.load(document))
            for _ in range(2):
                planner.episode().retrieve("Win", situation()).succeeded(case_reward=1, end_episode=True)
            live = planner.snapshot().cases
            ids = sorted({*ids, *(case.id for case in live)})
            if chance.random() < 0.2:
                planner.call("RetireCases", {"case_ids": [chance.choice(live).id], "confirm": True})
            yield live

    monkeypatch.setattr(unchanged, "find", counting)
    quick = list(history())
    monkeypatch.setattr(unchanged, "find", lambda *_: None)
    assert quick == list(history()) and len(passed_over) > 30
