"""Histories under faults. CASEMATE_FAULTS=all runs them at full length."""

import copy
import itertools
import random
import resource
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager

import histories
import psutil
import pytest
from forked_servers import until
from histories import CASE_BASES, Players, check, check_at, matches, resending

import casemate
from casemate.errors import FailedPrecondition
from casemate_server.formats import files
from casemate_server.planner import durable
from casemate_server.service.service import Service
from casemate_server.storage import open_store
from casemate_server.storage.postgres import PostgresJournal
from casemate_server.storage.sqlite import SqliteJournal

OFTEN = {"planner.durable.CHECKPOINT_BYTES": 20_000}


def test_kills_at_random_moments(forked, tmp_path, share):
    server, chance = forked(*histories.case_base_files(tmp_path), constants=OFTEN).start(), random.Random(1)
    kills, in_checkpoints = share(8, 200), 0
    with Players(lambda: server.address, timeout=0.2) as players:
        for number in range(kills):
            players.progress(1)
            if number % 2:
                until(lambda: server.in_checkpoint)
            else:
                time.sleep(chance.uniform(0, 0.2))
            server.kill()
            in_checkpoints += server.in_checkpoint
            if number % 4 == 0:
                # And again while it starts.
                server.launch()
                time.sleep(chance.uniform(0, 0.1))
                server.kill()
            server.start()
    check_at(server, players)
    resent = sum(each.attempts > 1 for each in players.history)
    print(f"{kills} kills, {in_checkpoints} in a checkpoint; {len(players.history)} calls, {resent} resent")
    assert resent


@contextmanager
def small_disk(folder):
    """Yields `fill(server)`, which returns what makes room again."""

    def fill_up(server):
        with (folder / "filler").open("wb", buffering=0) as filler:
            filler.write(bytes(shutil.disk_usage(folder).free))
        return (folder / "filler").unlink

    def limit_files(server):
        process = psutil.Process(server.process.pid)
        before = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (64 << 10, before[1]))
        return lambda: process.rlimit(resource.RLIMIT_FSIZE, before)

    # Only root may mount. For other users, a limit on the size of files makes the same writes fail.
    mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        yield limit_files
        return
    try:
        yield fill_up
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.skipif(not psutil.LINUX, reason="it makes a small disk in the ways that Linux has")
def test_a_full_disk(forked, tmp_path, share):
    (data := tmp_path / "data").mkdir()
    with small_disk(data) as fill:
        server = forked(*histories.case_base_files(tmp_path), "--data", data, constants=OFTEN).start()
        with Players(lambda: server.address, timeout=0.2) as players:
            players.progress()
            make_room = fill(server)
            until(lambda: server.log.count("will be read again") >= share(5, 50))
            with casemate.connect(server.address, timeout=120) as planner:
                assert planner.call("ListCaseBases")["names"] == list(CASE_BASES)
            make_room()
            players.progress()
            server.kill()
            server.start()
            players.progress()
        check_at(server, players)


@contextmanager
def opened(location):
    with closing(Service(open_store(location))) as service:
        for document in CASE_BASES.values():
            resending(lambda *_, it=document: service.define(files.load(it)), "", {})
        yield service


def play(service, count):
    """The history of `count` matches in each case base."""
    history = []
    for name in CASE_BASES:
        script, response, played = matches(name, name), None, 0
        while played < count:
            step, response = script.send(response), None
            played += step is None
            if step:
                history.append(resending(service.call, *step))
                response = history[-1].response
    return history


def learned(service):
    return [resending(service.call, "Snapshot", {"case_base": name}).response["cases"] for name in CASE_BASES]


@pytest.mark.parametrize("took_effect", [False, True])
def test_the_nth_write_fails_for_every_n(new_location, monkeypatch, share, took_effect):
    monkeypatch.setattr(durable, "CHECKPOINT_BYTES", 2_000)
    failed = []

    def failing(write):
        def attempt(*arguments):
            if next(writes) != nth:
                return write(*arguments)
            if took_effect:
                write(*arguments)
            failed.append(write.__name__)
            raise OSError("the write failed")

        return attempt

    for kind, name in itertools.product(
        [SqliteJournal, PostgresJournal], ["_insert", "_switch", "_delete_some"]
    ):
        monkeypatch.setattr(kind, name, failing(getattr(kind, name)))
    with opened(None) as unharmed:
        play(unharmed, 4)
        expected = learned(unharmed)
    for nth in itertools.count(0, share(23, 1)):  # noqa: B007
        writes, location, before = itertools.count(), new_location(), len(failed)
        with opened(location) as service:
            history = play(service, 4)
        with opened(location) as service:
            check(history, service.call)
            assert learned(service) == expected
        if len(failed) == before:
            break
    print(f"{len(failed)} writes failed in turn")
    assert len(failed) >= 3 and len(set(failed)) >= share(1, 3)


def test_a_slow_checkpoint_holds_calls_back_so_that_the_journal_stays_bounded(tmp_path, monkeypatch):
    checkpoint, held = SqliteJournal.checkpoint, []

    def slow(journal, position, parts):
        time.sleep(0.2)
        sizes = [sum(len(entry) for is_part, entry in journal.read() if is_part == kind) for kind in (0, 1)]
        # The bound is the last checkpoint's size once the log of decisions has made that the larger.
        held.append(sizes[0] / max(sizes[1], durable.CHECKPOINT_BYTES))
        checkpoint(journal, position, parts)

    monkeypatch.setattr(durable, "CHECKPOINT_BYTES", 60_000)
    monkeypatch.setattr(SqliteJournal, "checkpoint", slow)
    with opened(tmp_path) as service:
        for _ in range(300):
            service.call("RetrieveCase", {"case_base": "textbook", "episode_id": "e" * 200, "goal": "win"})
            service.call("EndEpisode", {"case_base": "textbook", "episode_id": "e" * 200, "truncated": True})
    assert len(held) > 3 and max(held) < 3


