"""Four agents that learn apart and are merged, beside one that plays all their matches.

    python benchmarks/learning/merging.py [--seeds 5] [--preset adaptive] [TASK...]

Each is exported, served again, and judged by its mean regret in new matches, frozen.
"""

import argparse
import json
from dataclasses import replace
from typing import Any

import numpy as np
from gym_tasks import CONTROL, TABLES
from matches import MATCHES
from ours import Casemate
from tasks import Situation, Task

import casemate_server
from casemate_server.casebase import files
from casemate_server.cli.managing import download
from casemate_server.management.exports import merge

AGENTS = 4
JUDGED = {"matches": 500, "tables": 100, "control": 10}


def exported(agent: Casemate) -> Any:
    return json.loads(b"".join(download(agent.planner, "ExportCaseBase", "")))


class Team:
    """Its agents take turns until training is over. Then `judged(agents)` plays on, frozen."""

    def __init__(self, task: Task, seed: int, agents: int, training: int, judged: Any, preset: str) -> None:
        self.agents = [Casemate(task, seed * AGENTS + number, preset=preset) for number in range(agents)]
        self.training, self.judged, self.matches, self.frozen = training, judged, 0, None

    @property
    def agent(self) -> Casemate:
        return self.agents[self.matches % len(self.agents)]

    def choose(self, goal: str, situation: Situation) -> int:
        if self.matches < self.training:
            return self.agent.choose(goal, situation)
        self.frozen = self.frozen or self.judged(self.agents).episode(frozen=True)
        return self.agent.places[self.frozen.retrieve(goal, situation).plan.id]

    def reward(self, reward: float) -> None:
        if self.matches < self.training:
            self.agent.reward(reward)

    def end(self, final_reward: float, truncated: bool) -> None:
        if self.matches < self.training:
            self.agent.end(final_reward, truncated)
        self.matches += 1


def merged(agents: list[Casemate]) -> Any:
    documents = {str(number): files.load(exported(agent)) for number, agent in enumerate(agents)}
    return casemate_server.embed(merge(documents))


def first(agents: list[Casemate]) -> Any:
    return agents[0].planner


TEAMS = {
    "one of the four": (AGENTS, first),
    "four merged": (AGENTS, merged),
    "one with all": (1, first),
    "its export": (1, merged),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=[task.name for task in MATCHES])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--preset", default="adaptive")
    options = parser.parse_args()
    print("| task |", " | ".join(TEAMS), "|\n|" + " --- |" * (len(TEAMS) + 1))
    table = []
    for task in [task for task in (*MATCHES, *TABLES, *CONTROL) if task.name in options.tasks]:
        longer, row = replace(task, episodes=task.episodes + JUDGED[task.family]), []
        for agents, judged in TEAMS.values():
            runs = [
                longer.play(Team(task, seed, agents, task.episodes, judged, options.preset), seed)
                for seed in range(100, 100 + options.seeds)
            ]
            row.append(np.mean([regrets[task.episodes :] for regrets in runs]))
        table.append(row)
        print(f"| {task.name} |", " | ".join(f"{regret:.3f}" for regret in row), "|", flush=True)
    print("| mean |", " | ".join(f"{regret:.3f}" for regret in np.mean(table, axis=0)), "|")


if __name__ == "__main__":
    main()
