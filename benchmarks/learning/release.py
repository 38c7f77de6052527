"""Runs a benchmark on the released Casemate, which is installed for another interpreter."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "release"
_ROOT = Path(__file__).parents[2]
_MARK = "CASEMATE_BENCHMARK_RELEASE"


def is_running() -> bool:
    return _MARK in os.environ


def run(python: str, module: str) -> None:
    """Repeats this command there. The games come from this checkout, and the client and server from there."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(_ROOT / "clients/python/casemate_games", Path(folder, "casemate_games"))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([folder, str(_ROOT)]), _MARK: "1"}
        subprocess.run([python, "-m", module, *sys.argv[1:]], env=environment, check=True)
