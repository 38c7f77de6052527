"""What a released version has learned opens whole, and plays as well as it did."""

import json
import zipfile

import msgspec
import pytest
from make_trained_fixture import FOLDER, GAMES, export, strength, walk

from casemate_server import embed
from casemate_server.formats import files
from casemate_server.management import exports


@pytest.fixture(params=sorted(FOLDER.glob("*.zip")), ids=lambda path: path.stem)
def release(request, tmp_path):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def restore(planner, release):
    planner.call("Upload", {"upload_id": "u", "data": (release / "games.backup").read_bytes()})
    planner.call("RestoreCaseBase", {"upload_id": "u", "replace": True})


def assert_as_strong(planner, release):
    expected = json.loads((release / "expected.json").read_text())
    assert {case.id: case.visits for case in planner.snapshot().cases} == expected["visits"]
    # Two standard errors of the 200 decisions.
    assert strength(planner) >= expected["strength"] - 0.04
    assert walk(planner, frozen=True) <= expected["steps"]


def test_its_backup_with_its_profile(release):
    with embed(GAMES) as planner:
        restore(planner, release)
        assert_as_strong(planner, release)
        assert strength(planner, "bob") >= json.loads((release / "expected.json").read_text())["bob"] - 0.04


def test_its_export(release):
    with embed(release / "export.json") as planner:
        assert_as_strong(planner, release)
        assert [case.id for case in planner.snapshot().cases if case.seeded] == ["hint"]


def test_its_merged_file(release):
    with embed(release / "merged.yaml") as planner:
        assert strength(planner) > 0.85 and walk(planner, frozen=True) == 8


def test_its_export_merges_with_a_later_one_and_counts_each_decision_once(release):
    with embed(GAMES) as planner:
        restore(planner, release)
        walk(planner)
        later = json.loads(export(planner))
    merged = exports.merge({"old": files.load(release / "merged.yaml"), "new": files.load(later)})
    with embed(json.loads(msgspec.json.encode(merged))) as planner:
        [whole] = json.loads(export(planner))["experience"]
        assert whole["log"]["decisions"]["count"] == sum(case.visits for case in planner.snapshot().cases)
