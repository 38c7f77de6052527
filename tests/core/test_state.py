"""The promise: an acknowledged call survives, a resent one is safe, a refused one changed nothing."""

import random
import sqlite3
import threading
import time

import numpy as np
import pytest

import casemate
import casemate_server
from casemate.errors import FailedPrecondition, NotFound, ResourceExhausted, Unavailable
from casemate_server import limits
from casemate_server.formats import files
from casemate_server.planner import durable
from casemate_server.planner.requests import UNBOUND
from casemate_server.service.play import play as run_operation
from casemate_server.service.service import Service
from casemate_server.state import state
from casemate_server.storage import open_store
from casemate_server.storage.sqlite import SqliteJournal

GAME = {
    "features": {"x": {"type": "number", "range": [0, 1]}, "tag": {"type": "symbol"}, "has": {"type": "set"}},
    "plans": {f"{goal}{number}": {"goal": goal} for goal in "GH" for number in range(3)},
}


def game(preset):
    return GAME | {"learning": {"preset": preset, "seed": 3}}


def calls(seed, count):
    """Yields (method, request), and is sent each response."""
    chance, running, started = random.Random(seed), [], set()
    for number in range(count):
        episode, action = chance.choice("abc"), chance.random()
        if action < 0.5 or not running:
            situation = {"x": chance.random(), "tag": chance.randrange(4), "has": chance.sample("abc", 2)}
            request = {"episode_id": episode, "goal": chance.choice("GH"), "request_id": str(number)}
            running.append(
                (episode, (yield "RetrieveCase", request | {"situation": situation})["decision_id"])
            )
            started.add(episode)
        elif action < 0.9 or episode not in started:
            outcome = "OUTCOME_" + chance.choice(["SUCCEEDED", "SUCCEEDED", "FAILED", "CANCELLED"])
            decision = running.pop(chance.randrange(len(running)))[1]
            yield (
                "ReportOutcome",
                {"decision_id": decision, "outcome": outcome, "case_reward": chance.random()},
            )
        else:
            started.remove(episode)
            running = [each for each in running if each[0] != episode]
            ending = {"final_reward": 1, "truncated": action > 0.97, "request_id": str(number)}
            yield "EndEpisode", {"episode_id": episode} | ending


def play(call, seed, count):
    script, responses = calls(seed, count), [None]
    for _ in range(count):
        responses.append(call(*script.send(responses[-1])))
    return [*responses, call("Snapshot", {})["cases"]]


@pytest.mark.parametrize("preset", ["adaptive", "sarsa", "paper", "sim-td"])
@pytest.mark.parametrize("checkpoint_bytes", [2_000, 1 << 30])
def test_restarts_and_checkpoints_change_no_answer(tmp_path, monkeypatch, preset, checkpoint_bytes):
    monkeypatch.setattr(durable, "CHECKPOINT_BYTES", checkpoint_bytes)
    planners, chance = [casemate_server.embed(game(preset), data=tmp_path)], random.Random(1)

    def restarting(method, request):
        response = planners[-1].call(method, request)
        if chance.random() < 0.08:
            planners[-1].close()
            planners.append(casemate_server.embed(game(preset), data=tmp_path))
            assert planners[-1].call(method, request) | {"duplicate": 0} == response | {"duplicate": 0}
        return response

    assert play(restarting, 5, 200) == play(casemate_server.embed(game(preset)).call, 5, 200)
    assert len(planners) > 5
    planners[-1].close()


@pytest.mark.parametrize("preset", ["adaptive", "sarsa"])
def test_a_call_that_fails_at_its_last_step_changes_nothing(preset):
    service = Service(None)
    service.define(files.load(game(preset)))

    def refused_once(method, request):
        def attempt(planner):
            other = request | {"situation": {"x": 7, "tag": "new"}} if "situation" in request else request
            run_operation(planner, method, other, UNBOUND, False)
            raise FailedPrecondition("refused")

        if method != "Snapshot":
            with pytest.raises(FailedPrecondition):
                service.planner("").run(lambda planner: planner.change(attempt, planner))
        return casemate.Planner(service).call(method, request)

    assert play(refused_once, 2, 150) == play(casemate_server.embed(game(preset)).call, 2, 150)


