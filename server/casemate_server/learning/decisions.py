"""Decisions and outcomes as they are remembered, and a way to hear of them."""

import math
from collections.abc import Callable

import msgspec
from msgspec.structs import asdict, replace

from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.log.records import LoggedDecision
from casemate_server.names import key_of


class Record(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Stored by position: a new field goes last and has a default."""


class Trial(Record, frozen=True):
    """The columns of `log.records.LoggedDecision` that concern a recommended plan."""

    recommender: int
    recommended_value: float
    proposal_doubt: float = 0.0
    proposal_gain: float = 0.0
    proposal_chance: float = math.nan
    vetoed: bool = False


class Choice(Record, frozen=True):
    """What was chosen, among what, and how. `log.records.LoggedDecision` explains most fields."""

    goal: int
    plan: int
    version: int
    offered: bytes
    probability: float
    observed: bool = False
    among_options: bool = False
    options: bytes = b""
    baseline: int = -1
    departed: bool = False
    # Whose cooldowns it counts in. In a plan tree, that is not its branch's name.
    agent: str = ""
    # The number of its random draws, and the seed of its branch's exploration.
    draw: int = 0
    seed: int = 0
    # That of its match, if a win rate was asked for.
    handicap: float | None = None
    trial: Trial | None = None


class Decision(Record, frozen=True):
    """One retrieval."""

    id: str
    # Counts up through the case base's life.
    number: int
    episode: str
    branch: str
    profile: str
    # The number of the decision before it in its branch, or 0, and the id of the one whose subgoal it serves.
    predecessor: int
    parent: str
    # A private decision stores no case, so it has its plan's nearest, or -1.
    case: int
    # The situation as it was sent, as a row of float64.
    point: bytes
    # The chosen candidate's value, and the highest.
    value: float
    best_value: float
    # The power ratio when it was made.
    power: float
    # Names the settings that it finishes under.
    settings_hash: str
    opened: float
    # It came from a player whom nobody trusts, and may teach its own profile alone.
    private: bool
    choice: Choice
    # The discounted reward of the decisions under it so far, and their count.
    reward_under: float = 0.0
    steps_under: int = 0

    @property
    def explored(self) -> bool:
        return self.value < self.best_value and not self.choice.observed

    @property
    def branch_key(self) -> str:
        return key_of(self.episode, self.branch)

    def logged(self) -> LoggedDecision:
        """Its row for the log, without its place in the match and its result."""
        choice = self.choice
        row = LoggedDecision(
            number=self.number,
            parent=int(self.parent.partition("-")[0]) if self.parent else 0,
            goal=choice.goal,
            plan=choice.plan,
            version=choice.version,
            case=self.case,
            reward_under=self.reward_under,
            steps_under=self.steps_under,
            probability=choice.probability,
            value=self.value,
            explored=self.explored,
            private=self.private,
            observed=choice.observed,
            among_options=choice.among_options,
        )
        row.baseline, row.departed = choice.baseline, choice.departed
        return replace(row, **asdict(choice.trial)) if choice.trial else row


class Outcome(Record, frozen=True):
    """A decision that ran."""

    decision: Decision
    # R, and r with the discounted reward of everything under the decision. Once it is known what
    # followed, R is the mean over the plans that finished together.
    global_reward: float
    case_reward: float
    # What its successor's value is multiplied by: γ, and for a parent γ once per decision under it.
    discount: float
    # As in a report, such as OUTCOME_FAILED. Empty if it was still open at the episode's end.
    kind: str
    # The part of the case's certainty that was its own reward, before this outcome.
    usual_reward: float


class Listener:
    """Hears of play, inside the call that causes it. An estimator or a reviser may subclass it.

    What it writes to the case base's tables is journaled, and undone if the call is refused.
    From a `private` decision it must learn nothing that another profile would feel.
    """

    def decided(self, case_base: CaseBase, decision: Decision) -> None:
        """A decision was made. It may yet be cancelled."""

    def cancelled(self, case_base: CaseBase, decision: Decision) -> None:
        """The decision never ran."""

    def finished(self, case_base: CaseBase, outcome: Outcome) -> None:
        """The decision ran. What follows it is not known yet."""

    def followed(self, case_base: CaseBase, outcomes: tuple[Outcome, ...], successor: Decision) -> None:
        """`successor` came after these outcomes, and can no longer be cancelled."""

    def branch_ended(
        self, case_base: CaseBase, outcomes: tuple[Outcome, ...], final_reward: float, truncated: bool
    ) -> None:
        """Nothing came after these outcomes, which are in the order of their decisions."""

    def ended(self, case_base: CaseBase, episode: str, final_reward: float, truncated: bool) -> None:
        """The episode is over, and all its branches have ended."""

    def plan_reset(self, case_base: CaseBase, goal: Goal, slot: int) -> None:
        """All that was learned of this plan is to be forgotten. Its cases have been reset already."""

    def profile_deleted(self, case_base: CaseBase, profile: str) -> None:
        """All that is kept about this profile is to be forgotten."""


class Listeners:
    """For each event, the methods that hear of it, in order. Most listeners heed only one or two."""

    def __init__(self, *listeners: Listener) -> None:
        self.of: dict[str, list[Callable[..., None]]] = {
            event: [] for event in vars(Listener) if not event.startswith("_")
        }
        self.add(*listeners)

    def add(self, *listeners: Listener) -> None:
        for event, methods in self.of.items():
            ignoring = getattr(Listener, event)
            methods += [
                getattr(each, event) for each in listeners if getattr(type(each), event) is not ignoring
            ]
