import gzip
import io
import json
import sys
import threading
from contextlib import closing, nullcontext

import pytest
import yaml
from access_support import TRANSPORTS, duel, play, values

import casemate
from casemate_server import embed, limits
from casemate_server.cli.managing import download, upload
from casemate_server.formats import files
from casemate_server.management import backups
from casemate_server.planner import durable
from casemate_server.service.service import Service
from casemate_server.storage import open_store
from casemate_server.storage.sqlite import SqliteJournal

SEED = {"id": "opening", "plan": "rush", "situation": {"x": 0}, "certainty": 0.25}
ADDED = {"id": "mine", "plan_id": "turtle", "situation": {"x": 1}, "certainty": 0.5}


def cases(planner):
    return {case.id: (case.plan_id, case.certainty, case.visits) for case in planner.snapshot().cases}


def update(planner, document):
    return planner.call("UpdateCaseBase", {"file": {"text": yaml.safe_dump(document, sort_keys=False)}})


def backup(planner):
    return b"".join(download(planner, "BackUpCaseBase", ""))


def restore(planner, content, **request):
    upload_id = upload(planner, "", io.BytesIO(content))
    return planner.call("RestoreCaseBase", request | {"upload_id": upload_id})


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_case_base_is_created_updated_and_deleted_while_serving(host, tmp_path, transport):
    server = host(data=tmp_path)

    def call(method, **request):
        return transport(server, None, method, request)

    file = {"name": "duel.json", "text": json.dumps(duel())}
    with pytest.raises(casemate.NotFound):
        call("UpdateCaseBase", file=file)
    assert call("CreateCaseBase", file=file)["summary"]["plans"] == 2
    with pytest.raises(casemate.AlreadyExists):
        call("CreateCaseBase", file=file)
    assert call("ListCaseBases") == {"names": ["wargus", "duel"], "default_name": "wargus"}

    with casemate.connect(server.address, "duel") as planner:
        play(planner, 10)
        learned, edited = cases(planner), duel()
        edited["plans"]["raid"] = {"goal": "Win"}
        assert call("UpdateCaseBase", file={"text": json.dumps(edited)})["summary"]["plans"] == 3
        with pytest.raises(casemate.InvalidArgument, match=r"duel\.yaml:3: .*did you mean 'goal'"):
            call("UpdateCaseBase", file={"name": "duel.yaml", "text": "plans:\n  a:\n    gaol: Win\n"})
        with pytest.raises(casemate.FailedPrecondition, match="confirm"):
            call("DeleteCaseBase", case_base="duel")
        with pytest.raises(casemate.InvalidArgument, match="required"):
            call("DeleteCaseBase", confirm=True)
        assert cases(planner) == learned

        call("DeleteCaseBase", case_base="duel", confirm=True)
        with pytest.raises(casemate.NotFound):
            planner.snapshot()
        assert call("CreateCaseBase", file=file)["summary"]["cases"] == 0


def test_no_other_takes_the_place_of_a_deleted_default():
    with embed(duel()) as planner:
        planner.call("DeleteCaseBase", {"case_base": "duel", "confirm": True})
        planner.call("CreateCaseBase", {"file": {"text": json.dumps(duel("other"))}})
        with pytest.raises(casemate.NotFound, match="'duel'"):
            planner.snapshot()


def test_added_and_retired_cases_outlive_edits_and_restarts(tmp_path):
    document = duel() | {"cases": [SEED]}
    with embed(document, tmp_path) as planner:
        assert planner.call("AddCases", {"cases": [ADDED, ADDED]}) == {"case_ids": ["mine"] * 2, "added": 1}
        assert planner.call("AddCases", {"cases": [ADDED | {"id": ""}]}) == {"case_ids": ["mine"], "added": 0}
        fresh = {"plan_id": "rush", "situation": {"x": 0.5}}
        for faulty, fault in [
            (ADDED | {"id": "opening"}, casemate.AlreadyExists),
            ({"plan_id": "rsuh"}, casemate.InvalidArgument),
            (fresh | {"certainty": float("nan")}, casemate.InvalidArgument),
        ]:
            with pytest.raises(fault):
                planner.call("AddCases", {"cases": [fresh, faulty]})
        with pytest.raises(casemate.FailedPrecondition, match="confirm"):
            planner.call("RetireCases", {"case_ids": ["opening"]})
        with pytest.raises(casemate.NotFound, match="did you mean 'mine'"):
            planner.call("RetireCases", {"case_ids": ["opening", "mien"], "confirm": True})
        assert cases(planner).keys() == {"opening", "mine"}

        with planner.episode() as match:
            decision = match.retrieve("Win", {"x": 0}, plan_ids=["rush"])
            for retired in (1, 0):
                request = {"case_ids": [decision.case.id], "confirm": True}
                assert planner.call("RetireCases", request) == {"retired": retired}
            decision.succeeded()
    with embed(document | {"description": "edited"}, tmp_path) as planner:
        assert cases(planner) == {"mine": ("turtle", 0.5, 0)}
        update(planner, duel())
        update(planner, document)
        assert cases(planner)["opening"] == ("rush", 0.25, 0)