@pytest.mark.parametrize("seed", range(120))
def test_parts_copied_during_writes_add_up_with_the_journal(monkeypatch, seed):
    monkeypatch.setattr(state, "_PART_BYTES", 128)
    monkeypatch.setattr(state, "_PART_RECORDS", 2)
    chance, live = random.Random(seed), state.State(journaled=True)
    table, records = live.table("numbers", 2), live.records("names", int)

    def write():
        action, key = chance.random(), chance.choice("abcdefg")
        if action < 0.4 or not table.size:
            table.append(chance.random())
        elif action < 0.7:
            table.touch(chance.randrange(table.size))[0] = chance.random()
        elif action < 0.73:
            table.replace(np.pad(table.rows, ((0, 0), (0, 1)))[: chance.randint(1, table.size)])
        elif action < 0.8:
            table.filter(np.array([chance.random() < 0.9 for _ in range(table.size)]))
        elif key in records and action < 0.9:
            records.drop(key)
        else:
            records.put(key, chance.randrange(99))
        if chance.random() < 0.1:
            raise FailedPrecondition("refused")

    def entry():
        for _ in range(chance.randint(1, 4)):
            try:
                live.atomically(write)
            except FailedPrecondition:
                continue
        return live.take_change()

    whole, parts, since = [entry() for _ in range(20)], [], []
    for part in live.parts():
        parts.append(part)
        since.append(entry())
    for entries in (whole + since, parts + since):
        read = state.State()
        for each in entries:
            read.apply(each)
        assert np.array_equal(read.tables["numbers"].rows, table.rows)
        assert (read.records("names", int), read.revision) == (records, live.revision)


@pytest.mark.parametrize("reached_disk", [False, True])
def test_after_a_failed_write_a_resend_takes_effect_once(tmp_path, monkeypatch, reached_disk):
    append, attempts = SqliteJournal.append, iter(range(10_000))

    def failing(journal, entry):
        if next(attempts) % 7 != 3:
            return append(journal, entry)
        if reached_disk:
            append(journal, entry)
        raise OSError("disk full")

    def resending(method, request):
        try:
            return planner.call(method, request)
        except Unavailable:
            response = planner.call(method, request)
            assert response.pop("duplicate", False) == (reached_disk and method == "ReportOutcome")
            return response

    with casemate_server.embed(game("adaptive"), data=tmp_path) as planner:
        monkeypatch.setattr(SqliteJournal, "append", failing)
        assert play(resending, 4, 80) == play(casemate_server.embed(game("adaptive")).call, 4, 80)


def test_concurrent_calls_share_a_sync_and_none_returns_before_it(tmp_path, monkeypatch):
    service = Service(open_store(tmp_path))
    service.define(files.load(game("sarsa")))
    append, release, appends = SqliteJournal.append, threading.Event(), []

    def held(journal, entry):
        appends.append(entry)
        release.wait()
        return append(journal, entry)

    monkeypatch.setattr(SqliteJournal, "append", held)
    live = service.planner("").run(lambda planner: planner.state)
    requests = [("RetrieveCase", {"episode_id": str(number), "goal": "G"}) for number in range(8)]
    threads = [threading.Thread(target=service.call, args=request) for request in requests]
    for thread in threads:
        thread.start()
    while live.decisions < 8:
        time.sleep(0.01)
    assert all(thread.is_alive() for thread in threads)
    release.set()
    for thread in threads:
        thread.join()
    assert len(appends) <= 2
    service.close()


