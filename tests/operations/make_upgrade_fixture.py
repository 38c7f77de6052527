"""Keeps a store of this release, which every later one must open.

    python tests/operations/make_upgrade_fixture.py

Run it just before a release. It replaces the fixture of the installed version, and no other.
"""

import json
import random
import tempfile
import zipfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from casemate_server import storage
from casemate_server.formats import files
from casemate_server.planner import durable
from casemate_server.service.service import Service

FOLDER = Path(__file__).with_name("upgrade")


def play(service):
    """Leaves decisions, an episode and a plan tree open. Returns the last calls and their answers."""
    chance, calls = random.Random(1), []

    def call(method, **request):
        calls.append((method, request, service.call(method, dict(request))))
        return calls[-1][2]

    for number in range(60):
        match = {"case_base": "wargus", "episode_id": f"match-{number}"}
        for turn in range(2):
            situation = {"enemy_defense": chance.choice(["towers", "walls"]), "knights": chance.randrange(7)}
            asked = {"goal": "BuildArmy", "situation": situation, "profile": chance.choice(["", "alice"])}
            decision = call("RetrieveCase", **match, **asked, request_id=str(turn))["decision_id"]
            if (number, turn) != (59, 1):
                report = {"outcome": "OUTCOME_SUCCEEDED", "case_reward": chance.uniform(-0.5, 0.5)}
                call("ReportOutcome", case_base="wargus", decision_id=decision, **report)
        if number < 59:
            call("EndEpisode", **match, final_reward=chance.choice([-1, 1]), request_id="end")
    situation = {"gold": 0, "barracks": 0, "footman": 0, "archer": 0, "enemy_bases": 1, "path_open": True}
    call("Advance", case_base="skirmish", episode_id="tree", goal="Win", situation=situation, request_id="1")
    return calls[-5:]


def main():
    durable.CHECKPOINT_BYTES = 30_000
    FOLDER.mkdir(exist_ok=True)
    path = FOLDER / f"{version('casemate')}.zip"
    with tempfile.TemporaryDirectory() as data, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        with closing(Service(storage.open_store(data))) as service:
            for name in ("wargus", "skirmish"):
                service.define(files.load(files.bundled(name)))
                archive.write(files.bundled(name), f"{name}.yaml")
            expected = {"calls": play(service), "cases": service.call("Snapshot", {})["cases"]}
            archive.writestr("expected.json", json.dumps(expected))
            archive.writestr("wargus.backup", service.call("BackUpCaseBase", {})["data"])
        archive.write(Path(data, "casemate.db"), "casemate.db")
        archive.write(Path(storage.__file__).with_name("postgres.sql"), "postgres.sql")
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