@pytest.mark.parametrize("preset", ["adaptive", "sarsa"])
def test_a_reset_plan_starts_again_and_the_others_keep_their_cases(preset):
    document = duel(preset=preset) | {"cases": [SEED]}
    with embed(document) as planner:
        play(planner, 60)
        play(planner, 20, profile="alice")
        before = cases(planner)
        assert values(planner, x=0)["rush"] > 0.6
        with pytest.raises(casemate.FailedPrecondition, match="confirm"):
            planner.call("ResetPlan", {"plan_id": "rush"})
        request = {"plan_id": "rush", "confirm": True, "request_id": "once"}
        assert planner.call("ResetPlan", request) == {"cases": 3}
        others = {name: case for name, case in before.items() if case[0] == "turtle"}
        # What the default's plans share is fitted again without the one that was reset.
        within = 0.05 if preset == "adaptive" else 0
        others = {name: (plan, pytest.approx(q, abs=within), n) for name, (plan, q, n) in others.items()}
        assert cases(planner) == others | {"opening": ("rush", 0.25, 0)}
        assert values(planner, x=0)["rush"] < 0.3 and values(planner, "alice", x=0)["rush"] < 0.3

        play(planner, 5)
        learned = cases(planner)
        assert planner.call("ResetPlan", request) == {"cases": 3} and cases(planner) == learned


@pytest.mark.parametrize("stored", [False, True])
def test_a_restored_backup_plays_on_as_the_original_does(tmp_path, monkeypatch, stored):
    monkeypatch.setattr(limits, "PIECE_BYTES", 500)
    folders = [tmp_path / name if stored else None for name in "ab"]
    with embed(duel(), folders[0]) as original, embed(duel(), folders[1]) as copy:
        play(original, 30, profile="alice")
        decision = original.episode("open").retrieve("Win", {"x": 1})
        content = backup(original)
        play(copy, 3, winner="turtle")
        with pytest.raises(casemate.FailedPrecondition, match="replace"):
            restore(copy, content)
        restore(copy, content, replace=True)
        assert restore(copy, content, case_base="again")["summary"]["name"] == "again"
        for planner in (original, copy):
            planner.call("ReportOutcome", {"decision_id": decision.id, "outcome": "OUTCOME_FAILED"})
            planner.call("EndEpisode", {"episode_id": "open"})
            play(planner, 30, winner="turtle", profile="alice")
        assert cases(copy) == cases(original) and values(copy, "alice") == values(original, "alice")
        learned = cases(copy)
    if stored:
        with embed(duel(), folders[1]) as reopened:
            assert cases(reopened) == learned
            assert reopened.call("GetCaseBase", {"case_base": "again"})["summary"]["open_episodes"] == 1


def test_a_copy_taken_during_play_shows_one_moment(tmp_path, monkeypatch):
    monkeypatch.setattr(durable, "CHECKPOINT_BYTES", 5_000)
    with closing(Service(open_store(tmp_path))) as service:
        service.define(files.load(duel()))
        planner, entries = casemate.Planner(service), []
        play(planner, 5)
        live = service.planner("").run(lambda planner: planner.state)
        for entry in service.planner("").entries():
            entries.append(entry)
            if service.planner("")._epoch.copies:
                play(planner, 1, situation={"x": len(entries) % 7 / 7, "map": str(len(entries))})
        copy = backups.state_of(entries)
        assert copy.revision == live.revision > 30
        for name, table in live.tables.items():
            assert not table.size or repr(copy.tables[name].rows.tolist()) == repr(table.rows.tolist())


