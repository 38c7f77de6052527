"""`casemate serve` as a process: starting, stopping, and being killed."""

import json
import os
import queue
import shutil
import signal
import socket
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from ports import free_port

import casemate
import casemate_server
from casemate_server.formats import files

TOWERS = {"enemy_defense": "towers"}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signal")


def test_sigkill_under_resending_clients_applies_every_outcome_once(serve, tmp_path):
    clients, rate = 6, 0.001
    plans = {f"plan{n}": {"goal": "Play"} for n in range(clients)}
    case_base = {
        "name": "counting",
        "features": {"enemy_defense": {"type": "symbol"}},
        "plans": plans,
        "cases": [{"id": plan, "plan": plan, "situation": TOWERS} for plan in plans],
        "learning": {"preset": "sarsa", "learning_rate": rate},
    }
    (tmp_path / "counting.json").write_text(json.dumps(case_base))
    server = serve(tmp_path / "counting.json")
    finished, enough = queue.Queue(), threading.Event()

    def play(plan):
        matches = 0
        with casemate.connect(server.address, timeout=120) as planner:
            while not enough.is_set():
                match = planner.episode()
                decision = match.retrieve("Play", TOWERS, plan_ids=[plan])
                if matches % 2:
                    decision.succeeded(case_reward=1)
                    match.end()
                else:
                    with planner.batch() as batch:
                        both = batch.add(decision.succeeded, case_reward=1), batch.add(match.end)
                    assert all(pending.result() for pending in both)
                matches += 1
                finished.put(plan)
        return matches

    with ThreadPoolExecutor(clients) as pool:
        players = {plan: pool.submit(play, plan) for plan in plans}
        try:
            for _ in range(3):
                for _ in range(finished.qsize() + 60):
                    finished.get(timeout=120)
                server.kill()
                server.start()
        finally:
            enough.set()
    played = Counter({plan: player.result() for plan, player in players.items()})
    server.kill()
    with casemate.connect(server.start().address) as planner:
        cases = planner.snapshot().cases
    assert played.total() >= 180
    assert {case.id: case.visits for case in cases} == played
    # Each reward of 1 moves the certainty one step, so it counts the updates too.
    expected = {plan: 1 - (1 - rate) ** matches for plan, matches in played.items()}
    assert {case.id: case.certainty for case in cases} == pytest.approx(expected)


def decide(planner, turns):
    answers = []
    for turn in turns:
        match = planner.episode(f"match{turn // 7}")
        decision = match.retrieve("BuildArmy", TOWERS | {"knights": turn % 5, "footmen": turn % 11})
        decision.succeeded(case_reward=0.5 if decision.plan.id == "heavy_army" else -0.1 * (turn % 3))
        answers.append((decision.plan.id, decision.case.to_dict(), decision.expected_reward))
        if turn % 7 == 6:
            match.end(0.25)
    return answers


@posix_only
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_exits_0_and_a_restart_changes_no_answer(serve, tmp_path, number):
    seeded = tmp_path / "seeded.yaml"
    seeded.write_text(files.bundled("wargus").read_text() + "\nlearning: {seed: 3}\n")
    server = serve(seeded)
    with casemate.connect(server.address, timeout=120) as planner, casemate_server.embed(seeded) as unbroken:
        answers = decide(planner, range(50))
        server.process.send_signal(number)
        assert server.process.wait(60) == 0
        assert server.process.stdout.read() == b"" and "Traceback" not in server.log
        server.start()
        assert answers + decide(planner, range(50, 100)) == decide(unbroken, range(100))
        assert planner.snapshot().cases == unbroken.snapshot().cases


@pytest.fixture(scope="module")
def first(serve_for_module):
    return serve_for_module()


def test_the_ready_line_and_the_defaults(first):
    assert first.ready == {
        "event": "ready",
        "address": f"127.0.0.1:{first.port}",
        "url": f"http://127.0.0.1:{first.http_port}",
        "port": first.port,
        "http_port": first.http_port,
        "case_bases": ["wargus"],
        "pid": first.ready["pid"],
    }
    assert any(first.data.iterdir())


