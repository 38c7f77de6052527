"""deploy/frozen, as a player gets it: moved, with no Python, and with nothing left to compile."""

import json
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

import casemate

BUILD = Path(__file__).parents[2] / "deploy" / "frozen" / "build.py"


@pytest.mark.slow
def test_the_frozen_server_plays_elsewhere_and_compiles_nothing(require, tmp_path):
    require("pyinstaller")
    subprocess.run([sys.executable, BUILD, tmp_path / "built"], check=True)
    # A copy has new times and a new path.
    folder = shutil.copytree(
        tmp_path / "built" / "casemate", tmp_path / "My Game", symlinks=True, copy_function=shutil.copy
    )
    shutil.rmtree(tmp_path / "built")

    def kernels():
        return {path: path.read_bytes() for path in folder.glob("_internal/kernels/*/*.nb[ic]")}

    shipped = kernels()
    assert shipped and all(b"generic" in data for path, data in shipped.items() if path.suffix == ".nbi")
    command = [folder / "casemate", "serve", "--port=0", "--http-port=0", "--exit-with-parent"]
    with subprocess.Popen(
        command, cwd=tmp_path, env={"HOME": str(tmp_path)}, stdout=subprocess.PIPE
    ) as server:
        try:
            ready = json.loads(server.stdout.readline())
            with casemate.connect(ready["address"], timeout=120) as planner:
                for number in range(40):
                    with planner.episode(profile="ann") as match:
                        situation = {"enemy_defense": "towers", "knights": number % 7}
                        match.retrieve("BuildArmy", situation).succeeded()
                        match.end(final_reward=number % 2)
                assert planner.call("GetCaseBase")["summary"]["decisions"] == 40
            browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for page in ("/", "/dashboard/plotly.min.js", "/metrics"):
                with browser.open(ready["url"] + page) as response:
                    assert response.read()
        finally:
            server.terminate()
    assert server.returncode == 0 and kernels() == shipped
    shutil.rmtree(folder)