def test_checkpoints_keep_the_journal_short(tmp_path, monkeypatch):
    monkeypatch.setattr(durable, "CHECKPOINT_BYTES", 5_000)
    with casemate_server.embed(game("sarsa"), data=tmp_path) as planner:
        for _ in range(300):
            planner.episode().retrieve("G").succeeded(end_episode=True)
    with sqlite3.connect(tmp_path / "casemate.db") as database:
        [(entries,)] = database.execute("SELECT count(*) FROM journal")
    assert entries < 300


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("PRAGMA user_version = 99", "newer release"),
        ("PRAGMA application_id = 1", "not a Casemate store"),
        ("UPDATE journal SET content = x'00' WHERE key = (SELECT min(key) + 1 FROM journal)", "damaged"),
        ("DELETE FROM journal WHERE key = (SELECT min(key) + 1 FROM journal)", "damaged"),
    ],
)
def test_a_store_that_cannot_be_trusted_is_refused_and_left_alone(tmp_path, damage, cause):
    with casemate_server.embed(game("sarsa"), data=tmp_path) as planner:
        play(planner.call, 1, 10)
    database = sqlite3.connect(tmp_path / "casemate.db", isolation_level=None)
    database.execute(damage)
    database.close()
    before = (tmp_path / "casemate.db").read_bytes()
    with pytest.raises(FailedPrecondition, match=cause):
        casemate_server.embed(game("sarsa"), data=tmp_path)
    assert (tmp_path / "casemate.db").read_bytes() == before


@pytest.fixture
def clock(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


def test_an_idle_episode_expires_but_downtime_does_not_count(tmp_path, clock):
    with casemate_server.embed(game("sarsa"), data=tmp_path) as planner:
        first, second = (planner.episode().retrieve("G").id for _ in range(2))
    clock[0] += 100 * limits.IDLE_SECONDS
    with casemate_server.embed(game("sarsa"), data=tmp_path) as planner:
        report = {"outcome": "OUTCOME_SUCCEEDED", "case_reward": 1}
        planner.call("ReportOutcome", report | {"decision_id": first})
        clock[0] += limits.IDLE_SECONDS + 60
        with pytest.raises(NotFound, match="expired"):
            planner.call("ReportOutcome", report | {"decision_id": second})
        [case] = planner.snapshot().cases
        assert (case.certainty, case.visits) == (pytest.approx(0.1), 1)


def test_abandoned_episodes_make_room_and_busy_ones_do_not(monkeypatch, clock):
    monkeypatch.setattr(limits, "OPEN_EPISODES", 3)
    planner = casemate_server.embed(game("sarsa"))
    abandoned = [planner.episode().retrieve("G") for _ in range(3)]
    with pytest.raises(ResourceExhausted, match="3 episodes"):
        planner.episode().retrieve("G")
    clock[0] += 100
    abandoned[0].succeeded()
    planner.episode().retrieve("G")
    assert abandoned[0].succeeded().duplicate
    with pytest.raises(NotFound, match="expired"):
        abandoned[1].succeeded()


def test_outcomes_that_never_come_level_off_in_an_endless_episode(monkeypatch, clock):
    monkeypatch.setattr(limits, "OPEN_DECISIONS_PER_BRANCH", 4)
    match = casemate_server.embed(game("sarsa")).episode()
    decisions = [match.retrieve("G") for _ in range(4)]
    with pytest.raises(ResourceExhausted, match="report their outcomes"):
        match.retrieve("G")
    clock[0] += 100
    match.retrieve("G")
    with pytest.raises(NotFound, match="expired"):
        decisions[0].succeeded()
    assert decisions[1].succeeded().waiting


def test_answers_outlive_their_episode_for_the_stated_time(clock):
    decision = casemate_server.embed(game("sarsa")).episode().retrieve("G")
    decision.succeeded(end_episode=True)
    clock[0] += limits.ANSWER_SECONDS - 5
    assert decision.succeeded(end_episode=True).duplicate
    clock[0] += 10
    with pytest.raises(NotFound, match="expired"):
        decision.succeeded(end_episode=True)
