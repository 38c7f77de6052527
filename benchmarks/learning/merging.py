"""Four agents that learn apart and are merged, beside one that plays all their matches.

    python -m benchmarks.learning.merging [--seeds 3] [--preset sarsa] [TASK...]

Each is judged by its mean regret in new matches, frozen.
"""

import argparse
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from benchmarks.learning.gym_tasks import CONTROL, TABLES
from benchmarks.learning.matches import MATCHES
from benchmarks.learning.ours import Casemate
from benchmarks.learning.tasks import Situation, Task
from benchmarks.reporting import heading, row

import casemate_server
from casemate import Planner

AGENTS = 4
COLUMNS = ("one of the four", "four merged", "one with all", "its export")
JUDGED = {"matches": 500, "tables": 100, "control": 10}


def export(planner: Planner, path: Path) -> Path:
    pages = [planner.call("ExportCaseBase")]
    while token := pages[-1].get("next_page_token"):
        pages.append(planner.call("ExportCaseBase", {"page_token": token}))
    path.write_bytes(b"".join(page.get("data", b"") for page in pages))
    return path


def merged(agents: list[Casemate]) -> Planner:
    with tempfile.TemporaryDirectory() as folder:
        exports = [export(agent.planner, Path(folder, f"{i}.json")) for i, agent in enumerate(agents)]
        joined = Path(folder, "merged.json")
        subprocess.run(["casemate", "merge", *exports, "-o", joined], check=True, stdout=subprocess.DEVNULL)
        return casemate_server.embed(joined)


class Team:
    """Its agents take turns for the first `training` matches. Later ones are played by `frozen`."""

    def __init__(self, agents: list[Casemate], training: int, frozen: Any = None) -> None:
        self.agents, self.training, self.matches = agents, training, 0
        self.frozen = frozen and frozen.episode(frozen=True)

    @property
    def learner(self) -> Casemate | None:
        learning = not self.frozen and self.matches < self.training
        return self.agents[self.matches % len(self.agents)] if learning else None

    def choose(self, goal: str, situation: Situation) -> int:
        if self.frozen and self.matches >= self.training:
            return self.agents[0].places[self.frozen.retrieve(goal, situation).plan.id]
        return self.learner.choose(goal, situation) if self.learner else 0

    def reward(self, reward: float) -> None:
        if self.learner:
            self.learner.reward(reward)

    def end(self, final_reward: float, truncated: bool) -> None:
        if self.learner:
            self.learner.end(final_reward, truncated)
        self.matches += 1


def regrets(task: Task, seed: int, preset: str | None) -> list[float]:
    """In the order of COLUMNS. A seed draws one game, so it is played again from the start to be judged."""
    longer, found = replace(task, episodes=task.episodes + JUDGED[task.family]), []
    learning = {"preset": preset} if preset else {}
    for count in (AGENTS, 1):
        agents = [Casemate(task, seed * AGENTS + number, **learning) for number in range(count)]
        longer.play(Team(agents, task.episodes), seed)
        for planner in (agents[0].planner, merged(agents)):
            found.append(np.mean(longer.play(Team(agents, task.episodes, planner), seed)[task.episodes :]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=[task.name for task in MATCHES])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--preset", help="in place of the default learner")
    options = parser.parse_args()
    heading("task", *COLUMNS)
    table = []
    for task in [task for task in (*MATCHES, *TABLES, *CONTROL) if task.name in options.tasks]:
        table.append(
            np.mean([regrets(task, 100 + seed, options.preset) for seed in range(options.seeds)], axis=0)
        )
        row(task.name, *(f"{regret:.3f}" for regret in table[-1]))
    row("mean", *(f"{regret:.3f}" for regret in np.mean(table, axis=0)))


if __name__ == "__main__":
    main()
