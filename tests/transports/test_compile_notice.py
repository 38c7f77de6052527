import os
import subprocess
import sys

import pytest

LOOPS = """
from casemate_server.kernels import kernel

def one(): return 1
def two(): return 2

one.__module__ = two.__module__ = "casemate_server.kernels"
print(kernel(one)() + kernel(two)())
"""


@pytest.mark.slow
def test_only_a_run_that_compiles_says_so(tmp_path):
    (tmp_path / "game.py").write_text(LOOPS)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (
        subprocess.run(
            [sys.executable, "game.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        for _ in range(2)
    )
    assert first.stdout == second.stdout == "3\n"
    assert first.stderr.count("is compiling") == 1 and second.stderr == ""
