"""Who plays, and who is read from a results file: what the two learning benchmarks share."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks.learning.records import Missing, Records, Run, Settings

import casemate_server

OURS, RELEASE = "casemate", "release"
_ROOT = Path(__file__).resolve().parents[2]
_UNDER_RELEASE = "CASEMATE_BENCHMARK_RELEASE"


def make_parser(description: str | None, learners: Sequence[str], seeds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--seeds", type=int, default=seeds, help=f"how many; by default {seeds}")
    add(
        "--learners",
        nargs="*",
        choices=learners,
        default=[OURS],
        metavar="NAME",
        help=f"who plays, of {', '.join(learners)}\nAny but {OURS} adds the runs that results.csv lacks.",
    )
    add("--python", metavar="PATH", help="an interpreter that has the release installed")
    add("--default", type=json.loads, default={}, metavar="JSON", help="arguments for the default learner")
    add("--keep", type=Path, metavar="CSV", help="keep Casemate's runs here, and play only those it lacks")
    add("--curves", type=Path, metavar="HTML", help="write the learning curves here")
    return parser


def _repeat_under(python: str, module: str) -> None:
    """Repeats this command there. The games come from this checkout, and the client and server from there."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(_ROOT / "clients/python/casemate_games", Path(folder, "casemate_games"))
        paths = {"PYTHONPATH": os.pathsep.join([folder, str(_ROOT)]), _UNDER_RELEASE: "1"}
        command = [python, "-m", module, *sys.argv[1:]]
        if status := subprocess.call(command, env=os.environ | paths, stdout=subprocess.DEVNULL):
            sys.exit(status)


class Runner:
    def __init__(self, options: argparse.Namespace, results: Path, module: str) -> None:
        """If the release is to play, it does so now, by running `module` under its own interpreter."""
        self.playing, self.default = set(options.learners), options.default
        self.own = Records(None)
        if _UNDER_RELEASE in os.environ:
            if Path(casemate_server.__file__).resolve().is_relative_to(_ROOT / "server"):
                sys.exit("That interpreter has this checkout installed, not the release.")
            self.playing = {RELEASE}
        else:
            self.own = Records(options.keep)
            if RELEASE in self.playing:
                _repeat_under(options.python or sys.exit("The release needs --python."), module)
                self.playing.remove(RELEASE)
        self.kept = Records(results)

    def run(
        self,
        task: str,
        learner: str,
        seed: int,
        play: Callable[[Settings, int], Run],
        tune: Callable[[Callable[[Settings, int], Run]], Settings] = lambda _: {},
    ) -> Run | None:
        """None if the run is not kept and this learner is not playing. `tune` picks a peer's settings."""

        def trial(settings: Settings, seed: int) -> Run:
            missing = partial(play, settings, seed) if learner in self.playing else None
            return (self.own if learner == OURS else self.kept).get(task, learner, settings, seed, missing)

        try:
            return trial(self.default if learner == OURS else tune(trial), seed)
        except Missing:
            return None
