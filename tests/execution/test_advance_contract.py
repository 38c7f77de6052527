"""Advance through every transport, with the fields and the file that an outside program would use."""

import json
import urllib.error
import urllib.request
from contextlib import closing
from functools import partial

import pytest
from tree_support import Game, act, case_base, plan, sub

import casemate
import casemate_server
from casemate import errors
from casemate_server import limits
from casemate_server.access.callers import Caller, Role
from casemate_server.formats import files
from casemate_server.service.service import Service
from casemate_server.storage import open_store

ARGS = {"count": 15, "price": "$5", "at": [1.5, {"x": None}], "fast": True, "名": ""}
PLAIN = {
    "name": "plain",
    "plans": {
        "top": plan(
            "Win",
            sub("Army", id="army", args={"size": 3}),
            act("scout", after=[]),
            act("attack", after=["army"]),
        ),
        "army": plan("Army", act("train", args=ARGS)),
    },
}


def over_json(server):
    def call(method, request):
        url = f"{server.url}/casemate.v1.PlannerService/{method}"
        headers = {"Content-Type": "application/json"}
        try:
            with urllib.request.urlopen(
                urllib.request.Request(url, json.dumps(request).encode(), headers)
            ) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            with error:
                fault = json.load(error)
            raise errors.from_code(fault["code"].upper(), fault["message"]) from None

    return call


def in_a_batch(call):
    def batched(method, request):
        if method != "Advance":
            return call(method, request)
        [result] = call("Batch", {"operations": [{"advance": request}]})["results"]
        if "error" in result:
            raise errors.from_code(**result["error"])
        return result["advance"]

    return batched


@pytest.fixture(params=["embed", "grpc", "json", "batch"])
def call(request, host):
    if request.param == "json":
        yield over_json(host(PLAIN))
        return
    embedded = request.param == "embed"
    with casemate_server.embed(PLAIN) if embedded else casemate.connect(host(PLAIN).address) as planner:
        yield in_a_batch(planner.call) if request.param == "batch" else planner.call


def advance(call, *finished, **fields):
    reports = [{"action_id": each["id"], "outcome": "OUTCOME_SUCCEEDED"} for each in finished]
    return call("Advance", {"episode_id": "e", "goal": "Win", "finished": reports} | fields)


def test_a_file_of_nothing_but_plans_runs(call):
    train, scout = advance(call)["start"]
    assert (train["action"], train["args"], scout["action"]) == ("train", ARGS, "scout")
    assert not any(advance(call).get(field) for field in ("start", "stop"))
    [attack] = advance(call, train)["start"]
    assert advance(call, attack, scout)["outcome"] == "OUTCOME_SUCCEEDED"
    assert call("GetTree", {"episode_id": "e"})["nodes"][0]["state"] == "STATE_SUCCEEDED"
    call("EndEpisode", {"episode_id": "e", "final_reward": 1})
    assert [case["certainty"] > 0 for case in call("Snapshot", {})["cases"]] == [True, True]
    with pytest.raises(casemate.NotFound):
        call("GetTree", {"episode_id": "e"})


def test_a_resend_gets_the_first_answer_and_starts_nothing_twice(call):
    first = advance(call, request_id="1")
    assert advance(call, request_id="1") == first
    second = advance(call, first["start"][0], request_id="2")
    assert advance(call, first["start"][0], request_id="2") == second
    assert not advance(call, first["start"][0], request_id="3").get("start")
    with pytest.raises(casemate.AlreadyExists):
        advance(call, request_id="2")
    call("EndEpisode", {"episode_id": "e"})
    assert advance(call, request_id="1") == first
    with pytest.raises(casemate.NotFound):
        call("EndEpisode", {"episode_id": "e"})


