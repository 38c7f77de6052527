"""What a data folder holds, and what it makes of misuse and damage."""

import gzip
import io
import random
import shutil
import sqlite3
import subprocess
import sys
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import pytest

import casemate
from casemate_games.boss import heroes, player, rules
from casemate_server import embed
from casemate_server.cli.managing import download, upload
from casemate_server.formats import files
from casemate_server.management import archives
from casemate_server.service.service import Service
from casemate_server.service.sources import serve_files
from casemate_server.state import erasure
from casemate_server.storage import open_store
from casemate_server.storage.postgres import PostgresJournal
from casemate_server.storage.sqlite import SqliteJournal

SECRET = "a-name-to-be-forgotten"


def game(*plans, name="game"):
    return {"name": name, "plans": {plan: {"goal": "G"} for plan in plans or "ab"}}


def play(planner, matches, **episode):
    for _ in range(matches):
        planner.episode(**episode).retrieve("G").succeeded(end_episode=True)


def decisions(planner):
    return planner.call("GetCaseBase")["summary"]["decisions"]


def contents(folder):
    kept = [path for path in folder.iterdir() if not path.name.endswith(("-shm", ".lock"))]
    return {path.name: path.read_bytes() for path in kept}


def restore(planner, content, **request):
    return planner.call("RestoreCaseBase", request | {"upload_id": upload(planner, "", io.BytesIO(content))})


def backup(planner):
    return b"".join(download(planner, "BackUpCaseBase", ""))


