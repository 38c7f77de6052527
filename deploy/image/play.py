"""Runs a built image as an engine would, by its own entry point, health check and stop signal."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import casemate
from casemate.errors import Unauthenticated
from casemate_server.formats import files


def buildah(*arguments: str) -> str:
    return subprocess.run(["buildah", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


image = sys.argv[1]
config = json.loads(buildah("inspect", "--type", "image", image))["Docker"]["config"]
container = buildah("from", "--pull-never", image).strip()
user = int(config["User"].partition(":")[0])
assert user != 0 and "/data" in config["Volumes"]


@contextmanager
def serving(folder: Path, *command: str) -> Iterator[casemate.Planner]:
    # buildah mounts nothing over a declared volume. It shares the machine's network, so loopback it is.
    settings = {"DATA": "/mounted", "HOST": "127.0.0.1", "AUTH": "1", "PORT": "0", "HTTP_PORT": "0"}
    run = ["buildah", "run", f"--volume={folder}:/mounted"]
    run += [f"--env=CASEMATE_{name}={value}" for name, value in settings.items()]
    started = time.monotonic()
    command = (*config["Entrypoint"], *(command or config["Cmd"]))
    with subprocess.Popen([*run, container, "--", *command], stdout=subprocess.PIPE) as server:
        assert server.stdout is not None
        ready = json.loads(server.stdout.readline())
        port = f"--env=CASEMATE_HTTP_PORT={ready['http_port']}"
        health = [*run, port, container, "--", *config["Healthcheck"]["Test"][1:]]
        try:
            print(f"{' '.join(command)}: ready in {time.monotonic() - started:.1f} s")
            assert Path(f"/proc/{ready['pid']}").stat().st_uid == user
            subprocess.run(health, check=True)
            with casemate.connect(ready["address"]) as stranger:
                try:
                    stranger.snapshot()
                    raise AssertionError("a call with no token was answered")
                except Unauthenticated:
                    pass
            token = (folder / "tokens" / "play-token").read_text()
            with casemate.connect(ready["address"], token=token) as planner:
                yield planner
        finally:
            os.kill(ready["pid"], signal.Signals[config["StopSignal"]])
    assert server.returncode == 0, "it did not stop cleanly"
    assert subprocess.run(health, stderr=subprocess.DEVNULL).returncode, "a stopped server counts as healthy"


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    os.chown(folder, user, user)
    with serving(folder) as planner, planner.episode() as match:
        army = match.retrieve("BuildArmy", {"enemy_defense": "towers"})
        army.succeeded()
        units = {step["args"]["unit"]: step["args"]["count"] for step in army.plan.steps}
        plural = {"footman": "footmen", "archer": "archers", "ballista": "ballistas", "knight": "knights"}
        situation = {plural[unit]: count for unit, count in units.items()}
        match.retrieve("Attack", {"enemy_defense": "towers", **situation}).succeeded()
        match.end(final_reward=1)
        learned = {case.id: case.certainty for case in planner.snapshot().cases}
        assert learned[army.case.id] > 0
    with serving(folder) as planner:
        assert {case.id: case.certainty for case in planner.snapshot().cases} == learned
    shutil.copy(files.bundled("skirmish"), folder)
    with serving(folder, "serve", "/mounted/skirmish.yaml") as planner:
        assert planner.call("GetCaseBase", {})["summary"]["name"] == "skirmish"
print("The image played a match, kept what it learned, served a mounted file and stopped cleanly.")