def test_a_refused_call_changes_nothing(call):
    train, scout = advance(call)["start"]
    advance(call, scout)
    good = {"action_id": train["id"], "outcome": "OUTCOME_SUCCEEDED"}
    refusals = [
        ({"goal": "Wni"}, casemate.InvalidArgument, "did you mean 'Win'"),
        ({"episode_id": ""}, casemate.InvalidArgument, "episode_id"),
        ({"episode_id": "new", "goal": "", "finished": []}, casemate.InvalidArgument, "goal"),
        ({"situation": {"x": 1}}, casemate.InvalidArgument, "unknown feature 'x'"),
        ({"global_reward": 2}, casemate.InvalidArgument, "reward_range"),
        ({"global_reward": 0, "power": {"own": 1}}, casemate.InvalidArgument, "not both"),
        ({"finished": [good | {"case_reward": -7}]}, casemate.InvalidArgument, r"finished\[0\]\.case_reward"),
        ({"finished": [{"action_id": train["id"]}]}, casemate.InvalidArgument, "outcome"),
        ({"finished": [good, good | {"action_id": "nobody"}]}, casemate.NotFound, "nobody"),
        ({"finished": [good, good | {"outcome": "OUTCOME_FAILED"}]}, casemate.AlreadyExists, "different"),
        ({"episode_id": "new"}, casemate.NotFound, "its episode has ended"),
    ]
    before = call("GetTree", {"episode_id": "e"}), call("Snapshot", {})
    for fields, fault, message in refusals:
        with pytest.raises(fault, match=message):
            call("Advance", {"episode_id": "e", "goal": "Win", "finished": [good]} | fields)
    assert (call("GetTree", {"episode_id": "e"}), call("Snapshot", {})) == before


def test_a_tree_survives_a_killed_server(serve, tmp_path):
    (path := tmp_path / "plain.json").write_text(json.dumps(PLAIN))
    server = serve(path)
    with casemate.connect(server.address, timeout=60) as planner:
        first = advance(planner.call, request_id="1")
        server.kill()
        server.start()
        assert advance(planner.call, request_id="1") == first
        [attack] = advance(planner.call, *first["start"])["start"]
        assert advance(planner.call, attack)["outcome"] == "OUTCOME_SUCCEEDED"


def opened(source, folder=None):
    service = Service(open_store(folder))
    service.define(files.load(source))
    return closing(service)


def test_a_running_plan_keeps_its_steps_through_an_edit_and_a_restart(tmp_path):
    old = case_base({"p": plan("Win", act("a"), act("b", requires={"x": 1}), alive={"x": 1})}, "x")
    with opened(old, tmp_path) as service:
        game = Game(casemate.Planner(service), situation={"x": 1}, id="e")
        game.tick()
    with opened(case_base({"p": plan("Win", act("new"))}), tmp_path) as service:
        game.match, game.situation = casemate.Planner(service).episode("e"), {}
        assert game.tick("a") == ["b"]
        assert game.tick("b") == [] and game.last.outcome == "succeeded"
        assert game.tick() == ["new"]


def test_a_plan_is_not_blamed_for_a_subgoal_that_an_edit_removed():
    with opened(case_base({"p": plan("Win", act("a"), sub("Gone")), "gone": plan("Gone")})) as service:
        game = Game(casemate.Planner(service))
        game.tick()
        service.define(files.load(case_base({"p": plan("Win", act("a")), "q": plan("Win")})))
        assert game.tick("a") == ["q"] and game.certainties() == {"p": 0}


def test_an_episode_that_expires_after_a_restart_takes_its_trees_along(tmp_path, monkeypatch):
    with opened(PLAIN, tmp_path) as service:
        for agent in ("", "one", "two"):
            advance(service.call, agent_id=agent)
    monkeypatch.setattr(limits, "IDLE_SECONDS", -100)
    with opened(PLAIN, tmp_path) as service:
        service.call("RetrieveCase", {"episode_id": "other", "goal": "Win"})
        state = service.planner("").run(lambda planner: planner.state)
        assert not any(state.records(name, object) for name in ("trees", "tree nodes", "tree agents"))


def test_a_private_players_tree_is_their_own_and_teaches_no_shared_case():
    def as_player(name):
        return partial(service.call, caller=Caller(Role.PLAY, profile=name, private=True))

    with opened(PLAIN) as service:
        alice = as_player("alice")
        started = advance(alice)["start"]
        for stranger in (as_player("bob"), service.call):
            with pytest.raises(casemate.NotFound):
                stranger("GetTree", {"episode_id": "e"})
            with pytest.raises(casemate.NotFound):
                advance(stranger, *started)
        assert advance(alice, *advance(alice, *started)["start"])["outcome"] == "OUTCOME_SUCCEEDED"
        alice("EndEpisode", {"episode_id": "e", "final_reward": 1})
        assert not service.call("Snapshot", {}).get("cases")