FORKING = """
import os, sys, casemate, casemate_server
planner = casemate_server.embed({"name": "game", "plans": {"a": {"goal": "G"}}}, data=sys.argv[1])
planner.episode().retrieve("G").succeeded(end_episode=True)
if os.fork() == 0:
    try:
        planner.episode().retrieve("G")
    except casemate.FailedPrecondition as refusal:
        print(refusal)
    planner.close()
    sys.exit()
os.wait()
try:
    casemate_server.embed({"plans": {"a": {"goal": "G"}}}, data=sys.argv[1])
except casemate.FailedPrecondition as refusal:
    print(refusal, flush=True)
planner.episode().retrieve("G").succeeded(end_episode=True)
os._exit(0)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
def test_a_forked_child_is_refused_and_its_exit_harms_nothing(tmp_path):
    ran = subprocess.run(
        [sys.executable, "-c", FORKING, tmp_path], capture_output=True, text=True, check=True
    )
    assert "run `casemate serve`" in ran.stdout and "in use by another server" in ran.stdout
    with embed(game("a"), tmp_path) as planner:
        assert decisions(planner) == 2


@pytest.fixture
def crashed(tmp_path):
    """A folder as a kill leaves it: 3 matches in the database, and 2 more in its log."""
    for matches in (3, 2):
        with embed(game(), tmp_path / "live") as planner:
            play(planner, matches)
            shutil.copytree(tmp_path / "live", tmp_path / "crashed", dirs_exist_ok=True)
    return tmp_path / "crashed"


@pytest.mark.parametrize("size", [0, 1, 100, None])
@pytest.mark.parametrize("others", [[], ["casemate.revisions"], ["casemate.db-wal"]])
def test_an_emptied_or_missing_database_is_refused_with_nothing_deleted(crashed, size, others):
    path = crashed / "casemate.db"
    path.unlink() if size is None else path.write_bytes(path.read_bytes()[:size])
    for name in others:
        (crashed / name).unlink()
    before = contents(crashed)
    with pytest.raises(casemate.FailedPrecondition, match="is damaged"):
        embed(game(), crashed)
    assert contents(crashed) == before


@pytest.mark.parametrize("damage", [None, lambda log: b"", lambda log: log[:40] + b"\xff" * 9 + log[49:]])
def test_a_store_that_lost_its_log_is_refused_until_the_loss_is_accepted(crashed, damage):
    log = crashed / "casemate.db-wal"
    log.write_bytes(damage(log.read_bytes())) if damage else log.unlink()
    before = contents(crashed)
    for _ in range(2):
        with pytest.raises(
            casemate.FailedPrecondition, match=r"behind .*'game'.*delete .*casemate\.revisions"
        ):
            embed(game(), crashed)
    assert contents(crashed) == before
    (crashed / "casemate.revisions").unlink()
    with embed(game(), crashed) as planner:
        assert decisions(planner) == 3


def test_a_crashed_folder_opens_whole_whatever_became_of_its_revisions(crashed):
    (crashed / "casemate.revisions").write_bytes(random.Random(1).randbytes(100))
    with embed(game(), crashed) as planner:
        assert decisions(planner) == 5


def test_a_case_base_that_was_only_in_a_lost_log_is_missed(tmp_path):
    with embed(game(), tmp_path / "live"):
        shutil.copytree(tmp_path / "live", tmp_path / "copy", ignore=shutil.ignore_patterns("*-wal"))
    with pytest.raises(casemate.FailedPrecondition, match="a whole case base is missing"):
        open_store(tmp_path / "copy")


@pytest.mark.parametrize("failing", ["parts", "journal"])
@pytest.mark.parametrize("cleans_up", [True, False])
def test_a_restore_under_a_new_name_that_fails_changes_nothing(new_location, monkeypatch, failing, cleans_up):
    with closing(Service(store := open_store(new_location()))) as service:
        service.define(files.load(game()))
        play(planner := casemate.Planner(service), 3)
        content = backup(planner)
        with monkeypatch.context() as patch:
            for kind in (SqliteJournal, PostgresJournal):

                def insert(journal, table, *row, insert=kind._insert):
                    if table == failing:
                        raise OSError("the disk is full")
                    insert(journal, table, *row)

                patch.setattr(kind, "_insert", insert)
            if not cleans_up:
                patch.setattr(store, "delete", lambda name: None)
            with pytest.raises(casemate.Unavailable):
                restore(planner, content, case_base="copy")
        assert service.names() == ["game"]
        service.define(files.load(game(name="copy")))
        assert service.call("GetCaseBase", {"case_base": "copy"})["summary"]["decisions"] == 0


def test_a_backup_with_any_bit_flipped_is_whole_or_refused(tmp_path):
    members, path = {"a": b"first" * 9, "c": b"second" * 9}, tmp_path / "backup.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            with archive.open(archives.member_name(name), "w", force_zip64=True) as member:
                member.write(content)
    whole, refused = path.read_bytes(), 0
    for bit in range(8 * len(whole)):
        path.write_bytes((int.from_bytes(whole) ^ 1 << bit).to_bytes(len(whole)))
        try:
            with archives.opened(path) as (archive, found):
                assert {name: archive.read(member) for name, member in found.items()} == members, bit
        except casemate.InvalidArgument as refusal:
            refused += "is not a whole Casemate backup" in str(refusal)
    assert refused > 4 * len(whole)


class Starts:
    """Starts servers on one store, each with a file, and says which plan each then has."""

    def __init__(self, location, folder):
        self.location, self.folder = location, folder

    def write(self, plan, name="game.yaml"):
        (self.folder / name).write_text(f"name: game\nplans: {{{plan}: {{goal: G}}}}\n")

    def __call__(self, then=lambda planner: None, name="game.yaml"):
        with closing(Service(open_store(self.location))) as service:
            serve_files(service, [self.folder / name])
            then(planner := casemate.Planner(service))
            return planner.episode(frozen=True).retrieve("G").plan.id


def updating(plan):
    text = f"name: game\nplans: {{{plan}: {{goal: G}}}}"
    return lambda planner: planner.call("UpdateCaseBase", {"file": {"text": text}})


def test_the_later_change_stands_across_restarts(new_location, tmp_path):
    start, saved = Starts(new_location(), tmp_path), []
    start.write("a")
    assert (start(updating("b")), start(lambda planner: saved.append(backup(planner)))) == ("b", "b")
    assert (start(lambda planner: planner.call("ReloadCaseBase")), start()) == ("a", "a")
    start.write("c")
    assert start() == "c"
    assert (start(lambda planner: restore(planner, saved[0], replace=True)), start()) == ("b", "b")
    # An edit that was never loaded is older than the update after it.
    assert (start(lambda planner: start.write("d") or updating("e")(planner)), start()) == ("e", "e")
    start.write("c")
    assert start() == "c"


def test_a_replica_with_an_earlier_file_undoes_nothing(postgres, tmp_path):
    start = Starts(postgres.new_store(), tmp_path)
    start.write("a", "old.yaml")
    start.write("b", "new.yaml")
    assert [start(name=name) for name in ("old.yaml", "new.yaml", "old.yaml", "new.yaml")] == list("abbb")
    start.write("a", "old.yaml")
    assert start(name="old.yaml") == "a"


def test_an_embedded_planner_keeps_an_update_too(tmp_path):
    with embed(game("a"), tmp_path) as planner:
        updating("b")(planner)
    for source, plan in (("a", "b"), ("c", "c")):
        with embed(game(source), tmp_path) as planner:
            assert planner.episode().retrieve("G").plan.id == plan


def has_trace(folder):
    """In the files' bytes, or in a compressed row."""
    copy = shutil.copytree(folder, folder.with_name("copy"), dirs_exist_ok=True)
    found = list(contents(copy).values())
    with closing(sqlite3.connect(copy / "casemate.db")) as database:
        found += [zlib.decompress(part) for (part,) in database.execute("SELECT content FROM parts")]
    return any(SECRET.encode() in content for content in found)


