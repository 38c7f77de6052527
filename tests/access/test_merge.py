import io
import json
import shutil
from itertools import permutations

import msgspec
import pytest
from access_support import duel, play, values
from hypothesis import given, settings
from hypothesis import strategies as st

import casemate
from casemate_server import embed
from casemate_server.cli.managing import download, upload
from casemate_server.definition import experience
from casemate_server.formats import files
from casemate_server.learning import sample
from casemate_server.log.portable import Packed
from casemate_server.management import exports


def exported(planner):
    return json.loads(b"".join(download(planner, "ExportCaseBase", "")))


def trained(document, matches, winner="rush", seed=1, data=None):
    with embed(document, data, seed) as planner:
        play(planner, matches, winner)
        return exported(planner)


def merge(*documents):
    merged = exports.merge({str(number): files.load(each) for number, each in enumerate(documents)})
    return json.loads(msgspec.json.encode(merged))


def learned(document):
    return {case["id"]: (case["certainty"], case["visits"]) for case in document["cases"]}


def visits(document):
    return sum(case["visits"] for case in document["cases"])


def visits_by_case(document):
    return {case["id"]: case["visits"] for case in document["cases"]}


def by_hand(certainty, count):
    return duel() | {"cases": [{"id": "a", "plan": "rush", "certainty": certainty, "visits": count}]}


@pytest.mark.parametrize("preset", ["adaptive", "sarsa"])
def test_an_export_serves_again_with_the_same_answers(preset):
    with embed(duel(preset=preset)) as original:
        play(original, 90)
        play(original, 20, winner="turtle", situation={"x": 0.8, "map": "isles"})
        document = exported(original)
        with embed(document) as again:
            assert learned(exported(again)) == learned(document) and visits(document) == 110
            for x in (0, 1):
                assert values(again, x=x) == values(original, x=x)


def remembered(document):
    [whole] = trained(document, 0)["experience"]
    return whole["log"]["decisions"]["count"]


def test_certainties_are_weighed_by_their_visits():
    assert learned(merge(by_hand(1, 30), by_hand(0, 10))) == {"a": (0.75, 40)}
    assert learned(merge(by_hand(1, 30), by_hand(1, 30))) == {"a": (1, 30)}


def test_a_shared_start_counts_once_and_order_and_repetition_change_nothing():
    start = trained(by_hand(0.5, 7), 30)
    a, b, c = (trained(start, 10 * n, winner, n) for n, winner in enumerate(["rush", "turtle", "turtle"], 1))
    whole = merge(a, b, c)
    assert visits(whole) == 7 + 30 + 10 + 20 + 30 and remembered(whole) == 30 + 10 + 20 + 30
    for one, two, three in permutations([a, b, c]):
        assert merge(one, two, three, one) == whole
        assert merge(merge(one, two), three) == whole
        assert merge(merge(one, two), merge(two, three), whole) == whole
    assert learned(merge(a, start, by_hand(0.5, 7), b, c)) == learned(whole)
    assert learned(merge(a, start)) == learned(a)


def test_a_later_export_takes_the_place_of_an_earlier_one(tmp_path):
    earlier, later = (trained(duel(), 20, winner, data=tmp_path) for winner in ("rush", "turtle"))
    assert merge(earlier, later) == merge(later) and visits(later) == 40


def test_copies_of_a_data_folder_or_a_backup_are_told_apart(tmp_path):
    with embed(duel(), tmp_path / "a") as planner:
        play(planner, 30)
        backup = b"".join(download(planner, "BackUpCaseBase", ""))
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    copies = [trained(duel(), 10, data=tmp_path / name) for name in "ab"]
    with embed(duel(), tmp_path / "a") as planner:
        planner.call(
            "RestoreCaseBase", {"upload_id": upload(planner, "", io.BytesIO(backup)), "replace": True}
        )
        play(planner, 10)
        whole = merge(*copies, exported(planner))
    assert visits(whole) == remembered(whole) == 30 + 3 * 10