def test_a_torn_tail_loses_only_the_write_that_it_tore(tmp_path, share, monkeypatch):
    monkeypatch.setattr("casemate_server.storage.sqlite.LOG_PAGES", 10_000)
    live, chance, moments = tmp_path / "live", random.Random(1), []
    with opened(live) as service:

        def noting(method, request):
            response = service.call(method, request)
            moments.append(((live / "casemate.db-wal").stat().st_size, learned(service)))
            return response

        play(type("Noting", (), {"call": staticmethod(noting)}), 5)
        database, log = ((live / name).read_bytes() for name in ("casemate.db", "casemate.db-wal"))
    for number in range(share(12, 300)):
        cut = chance.randrange(moments[0][0], len(log))
        tail = [b"", bytes(len(log) - cut), chance.randbytes(len(log) - cut)][number % 3]
        torn = log[:cut] + tail
        # A tail may happen to start with the bytes that it replaced.
        intact = next((at for at in range(cut, len(torn)) if torn[at] != log[at]), len(torn))
        (folder := tmp_path / str(number)).mkdir()
        (folder / "casemate.db").write_bytes(database)
        (folder / "casemate.db-wal").write_bytes(torn)
        with opened(folder) as service:
            assert learned(service) == [cases for size, cases in moments if size <= intact][-1]
            service.call("RetrieveCase", {"episode_id": "after", "goal": "win"})
        shutil.rmtree(folder)


def test_damage_anywhere_in_the_file_is_harmless_or_refused_with_the_file_untouched(
    tmp_path, monkeypatch, share
):
    monkeypatch.setattr(durable, "CHECKPOINT_BYTES", 10_000)
    with opened(tmp_path) as service:
        play(service, 20)
        expected = learned(service)
    path, chance, refused = tmp_path / "casemate.db", random.Random(1), 0
    whole = path.read_bytes()
    for number in range(share(60, 3_000)):
        damaged, at = bytearray(whole), chance.randrange(1, len(whole))
        if number % 4 == 0:
            del damaged[at:]
        elif number % 4 == 1:
            damaged[at : at + 512] = bytes(len(damaged[at : at + 512]))
        else:
            # Half of the flipped bits are in the pages' headers.
            damaged[at if number % 4 == 2 else at // 4096 * 4096 + at % 24] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        try:
            with closing(Service(open_store(tmp_path))) as service:
                assert learned(service) == expected, (number, at)
        except FailedPrecondition as refusal:
            assert str(path) in str(refusal) and path.read_bytes() == damaged, (number, at)
            refused += 1
    print(f"{refused} of {number + 1} were refused")
    assert refused > number // 4


def test_a_newer_store_that_crashed_keeps_its_log_too(tmp_path):
    with opened(tmp_path / "live") as service:
        play(service, 1)
    with closing(sqlite3.connect(tmp_path / "live" / "casemate.db", isolation_level=None)) as newer:
        newer.execute("PRAGMA user_version = 99")
        shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    kept = [tmp_path / "crashed" / name for name in ("casemate.db", "casemate.db-wal")]
    before = [path.read_bytes() for path in kept]
    with pytest.raises(FailedPrecondition, match="newer release"):
        open_store(tmp_path / "crashed")
    assert [path.read_bytes() for path in kept] == before


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("UPDATE casemate_format SET version = 99", "newer release"),
        ("UPDATE casemate_journal SET content = 'x' WHERE position = 2", "damaged"),
        ("DELETE FROM casemate_journal WHERE position > 3", "damaged"),
        ("UPDATE casemate_case_bases SET checkpointed = 2", "damaged"),
        ("DROP TABLE casemate_case_bases CASCADE", "damaged"),
    ],
)
def test_a_database_that_cannot_be_trusted_is_refused_and_left_alone(postgres, damage, cause):
    with opened(url := postgres.new_store()) as service:
        play(service, 3)
    postgres.run(url, damage)
    content = "TABLE casemate_journal UNION ALL TABLE casemate_parts ORDER BY 1, 2"
    before = postgres.run(url, content)
    with pytest.raises(FailedPrecondition, match=cause), opened(url):
        pass
    assert postgres.run(url, content) == before


def _lose_a_retrieval(history):
    history.append(copy.deepcopy(history[0]))


def _double_an_update(history):
    revised = next(each for each in reversed(history) if each.response.get("revisions"))
    revised.response["revisions"] *= 2


def _change_a_reward(history):
    next(each for each in history if each.method == "ReportOutcome").request["case_reward"] /= 2


def _read_the_past(history):
    read = [each for each in history if each.method == "GetCaseBase"][-1]
    read.response["summary"]["decisions"] -= 1


@pytest.mark.parametrize(
    ("forge", "verdict"),
    [
        (_lose_a_retrieval, "lost or doubled"),
        (_double_an_update, "an update"),
        (_change_a_reward, "a reward was lost"),
        (_read_the_past, "stale read"),
    ],
)
def test_the_model_rejects_a_false_history(forge, verdict):
    with opened(None) as service:
        history = play(service, 20)
        check(history, service.call)
        forge(history)
        with pytest.raises(AssertionError, match=verdict):
            check(history, service.call)