def test_a_restore_during_play_loses_no_call_silently(host, tmp_path):
    server, stop, faults = host(duel(), data=tmp_path), threading.Event(), []

    def keep_playing():
        with casemate.connect(server.address, timeout=120) as planner:
            while not stop.is_set():
                try:
                    play(planner, 1)
                except casemate.CasemateError as error:
                    faults.append(error)

    player = threading.Thread(target=keep_playing)
    player.start()
    try:
        with casemate.connect(server.address, timeout=120) as admin:
            for _ in range(5):
                restore(admin, backup(admin), replace=True)
            play(admin, 3)
    finally:
        stop.set()
        player.join()
    assert all(isinstance(fault, casemate.NotFound) for fault in faults), faults


@pytest.mark.parametrize("crash", [False, True])
def test_play_goes_on_while_a_restore_is_stored_and_leaves_no_trace(tmp_path, monkeypatch, crash):
    with embed(duel(), tmp_path) as planner:
        play(planner, 3)
        content, learned, insert, meanwhile = backup(planner), cases(planner), SqliteJournal._insert, []

        def play_meanwhile(journal, table, *row):
            if table == "parts" and len(meanwhile) < 3:
                decision = planner.episode("while-it-was-stored").retrieve("Win", {"x": 0.123})
                decision.succeeded(case_reward=1)
                meanwhile.append(int(decision.id.partition("-")[0]))
            insert(journal, table, *row)

        with monkeypatch.context() as patch, pytest.raises(SystemExit) if crash else nullcontext():
            patch.setattr(SqliteJournal, "_insert", play_meanwhile)
            if crash:
                patch.setattr(durable.DurablePlanner, "_switch", lambda *_: sys.exit())
            restore(planner, content, replace=True)
        assert len(meanwhile) == 3 and (crash or cases(planner) == learned)
    if not crash:
        with closing(open_store(tmp_path)) as store:
            [name] = store.names()
            assert not any(b"while-it-was-stored" in entry for _, entry in store.claim(name).read())
    with embed(duel(), tmp_path) as reopened:
        assert cases(reopened) == learned
        assert int(reopened.episode().retrieve("Win").id.partition("-")[0]) > max(meanwhile)


def test_a_bad_backup_or_a_failed_restore_changes_nothing(tmp_path, monkeypatch):
    with embed(duel(), tmp_path) as planner:
        play(planner, 3)
        content = backup(planner)
        play(planner, 3)
        learned = cases(planner)
        flipped = content[:200] + bytes([content[200] ^ 1]) + content[201:]
        for bad in (b"", b"text", content[:-9], flipped, gzip.compress(b"something else")):
            with pytest.raises(casemate.InvalidArgument, match="not a whole Casemate backup"):
                restore(planner, bad, replace=True)
        with monkeypatch.context() as patch:
            patch.setattr(backups, "FORMAT_VERSION", 0)
            with pytest.raises(casemate.FailedPrecondition, match="newer release"):
                restore(planner, content, replace=True)
        insert, parts = SqliteJournal._insert, []

        def fail_midway(journal, table, *row):
            parts.extend([row] * (table == "parts"))
            if table == "parts" and len(parts) == 3:
                raise OSError("the disk is full")
            insert(journal, table, *row)

        monkeypatch.setattr(SqliteJournal, "_insert", fail_midway)
        with pytest.raises(casemate.Unavailable):
            restore(planner, content, replace=True)
        assert cases(planner) == learned


def test_transfers_are_capped_and_expire(monkeypatch):
    monkeypatch.setattr(limits, "PIECE_BYTES", 100)
    with embed(duel()) as planner:
        for _ in range(2 * limits.TRANSFERS):
            backup(planner)
        token = planner.call("BackUpCaseBase")["next_page_token"]
        with pytest.raises(casemate.Aborted):
            planner.call("ExportCaseBase", {"page_token": token})
        with pytest.raises(casemate.InvalidArgument):
            planner.call("BackUpCaseBase", {"page_token": "x.-1"})
        with pytest.raises(casemate.Aborted):
            planner.call("Upload", {"upload_id": "u", "offset": 5, "data": b"x"})
        with pytest.raises(casemate.ResourceExhausted):
            for number in range(limits.TRANSFERS):
                planner.call("Upload", {"upload_id": str(number), "data": b"x"})
        monkeypatch.setattr(limits, "TRANSFER_SECONDS", -1)
        with pytest.raises(casemate.Aborted):
            planner.call("BackUpCaseBase", {"page_token": token})
