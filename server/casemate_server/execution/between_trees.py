"""Gives a reward that comes while an agent has no plan running to the plan that it followed."""

from typing import NamedTuple

from casemate_server.planner.planner import Planner
from casemate_server.state.state import Records


class Report(NamedTuple):
    """How a plan ended, as `Episodes.finish` takes it."""

    decision: str
    kind: str
    global_reward: float
    case_reward: float
    opponent_action: str


class BetweenTrees:
    """A logged decision cannot be changed, so a root plan's report waits for the agent's next decision.

    Everything is by the key of the agent's branch.
    """

    def __init__(self, planner: Planner) -> None:
        self._episodes = planner.episodes
        self._delayed: Records[Report] = planner.state.records("tree delayed reports", Report)
        self._carried: Records[float] = planner.state.records("tree carried rewards", float)
        planner.episodes.before_decision.append(self.flush)

    def send(self, report: Report) -> None:
        if report.decision in self._episodes.open:
            self._episodes.finish(
                self._episodes.decision(report.decision),
                report.kind,
                report.global_reward,
                report.case_reward,
                opponent_action=report.opponent_action,
            )

    def delay(self, key: str, report: Report) -> None:
        self._delayed.put(key, report)

    def flush(self, key: str) -> None:
        """Sends the delayed report, if there is one."""
        if key in self._delayed:
            self.send(self._delayed.drop(key))

    def pay(self, key: str, reward: float) -> None:
        """If the last plan has been reported already, the reward is carried to the next one."""
        if report := self._delayed.get(key):
            self._episodes.credit(report.decision, reward, steps=0, upward=False)
        else:
            self._carried.put(key, self._carried.get(key, 0.0) + reward)

    def take_carried(self, key: str) -> float:
        return self._carried.drop(key) if key in self._carried else 0.0
