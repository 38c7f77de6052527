"""Uses the Casemate that this Python has installed as a new user would, in an empty folder."""

import json
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import casemate

COMMAND = Path(sysconfig.get_path("scripts"), "casemate")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments: str) -> None:
            subprocess.run([COMMAND, *arguments], cwd=folder, check=True, timeout=600)

        run("init", "starter.yaml")
        run("check", "starter.yaml")
        run("demo")
        serve = [str(COMMAND), "serve", "--port", "0", "--http-port", "0", "--exit-with-parent"]
        with subprocess.Popen(serve, cwd=folder, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout is not None
                address = json.loads(server.stdout.readline())["address"]
                with casemate.connect(address, "wargus") as planner, planner.episode() as match:
                    match.retrieve("BuildArmy", {"enemy_defense": "towers"}).succeeded()
                    assert match.end(final_reward=1).revisions
                run("snapshot", "--address", address)
            finally:
                server.terminate()
        assert server.returncode == 0
    print(f"The install at {Path(casemate.__file__).parent} works.")


if __name__ == "__main__":
    main()
