import json
import random

import pytest
from learning_support import SYMBOL, certainties, document, frozen, game, play, wins

import casemate
from casemate_server import embed, limits

PRESETS = ["adaptive", "sarsa", "paper", "retaliate", "sim-td"]


def test_sixty_players_each_meet_their_weakness():
    chance, planner, right = random.Random(0), game(), []
    for match in range(30):
        for player in range(60):
            best = "abcd"[player % 4]
            plan = play(planner, wins(best, chance), profile=f"p{player}")
            right += [plan == best] * (match >= 19)
    assert sum(right) / len(right) >= 0.75


@pytest.mark.parametrize("preset", PRESETS)
def test_two_opposite_players_are_told_apart(preset):
    planner = game("ab", preset=preset)
    for _ in range(40):
        play(planner, wins("a"), profile="alice")
        play(planner, wins("b"), profile="bob")
    assert [frozen(planner, profile=name).plan.id for name in ("alice", "bob")] == ["a", "b"]
    shown = {case.plan_id: case.certainty for case in planner.snapshot(profile="bob").cases}
    assert shown["b"] == pytest.approx(frozen(planner, profile="bob").expected_reward, abs=0.1)
    assert shown["b"] > 0.5 > shown["a"]


def test_a_new_profile_starts_from_what_all_have_taught():
    planner = game()
    for match in range(100):
        play(planner, wins("c"), profile=f"p{match % 5}")
    assert frozen(planner, profile="new").expected_reward == frozen(planner).expected_reward > 0.8
    assert certainties(planner, "new") == certainties(planner)
    assert play(planner, wins("c"), profile="new") == "c"


def test_a_weakness_may_depend_on_the_situation():
    planner = game("ab", {"map": SYMBOL})
    best = {("alice", "isles"): "a", ("alice", "hills"): "b", ("bob", "isles"): "b", ("bob", "hills"): "a"}
    for _ in range(20):
        for (name, place), plan in best.items():
            play(planner, wins(plan), {"map": place}, name)
    assert {key: frozen(planner, {"map": key[1]}, key[0]).plan.id for key in best} == best


def test_a_profile_outlives_the_shared_log(monkeypatch):
    monkeypatch.setattr(limits, "LOGGED_DECISIONS", 160)
    planner = game("ab")
    for _ in range(20):
        play(planner, wins("b"), profile="away")
        play(planner, wins("a"), profile="here")
    for match in range(200):
        play(planner, wins("ab"[match % 2]), profile=f"p{match % 10}")
    play(planner, lambda plan: -1, profile="away", plan_ids=["b"])
    for match in range(20):
        play(planner, wins("ab"[match % 2]), profile=f"p{match % 10}")
    assert frozen(planner, profile="away").expected_reward > 0.5


@pytest.mark.parametrize("preset", ["adaptive", "sarsa"])
def test_profiles_are_listed_exported_and_deleted(preset, tmp_path):
    definition = document("ab", {"map": SYMBOL}, preset=preset)
    with embed(definition, data=tmp_path) as planner:
        for _ in range(10):
            play(planner, wins("b"), {"map": "isles"}, "bob")
            play(planner, wins("a"), {"map": "isles"}, "alice")
        planner.episode(profile="cancelled").retrieve("G", {}).cancelled()
        assert [(each.name, each.decisions) for each in planner.profiles()] == [("alice", 10), ("bob", 10)]
        page = planner.call("ListProfiles", {"page_size": 1})
        rest = planner.call("ListProfiles", {"page_token": page["next_page_token"]})
        assert [each["name"] for each in page["profiles"] + rest["profiles"]] == ["alice", "bob"]

        exported, shared = planner.export_profile("bob"), certainties(planner)
        of_b = [each for each in exported.corrections if each.plan_id == "b"]
        assert [each.situation for each in of_b] == [{}, {"map": "isles"}]
        case = of_b[1].case_id
        assert sum(each.amount for each in of_b) == pytest.approx(
            certainties(planner, "bob")[case] - shared[case]
        )

        with pytest.raises(casemate.FailedPrecondition, match="confirm"):
            planner.call("DeleteProfile", {"profile": "bob"})
        alice = certainties(planner, "alice")
        assert planner.delete_profile("bob") and not planner.delete_profile("bob")
    with embed(definition, data=tmp_path) as planner:
        assert [each.name for each in planner.profiles()] == ["alice"]
        assert certainties(planner, "bob") == certainties(planner) == shared
        assert certainties(planner, "alice") == alice
        for _ in range(10):
            play(planner, wins("a"), {"map": "isles"}, "alice")
        assert certainties(planner, "bob") == certainties(planner)
        with pytest.raises(casemate.NotFound, match="bob"):
            planner.export_profile("bob")
        with pytest.raises(casemate.InvalidArgument, match="profile"):
            planner.delete_profile("")


def test_a_long_export_comes_in_pages(monkeypatch):
    planner = game("a", {"map": SYMBOL})
    for place in range(30):
        play(planner, wins("a"), {"map": place}, "bob")
    whole = planner.export_profile("bob")
    monkeypatch.setattr(limits, "PAGE_BYTES", 5000)
    assert (
        len(planner.call("ExportProfile", {"profile": "bob"})["corrections"]) < len(whole.corrections) == 31
    )
    assert planner.export_profile("bob") == whole


def test_a_profile_past_the_limit_is_refused_until_one_is_deleted(monkeypatch):
    monkeypatch.setattr(limits, "PROFILES", 1)
    planner = game()
    play(planner, wins("a"), profile="alice")
    with pytest.raises(casemate.ResourceExhausted, match="profiles"):
        play(planner, wins("a"), profile="bob")
    planner.delete_profile("alice")
    play(planner, wins("a"), profile="bob")


def test_the_commands(host, cli):
    server = host(document())
    with casemate.connect(server.address) as planner:
        play(planner, wins("a"), profile="zoë")

    def run(*arguments):
        return cli("profiles", *arguments, "--address", server.address)

    assert "zoë" in run("list").stdout
    assert json.loads(run("export", "zoë").stdout)["decisions"] == 1
    assert "--yes" in run("delete", "zoë").stderr
    assert "Deleted" in run("delete", "zoë", "--yes").stdout
    assert "unknown" in run("delete", "zoë", "--yes").stderr
    assert json.loads(run("list", "--json").stdout) == []


@pytest.mark.parametrize("command", [["snapshot"], ["explain", "G"], ["report"]])
def test_a_command_refuses_a_mistyped_profile(host, cli, command):
    server = host(document())
    with casemate.connect(server.address) as planner:
        play(planner, wins("a"), profile="alice")
    refused = cli(*command, "--address", server.address, "--timeout", 120, "--profile", "alcie")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "unknown profile 'alcie'; did you mean 'alice'?" in refused.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_profile_is_imported_from_a_file_as_a_shell_saves_it(host, cli, tmp_path, encoding):
    server, saved = host(document()), tmp_path / "zoë.json"
    with casemate.connect(server.address) as planner:
        play(planner, wins("a"), profile="zoë")
        text = json.dumps(planner.export_profile("zoë").to_dict(), indent=2, ensure_ascii=False)
        saved.write_text(text, encoding, newline="\r\n")
        imported = cli("profiles", "import", saved, "--name", "zed", "--address", server.address)
        assert imported.stdout == "Imported 'zed', with 1 decision.\n"
        assert certainties(planner, "zed") == pytest.approx(certainties(planner, "zoë"))
