import json

import pytest
from access_support import KEYS, TOKENS, TRANSPORTS, duel, minted, play, values
from hypothesis import given, settings
from hypothesis import strategies as st

import casemate
from casemate import wire
from casemate_server.access.callers import Caller, Role, in_own_episode
from casemate_server.service.methods import METHODS
from casemate_server.service.play import OPERATIONS

ALICE, BOB = (minted(case_base="duel", profile=name) for name in ("alice", "bob"))
ASK = {"episode_id": "match", "goal": "Win", "situation": {"x": 0.5}, "request_id": "1"}


def in_a_batch(server, token, method, request):
    kinds = {each.method: kind for kind, each in OPERATIONS.items()}
    if method not in kinds:
        return TRANSPORTS[0](server, token, method, request)
    [result] = TRANSPORTS[0](server, token, "Batch", {"operations": [{kinds[method]: request}]})["results"]
    if "error" in result:
        raise casemate.errors.from_code(**result["error"])
    return result[kinds[method]]


@pytest.fixture(params=[*TRANSPORTS, in_a_batch])
def call(host, request):
    server = host(duel("other"), duel(), keys=KEYS)
    return lambda *arguments: request.param(server, *arguments)


def test_it_can_name_no_other_case_base_or_profile(call):
    for name, method in wire.methods().items():
        for field in {"case_base", "profile"} & set(method.descriptor.input_type.fields_by_name):
            with pytest.raises(casemate.PermissionDenied):
                call(ALICE, name, {field: "other"})


def test_a_method_that_does_not_confine_it_is_closed(call):
    for name in (name for name, method in METHODS.items() if method.confine is None):
        with pytest.raises(casemate.PermissionDenied):
            call(ALICE, name, {})


def test_it_plays_its_own_case_base_by_default(call):
    call(ALICE, "RetrieveCase", ASK)
    assert call(TOKENS["read"], "Snapshot", {"case_base": "duel", "episode_id": "@alice/match"})["revision"]
    assert "cases" not in call(TOKENS["read"], "Snapshot", {"case_base": "other"})


def test_it_cannot_reach_another_players_match(call):
    hers = call(ALICE, "RetrieveCase", ASK)["decision_id"]
    report = {"decision_id": hers, "outcome": "OUTCOME_SUCCEEDED"}
    for episode in ("match", "@alice/match", "../@alice/match"):
        for method in ("EndEpisode", "Snapshot"):
            with pytest.raises(casemate.NotFound):
                call(BOB, method, {"episode_id": episode})
    with pytest.raises(casemate.NotFound):
        call(BOB, "ReportOutcome", report)
    assert call(BOB, "RetrieveCase", ASK)["decision_id"] != hers
    call(BOB, "EndEpisode", {"episode_id": "match"})

    assert call(ALICE, "RetrieveCase", ASK)["decision_id"] == hers
    assert not call(ALICE, "ReportOutcome", report).get("duplicate")
    with pytest.raises(casemate.NotFound):
        call(BOB, "ReportOutcome", report)
    assert call(ALICE, "ReportOutcome", report)["duplicate"]
    call(ALICE, "EndEpisode", {"episode_id": "match"})


@pytest.mark.parametrize("preset", ["adaptive", "sarsa", "paper"])
def test_it_teaches_nobody_else(host, preset):
    server = host(duel(preset=preset), keys=KEYS)
    with (
        casemate.connect(server.address, token=TOKENS["play"]) as studio,
        casemate.connect(server.address, token=ALICE) as alice,
    ):
        play(studio, 30, winner="rush", profile="bob")

        def shared():
            asked = [values(studio, profile, x) for profile in ("", "bob", "carol") for x in (0, 0.3, 1)]
            return studio.snapshot().to_dict()["cases"], asked

        before = shared()
        play(alice, 40, winner="turtle")
        play(alice, 5, winner="turtle", situation={"x": 0.25, "map": "her own"})
        assert shared() == before
        assert values(alice)["turtle"] > values(alice)["rush"]


def test_it_may_be_allowed_to_teach_all(host):
    server = host(duel(), keys=KEYS)
    with casemate.connect(server.address, token=minted(profile="alice", teaches="all")) as alice:
        play(alice, 20, winner="turtle")
    with casemate.connect(server.address, token=TOKENS["read"]) as reader:
        learned = values(reader)
    assert learned["turtle"] > learned["rush"]


names = st.text("a/@%2F é", min_size=1, max_size=5) | st.integers(250, 256).map("a".__mul__)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(names, names, names, names)
def test_no_two_profiles_share_an_episode_id(one, its_episode, other, others_episode):
    one, other = (Caller(Role.PLAY, profile=name) for name in (one, other))
    first = in_own_episode(one, {"episode_id": its_episode})["episode_id"]
    second = in_own_episode(other, {"episode_id": others_episode})["episode_id"]
    assert len(first) <= 256
    assert (first == second) == (one == other and its_episode == others_episode)
    assert second.startswith(one.episode_prefix) == (one == other)


def test_plan_trees_are_held_to_the_profile_too(call):
    document = duel()
    for plan in document["plans"].values():
        plan["steps"] = [{"action": "go"}]
    call(TOKENS["admin"], "UpdateCaseBase", {"file": {"text": json.dumps(document)}})
    [action] = call(ALICE, "Advance", ASK)["start"]
    done = {"episode_id": "match", "finished": [{"action_id": action["id"], "outcome": "OUTCOME_FAILED"}]}
    for episode in ("match", "@alice/match"):
        with pytest.raises(casemate.NotFound):
            call(BOB, "GetTree", {"episode_id": episode})
        with pytest.raises(casemate.NotFound):
            call(BOB, "Advance", done | {"episode_id": episode})
    assert call(ALICE, "GetTree", {"episode_id": "match"})["nodes"]
    call(ALICE, "Advance", done)
    call(ALICE, "EndEpisode", {"episode_id": "match", "final_reward": -1})
    assert "cases" not in call(TOKENS["read"], "Snapshot", {"case_base": "duel"})