@pytest.mark.parametrize("host_name", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("flag", ["port", "http-port"])
def test_a_second_server_on_the_same_port_exits(first, cli, tmp_path, flag, host_name):
    taken = first.ready[flag.replace("-", "_")]
    second = cli("serve", "--host", host_name, "--port", 0, "--http-port", 0, f"--{flag}", taken)
    assert (second.returncode, second.stdout) == (1, "")
    [line] = second.stderr.splitlines()
    assert f":{taken}" in line and "in use" in line and f"--{flag}" in line
    assert not any(tmp_path.iterdir())


def test_a_second_server_on_the_same_data_exits(first, cli):
    second = cli("serve", "--port", 0, "--http-port", 0, env={"CASEMATE_DATA": str(first.data)})
    assert (second.returncode, second.stdout) == (1, "")
    [line] = second.stderr.splitlines()
    assert str(first.data) in line


def test_a_busy_default_http_port_gives_way_to_a_free_one(host, monkeypatch):
    busy = host().http_port
    monkeypatch.setattr("casemate_server.transport.http_server.DEFAULT_HTTP_PORT", busy)
    assert host(http_port=None).http_port not in (0, busy)


SERVE = [sys.executable, *"-m casemate_server serve --port 0 --http-port 0 --exit-with-parent".split()]  # noqa: SIM905
# On Windows an interpreter whose arguments end with the server's is a launcher, so these pass them as one.
WAITS = "import json, subprocess, sys; subprocess.call(json.loads(sys.argv[1]))"


def game(script, command, folder):
    return subprocess.Popen(
        [sys.executable, "-c", script, json.dumps(command)], cwd=folder, stdout=subprocess.PIPE
    )


@pytest.mark.parametrize("launched", [False, pytest.param(True, marks=posix_only)])
def test_exit_with_parent_leaves_no_orphan(tmp_path, launched):
    command = SERVE
    if launched:
        # Like py.exe, it starts the server and waits for it.
        (tmp_path / "py").symlink_to(shutil.which("sh"))
        command = [str(tmp_path / "py"), "-c", '"$@"; exit', "py", *SERVE]
    with ExitStack() as cleanup:
        parent = cleanup.enter_context(game(WAITS, command, tmp_path))
        cleanup.callback(parent.kill)
        ready = json.loads(parent.stdout.readline())
        assert cleanup.enter_context(casemate.connect(ready["address"], timeout=120)).snapshot().cases
        parent.kill()
        # The pipe ends only when the server, which shares it, has gone too.
        assert parent.communicate(timeout=60)[0] == b""
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", ready["port"])).close()


@pytest.mark.parametrize("new_session", [False, True])
def test_a_game_that_dies_before_the_server_has_begun_leaves_no_orphan(tmp_path, new_session):
    script = (
        "import json, os, subprocess, sys; os.name == 'posix' and os.setsid();"
        f"subprocess.Popen(json.loads(sys.argv[1]), start_new_session={new_session})"
    )
    with game(script, SERVE, tmp_path) as parent:
        if line := parent.stdout.readline():
            os.kill(json.loads(line)["pid"], signal.SIGTERM)
    assert line == b""


def test_it_serves_with_no_standard_streams(tmp_path):
    """As under pythonw.exe, or in a game with no console."""
    script = "import sys; sys.stdin = sys.stdout = sys.stderr = None; import casemate_server.__main__"
    port = free_port()
    command = [sys.executable, "-c", script, "serve", "--port", str(port), "--http-port", "0"]
    with subprocess.Popen(command, cwd=tmp_path) as server:
        try:
            while server.poll() is None:
                with (
                    suppress(casemate.Unavailable, casemate.DeadlineExceeded),
                    casemate.connect(f"127.0.0.1:{port}", timeout=1) as planner,
                ):
                    assert planner.snapshot().cases
                    break
            assert server.poll() is None
        finally:
            server.kill()
