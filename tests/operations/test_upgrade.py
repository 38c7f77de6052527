"""The stores of released versions open, and play goes on from where it stood."""

import json
import sqlite3
import zipfile
from contextlib import closing

import psycopg
import pytest
from make_upgrade_fixture import FOLDER

from casemate_server.formats import files
from casemate_server.service.service import Service
from casemate_server.storage import open_store


@pytest.fixture(params=sorted(FOLDER.glob("*.zip")), ids=lambda path: path.stem)
def release(request, tmp_path):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def assert_goes_on(service, release, names=("wargus", "skirmish")):
    expected = json.loads((release / "expected.json").read_text())
    for name in names:
        service.define(files.load(release / f"{name}.yaml"))
    # A certainty is the value that today's learner finds in the same play.
    assert [case | {"certainty": 0} for case in service.call("Snapshot", {})["cases"]] == [
        case | {"certainty": 0} for case in expected["cases"]
    ]
    assert [each["name"] for each in service.call("ListProfiles", {})["profiles"]] == ["alice"]
    for method, request, response in expected["calls"]:
        if request["case_base"] in names:
            assert service.call(method, request) | {"duplicate": 0} == response | {"duplicate": 0}
    decision = [response for method, _, response in expected["calls"] if method == "RetrieveCase"][-1]
    report = {"decision_id": decision["decision_id"], "outcome": "OUTCOME_FAILED", "end_episode": True}
    assert service.call("ReportOutcome", report)["revisions"]
    asked = {"episode_id": "new", "goal": "BuildArmy", "profile": "alice"}
    assert service.call("RetrieveCase", asked)["decision_id"].startswith("121-")
    if "skirmish" in names:
        tree = {"case_base": "skirmish", "episode_id": "tree"}
        assert len(service.call("GetTree", tree)["nodes"]) > 2
        assert service.call("EndEpisode", tree | {"final_reward": 1})["revisions"]


def test_its_data_folder(release):
    with closing(Service(open_store(release))) as service:
        assert_goes_on(service, release)


def test_its_backup(release):
    with closing(Service(None)) as service:
        service.call("Upload", {"upload_id": "u", "data": (release / "wargus.backup").read_bytes()})
        service.call("RestoreCaseBase", {"upload_id": "u"})
        assert_goes_on(service, release, ["wargus"])


def test_its_postgresql_tables_with_the_same_rows(release, postgres):
    url, place = postgres.new_store(), f"key >> 44, key & {(1 << 44) - 1}"
    with closing(sqlite3.connect(release / "casemate.db")) as source, psycopg.connect(url) as target:
        target.execute((release / "postgres.sql").read_text())
        target.execute(
            "INSERT INTO casemate_format VALUES (%s)", source.execute("PRAGMA user_version").fetchone()
        )
        columns = "name, first_part, last_part, checkpointed, checksum"
        last = (
            "coalesce((SELECT max(key) - (number << 44) FROM journal WHERE key >> 44 = number), checkpointed)"
        )
        target.cursor().executemany(
            f"INSERT INTO casemate_case_bases ({columns}, position) VALUES (%s, %s, %s, %s, %s, %s)",
            source.execute(f"SELECT {columns}, {last} FROM case_bases ORDER BY number"),
        )
        for table in ("parts", "journal"):
            rows = source.execute(f"SELECT {place}, checksum, content FROM {table}")
            target.cursor().executemany(f"INSERT INTO casemate_{table} VALUES (%s, %s, %s, %s)", rows)
    with closing(Service(open_store(url))) as service:
        assert_goes_on(service, release)


def test_once_opened_it_has_the_current_format_and_can_give_pages_back(release):
    open_store(release).close()
    with closing(sqlite3.connect(release / "casemate.db")) as database:
        assert list(database.execute("SELECT * FROM pragma_user_version, pragma_auto_vacuum")) == [(2, 2)]