def test_clones_of_a_machine_both_count(tmp_path):
    trained(duel(), 30, data=tmp_path / "a")
    image = {path: path.read_bytes() for path in (tmp_path / "a").iterdir()}
    clones = []
    for matches in (10, 20):
        for path, content in image.items():
            path.write_bytes(content)
        clones.append(trained(duel(), matches, data=tmp_path / "a"))
    assert visits(merge(*clones)) == remembered(merge(*clones)) == 30 + 10 + 20


def test_a_retired_case_stays_out_of_an_earlier_merge():
    with embed(duel(), seed=1) as planner:
        play(planner, 20)
        merged = merge(exported(planner), trained(duel(), 20, seed=2))
        case = max(planner.snapshot().cases, key=lambda each: each.visits)
        planner.call("RetireCases", {"case_ids": [case.id], "confirm": True})
        for document in (duel() | {"description": "edited"}, merged):
            planner.call("UpdateCaseBase", {"file": {"text": json.dumps(document), "name": "duel.json"}})
        after = exported(planner)
    assert case.id not in learned(after)
    assert visits(after) == visits(merged) - learned(merged)[case.id][1]


@pytest.mark.parametrize(
    ("before", "after", "value"),
    [
        ({"type": "symbol", "values": ["orc", "elf"]}, {"values": ["elf"]}, "orc"),
        ({"type": "set", "values": ["orc", "elf"]}, {"values": ["elf"]}, ["elf", "orc"]),
        ({"type": "taxonomy", "tree": {"foe": ["orc", "elf"]}}, {"tree": {"foe": ["elf"]}}, "orc"),
    ],
)
def test_an_export_loads_though_a_stored_symbol_is_no_longer_listed(tmp_path, before, after, value):
    document = {"features": {"foe": before}, "plans": {"rush": {"goal": "Win"}}}
    with embed(document, tmp_path) as planner:
        planner.episode().retrieve("Win", {"foe": value}).succeeded(case_reward=0.5, end_episode=True)
    with embed(document | {"features": {"foe": before | after}}, tmp_path) as planner:
        cases, export = planner.snapshot().cases, exported(planner)
    for file in (export, merge(export, export)):
        with embed(file) as planner:
            assert planner.snapshot().cases == cases
            with pytest.raises(casemate.InvalidArgument, match="unknown value 'orc'"):
                planner.episode().retrieve("Win", {"foe": value})


def test_a_running_agent_takes_in_a_merge_once_and_keeps_its_newer_play(tmp_path):
    mine, theirs = trained(duel(), 20, data=tmp_path), trained(duel(), 50, seed=2)
    newer, merged = trained(duel(), 5, data=tmp_path), merge(mine, theirs)
    after = trained(merged, 0, data=tmp_path)
    assert visits_by_case(after) == visits_by_case(merge(newer, theirs))
    assert visits(after) == remembered(after) == 75
    for document in (merged | {"description": "edited"}, duel()):
        assert learned(trained(document, 0, data=tmp_path)) == learned(after)
    assert visits(merge(trained(merged, 10, data=tmp_path), trained(merged, 10, seed=3), theirs)) == 95


def test_what_a_person_changes_in_an_export_stands():
    document = trained(duel(), 30)
    changed, removed = document["cases"][0], document["cases"].pop()
    changed["certainty"] = -0.125
    for result in (trained(document, 0), merge(document)):
        assert visits_by_case(result) == visits_by_case(document) and removed["id"] not in learned(result)
        assert learned(result)[changed["id"]][0] == -0.125


def test_merged_agents_know_what_each_one_knew():
    documents = []
    for seed, (x, winner) in enumerate([(0.1, "rush"), (0.9, "turtle")]):
        with embed(duel(), seed=seed) as planner:
            play(planner, 40, winner, situation={"x": x})
            documents.append(exported(planner))
    with embed(merge(*documents)) as planner:
        low, high = values(planner, x=0.1), values(planner, x=0.9)
        assert low["rush"] > 0.5 > low["turtle"] and high["turtle"] > 0.5 > high["rush"]