def test_a_deleted_case_base_leaves_no_trace(tmp_path):
    with closing(Service(open_store(folder := tmp_path / "data"))) as service:
        for name in (SECRET, "other"):
            service.define(files.load(game(name=name)))
        for _ in range(40):
            for name in (SECRET, "other"):
                service.call("RetrieveCase", {"case_base": name, "episode_id": name * 9, "goal": "G"})
                service.call("EndEpisode", {"case_base": name, "episode_id": name * 9, "truncated": True})
        assert has_trace(folder)
        service.call("DeleteCaseBase", {"case_base": SECRET, "confirm": True})
        assert not has_trace(folder)
    with closing(open_store(folder)) as store:
        assert store.names() == ["other"]


@pytest.mark.parametrize("interrupted", [False, True])
def test_an_erasure_leaves_no_trace_even_if_a_restart_comes_between(tmp_path, monkeypatch, interrupted):
    def put(planner):
        planner.state.atomically(planner.state.records("names", int).put, SECRET, 1)

    def drop(planner):
        records = planner.state.records("names", int)
        planner.state.atomically(lambda: (records.drop(SECRET), erasure.request(planner.state)))

    with closing(Service(open_store(folder := tmp_path / "data"))) as service, monkeypatch.context() as patch:
        service.define(files.load(game()))
        service.planner("").run(put)
        play(casemate.Planner(service), 20)
        if interrupted:
            patch.setattr(SqliteJournal, "checkpoint", lambda *_: 1 / 0)
        service.planner("").run(drop)
        assert has_trace(folder) == interrupted
    with embed(game(), folder) as planner:
        play(planner, 1)
        assert decisions(planner) == 21
    assert not has_trace(folder)


def test_a_deleted_profile_leaves_no_trace_in_the_folder_or_a_backup(tmp_path):
    with embed(game(), folder := tmp_path / "data") as planner:
        play(planner, 5, profile=SECRET)
        planner.call("DeleteProfile", {"profile": SECRET, "confirm": True})
        copy = shutil.copytree(folder, tmp_path / "open")
        assert SECRET.encode() not in gzip.decompress(backup(planner))
    assert not has_trace(copy)
    with closing(open_store(copy)) as store:
        assert {in_checkpoint for in_checkpoint, _ in store.claim("game").read()} == {True}


def test_a_folder_gives_back_the_room_of_what_a_checkpoint_replaced(tmp_path):
    chance = random.Random(1)
    with closing(open_store(tmp_path)) as store:
        journal = store.claim("a")
        position = [journal.append(chance.randbytes(20_000)) for _ in range(200)][-1]
        assert (tmp_path / "casemate.db-wal").stat().st_size < 1 << 20
        journal.checkpoint(position, [bytes(1 << 20)])
        assert (tmp_path / "casemate.db").stat().st_size < 100_000
        assert list(store.claim("a").read()) == [(True, bytes(1 << 20))]


def test_a_folder_stays_small_while_the_boss_duel_is_played(tmp_path, share):
    chance, largest = random.Random(1), 0
    with embed(Path(__file__).parents[2] / "casebases/boss.yaml", tmp_path, seed=1) as planner:
        for hero in heroes.crowd(share(200, 600), chance):
            player.play(planner.episode(), hero, rules.Duel(chance), report_actions=False)
            largest = max(largest, sum(path.stat().st_size for path in tmp_path.iterdir()))
    print(f"the folder's largest size was {largest / 1e6:.1f} MB")
    assert largest < 5e6
