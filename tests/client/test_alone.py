"""The client as a package of its own, and as a frozen game holds it."""

import os
import pkgutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from casemate import v1, wire

ROOT = Path(__file__).parents[2]
CLIENT = ROOT / "clients/python"
pytestmark = pytest.mark.slow
PLAY = """
import sys, casemate
from casemate.v1 import management_pb2_grpc, planner_pb2_grpc
with casemate.connect(sys.argv[1], timeout=60) as planner, planner.episode() as match:
    decision = match.retrieve("BuildArmy", {"enemy_defense": "towers"}, plan_ids=["heavy_army"])
    decision.succeeded()
    match.end(1)
    print(decision.plan.steps[0]["args"], casemate.__file__)
"""


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]


def pip(*arguments):
    """Outside CI's constraints, which would forbid the floors."""
    env = {name: value for name, value in os.environ.items() if name != "PIP_CONSTRAINT"}
    return subprocess.run([sys.executable, "-m", "pip", *arguments], env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=CLIENT, check=True
    )
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_client_alone_at_the_projects_version(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"casemate"}
    assert "casemate/py.typed" in names
    assert project(CLIENT)["version"] == project(ROOT)["version"]
    assert not any(
        "casemate" in each for folder in (ROOT, CLIENT) for each in project(folder)["dependencies"]
    )


def test_it_plays_at_its_floors_in_under_30_megabytes(wheel, host, tmp_path):
    floors = [each.replace(">=", "==") for each in project(CLIENT)["dependencies"]]
    installed = pip("install", "--only-binary=:all:", "--retries=0", "--target", tmp_path, wheel, *floors)
    if installed.returncode and not os.environ.get("CI"):
        pytest.skip(f"pip could not fetch {floors}")
    assert installed.returncode == 0, installed.stderr
    assert sum(path.stat().st_size for path in tmp_path.rglob("*")) < 30e6

    server = host()
    command = [sys.executable, "-S", "-W", "error", "-c", PLAY, server.address]
    output = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert output.strip() == f"{{'count': 2, 'unit': 'ballista'}} {tmp_path / 'casemate/__init__.py'}"
    assert sum(case["visits"] for case in server.service.call("Snapshot", {})["cases"]) == 1


def test_a_game_that_pyinstaller_froze_plays(require, host, tmp_path):
    require("pyinstaller")
    (tmp_path / "game.py").write_text(PLAY)
    unused = [f"--exclude-module={name}" for name in ("numpy", "setuptools", "pkg_resources")]
    freeze = [
        sys.executable,
        "-m",
        "PyInstaller",
        "--log-level=ERROR",
        f"--paths={CLIENT}",
        *unused,
        "game.py",
    ]
    subprocess.run(freeze, cwd=tmp_path, check=True)
    output = subprocess.check_output([tmp_path / "dist/game/game", host().address], text=True)
    assert "ballista" in output


def test_every_proto_is_imported_by_name_so_that_a_freezer_finds_it():
    source = Path(wire.__file__).read_text("utf-8")
    [imported] = [line for line in source.splitlines() if line.startswith("from casemate.v1 import ")]
    protos = {found.name for found in pkgutil.iter_modules(v1.__path__) if found.name.endswith("_pb2")}
    assert set(imported.removeprefix("from casemate.v1 import ").split(", ")) == protos
    assert {f"{Path(service.file.name).stem}_pb2" for service in wire.services()} == protos
