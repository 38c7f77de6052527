"""Runs kept in a CSV file, so that each is played once. Delete a task's rows when the task changes."""

import csv
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Settings = dict[str, Any]
PARTS = 10
_COLUMNS = ("task", "learner", "settings", "seed", "cpu_seconds", "decisions", "tenths")


class Missing(Exception):
    """A run that is not kept, and may not be played."""


class Run(NamedTuple):
    tenths: np.ndarray
    """The total score, or regret, in each tenth of the matches."""
    decisions: int
    cpu_seconds: float


def timed(play: Callable[[], tuple[Sequence[float], int]]) -> Run:
    """`play` gives each match's figure, and the number of decisions, or 0 if it does not count them."""
    start = time.process_time()
    figures, decisions = play()
    tenths = np.array([part.sum() for part in np.array_split(np.array(figures, float), PARTS)])
    return Run(tenths, decisions, time.process_time() - start)


def label(settings: Settings) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items())


class Records:
    def __init__(self, path: Path | None) -> None:
        """With no path, runs are kept in memory."""
        self.path = path
        self._runs: dict[tuple[str, str, str, int], Run] = {}
        if path and path.exists():
            with path.open(encoding="utf-8", newline="") as file:
                for task, learner, settings, seed, cpu, decisions, tenths in list(csv.reader(file))[1:]:
                    run = Run(np.array(tenths.split(), float), int(decisions), float(cpu))
                    self._runs[task, learner, settings, int(seed)] = run

    def get(
        self, task: str, learner: str, settings: Settings, seed: int, play: Callable[[], Run] | None = None
    ) -> Run:
        """The kept run, or else what `play` gives."""
        key = (task, learner, label(settings), seed)
        if key not in self._runs:
            if not play:
                raise Missing(key)
            self._runs[key] = run = play()
            self._append(
                [*key, f"{run.cpu_seconds:.2f}", run.decisions, " ".join(f"{x:.6g}" for x in run.tenths)]
            )
        return self._runs[key]

    def _append(self, row: list[Any]) -> None:
        if self.path:
            with self.path.open("a", encoding="utf-8", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows([row] if file.tell() else [_COLUMNS, row])


def best_settings(
    grid: Sequence[Settings], loss: Callable[[Settings, int], float], seeds: Sequence[int], keep: float
) -> Settings:
    """Successive halving (Karnin et al., 2013): after each seed, only the best share `keep` plays on."""
    left = list(grid)
    for played in range(1, len(seeds) + 1):
        if len(left) > 1:
            left.sort(key=lambda settings: sum(loss(settings, seed) for seed in seeds[:played]))
            left = left[: max(1, round(len(left) * keep))]
    return left[0]
