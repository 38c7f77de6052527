"""Uses the Casemate that this Python has installed as a new user would, in an empty folder.

It serves, plays, kills the server, restarts it and exports. With --every-command it tries more.
"""

import json
import subprocess
import sys
import sysconfig
import tempfile
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import casemate

# The Windows wheels are unpacked into a folder, which gives them no scripts.
COMMAND = (
    [sys.executable, "-m", "casemate_server"]
    if sys.platform == "win32"
    else [str(Path(sysconfig.get_path("scripts"), "casemate"))]
)
READY_SECONDS = 120
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def run(*arguments: str) -> None:
    subprocess.run([*COMMAND, *arguments], stdout=subprocess.DEVNULL, check=True, timeout=600)


@contextmanager
def serving() -> Iterator[dict[str, Any]]:
    """Gives the server's ready line, and ends by killing it."""
    serve = [*COMMAND, "serve", "--port", "0", "--http-port", "0", "--exit-with-parent"]
    with subprocess.Popen(
        [*serve, "--allow-origin", "https://game.example"], stdout=subprocess.PIPE
    ) as server:
        # A server that never gets ready is then a failure, and not an endless wait.
        deadline = threading.Timer(READY_SECONDS, server.kill)
        deadline.start()
        try:
            assert server.stdout is not None
            ready = server.stdout.readline()
            deadline.cancel()
            assert ready, f"the server ended, or was not ready within {READY_SECONDS} s"
            yield json.loads(ready)
        finally:
            server.kill()


def visits(planner: casemate.Planner) -> int:
    return sum(case.visits for case in planner.snapshot().cases)


def play(planner: casemate.Planner) -> None:
    with planner.episode() as match:
        match.retrieve("BuildArmy", {"enemy_defense": "towers"}).succeeded()
        match.end(final_reward=1)


def play_as_json(url: str) -> None:
    body = json.dumps({"goal": "BuildArmy", "episode_id": "over-json"}).encode()
    method = f"{url}/casemate.v1.PlannerService/RetrieveCase"
    with DIRECT.open(urllib.request.Request(method, body, {"Content-Type": "application/json"})) as reply:
        assert json.load(reply)["plan"]


def other_commands(ready: dict[str, Any]) -> None:
    """Between them, these use each dependency."""
    for page in ("/", "/metrics"):
        DIRECT.open(ready["url"] + page, timeout=60).close()
    for command in (["snapshot"], ["backup", "backup.zip"], ["report"]):
        run(*command, "--address", ready["address"])
    Path("table.csv").write_bytes("goal,plan,result\nDéfense,wall,win\n".encode("cp1252"))
    run("import", "table.csv", "--output", "table.yaml")
    run("init", "starter.yaml")
    run("check", "starter.yaml", "table.yaml", "trained.yaml")
    run("token", "--help")
    run("solve", "maze")
    run("demo")


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, chdir(folder):
        with serving() as ready, casemate.connect(ready["address"], "wargus") as planner:
            before = visits(planner)
            play(planner)
            played = visits(planner)
            assert played > before
        with serving() as ready, casemate.connect(ready["address"], "wargus") as planner:
            assert visits(planner) == played
            play_as_json(ready["url"])
            run("export", "trained.yaml", "--address", ready["address"])
            assert "BuildArmy" in Path("trained.yaml").read_text("utf-8")
            if "--every-command" in sys.argv:
                other_commands(ready)
    print(f"The install at {Path(casemate.__file__).parent} works.")


if __name__ == "__main__":
    main()