def test_a_maze_is_still_solved_after_its_first_wanderings_are_forgotten(monkeypatch):
    monkeypatch.setattr(sample, "RECENT", 256)
    monkeypatch.setattr(sample, "BOUNDARY_STEP", 128)
    moves = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
    maze = {"features": {"at": {"type": "symbol"}}, "plans": {move: {"goal": "Go"} for move in moves}}

    def steps(planner, frozen=False):
        with planner.episode(frozen=frozen) as match:
            x = y = taken = 0
            while (x, y) != (4, 4) and taken < 100:
                decision = match.retrieve("Go", {"at": f"{x} {y}"})
                x, y = (min(max(a + b, 0), 4) for a, b in zip((x, y), moves[decision.plan.id], strict=True))
                taken += 1
                if not frozen:
                    decision.succeeded(case_reward=-1)
            match.end(truncated=taken == 100)
        return taken

    documents = []
    for seed in (1, 2):
        with embed(maze, seed=seed) as planner:
            for _ in range(80):
                steps(planner)
            documents.append(exported(planner))
    for document in (documents[0], merge(*documents)):
        with embed(document) as planner:
            assert steps(planner, frozen=True) == 8


def test_an_open_episode_goes_on_across_a_merge():
    theirs = trained(duel(), 30, seed=2)
    with embed(duel()) as planner:
        play(planner, 5)
        with planner.episode() as match:
            match.retrieve("Win", {"x": 0}).succeeded()
            planner.call("UpdateCaseBase", {"file": {"text": json.dumps(theirs), "name": "duel.json"}})
            match.retrieve("Win", {"x": 1}).succeeded()
            match.end(final_reward=1)
        matches = exported(planner)["experience"][0]["log"]["matches"]
    assert matches["count"] == 5 + 30 + 1
    last = {name: Packed(*column).array(36)[-1] for name, column in matches["columns"].items()}
    assert (last["decisions"], last["final_reward"]) == (2, 1)


@pytest.mark.parametrize(
    "damage",
    [
        {"decisions": 3},
        {"ticks": 1},
        {"cases": []},
        {"plans": [[]]},
        {"offers": ["|u1", "AAAA"]},
        {"offers": ["O", ""]},
    ],
)
def test_a_damaged_experience_is_refused_and_changes_nothing(damage):
    document = trained(duel(), 5)
    document["experience"][0]["log"] |= damage
    with embed(duel()) as planner:
        with pytest.raises(casemate.InvalidArgument, match=r"experience\.log"):
            planner.call("UpdateCaseBase", {"file": {"text": json.dumps(document)}})
        assert not planner.snapshot().cases


def test_files_that_mean_different_things_are_refused():
    edited = duel()
    edited["features"]["x"]["range"] = [0, 2]
    with pytest.raises(casemate.InvalidArgument, match=r"differ at features\.x\.range"):
        merge(duel(), edited)
    moved = by_hand(0, 1)
    moved["cases"][0]["plan"] = "turtle"
    with pytest.raises(casemate.InvalidArgument, match="another plan or situation"):
        merge(by_hand(0, 1), moved)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.integers(1, 9)), min_size=1, max_size=5))
def test_weights_add_up_to_every_visit_once(counts):
    weights = experience.weights(counts)
    assert sum(weights) == pytest.approx(sum(experience.joined(counts).values()))
    assert experience.weights(counts[::-1]) == weights[::-1]


def test_the_command_writes_a_file_that_serves(cli, tmp_path):
    for seed in (1, 2):
        (tmp_path / f"{seed}.json").write_text(json.dumps(trained(duel(), 25, "turtle", seed)))
    result = cli("merge", "1.json", "2.json", "-o", "all.yaml")
    assert "50 visits" in result.stdout, result.stderr
    with embed(tmp_path / "all.yaml") as planner:
        assert values(planner)["turtle"] > values(planner)["rush"]


def test_an_export_serves_again_though_an_edit_has_moved_a_case(tmp_path):
    gold = {"type": "number", "range": [0, 9]}
    for feature in (gold, gold | {"default": 9}, gold):
        with embed({"features": {"gold": feature}, "plans": {"rush": {"goal": "Win"}}}, tmp_path) as planner:
            planner.episode().retrieve("Win").succeeded(case_reward=0.5, end_episode=True)
            before, document = planner.snapshot().cases, exported(planner)
    with embed(document) as planner:
        after = planner.snapshot().cases
    assert [(case.situation, case.visits) for case in after] == [({"gold": 9}, 2), ({}, 1)]
    assert [case.certainty for case in after] == [case.certainty for case in before]
