"""The log's records. A column that is added goes last, with a default."""

import math
from enum import IntEnum
from typing import Annotated

import msgspec

Int32 = Annotated[int, "<i4"]
Int8 = Annotated[int, "i1"]

NO_CASE = -1


class Result(IntEnum):
    """How a decision was closed."""

    # It was still open when its match ended.
    UNREPORTED = 0
    SUCCEEDED = 1
    FAILED = 2
    INTERRUPTED = 3
    # It never ran, and teaches nothing.
    CANCELLED = 4


# By a report's outcome, such as OUTCOME_FAILED, or by none.
RESULTS = {f"OUTCOME_{each.name}": each for each in Result} | {"": Result.UNREPORTED}


class Recommender(IntEnum):
    """What named the plan that a decision started from. See `learning.baseline`."""

    NONE = 0
    # The request's baseline.
    GAME = 1
    # A clone of the AI that was watched.
    WATCHED = 2
    # The nearest seeded case.
    SEEDED = 3


class LoggedDecision(msgspec.Struct, gc=False):
    serial: int = 0
    # The log's count of ticks once this was in it. See `Log.ticks`.
    tick: int = 0
    # Counts up through the case base's life, in the order in which decisions were made.
    number: int = 0
    # The numbers of the first decision of its match and of its branch, and of the one whose subgoal it is.
    match: int = 0
    branch: int = 0
    parent: int = 0
    # Serials of the rows before it, or 0: in its match, among its branch's that ran, and among its profile's.
    previous_in_match: int = 0
    previous_in_branch: int = 0
    previous_in_profile: int = 0
    # How many of its branch's decisions ran before it.
    step: Int32 = 0
    # The goal's number and the plan's slot, which outlive edits, and a checksum of the plan's steps then.
    goal: Int32 = 0
    plan: Int32 = 0
    version: Int32 = 0
    # The case that stood in. A shared decision with NO_CASE came without it, and teaches nothing.
    case: Int32 = 0
    # 0: nobody in particular, or a profile that was deleted.
    profile: Int32 = 0
    result: Int8 = 0
    # R, r, and the discounted reward of the decisions under it, with their count.
    global_reward: float = 0.0
    case_reward: float = 0.0
    reward_under: float = 0.0
    steps_under: Int32 = 0
    # With which the plan was chosen. NaN: not known.
    probability: float = math.nan
    # The value that it was chosen on, and whether another candidate's was higher.
    value: float = 0.0
    explored: bool = False
    # It teaches its own profile alone.
    private: bool = False
    # The game chose it.
    observed: bool = False
    # The candidates had features of their own, and the point has those of the chosen one.
    among_options: bool = False
    # The slot of the game's own choice, or -1, and whether another was made.
    baseline: Int32 = -1
    departed: bool = False
    # See `Log.name`. 0: not known.
    opponent_action: int = 0
    # Names it in every copy, if it was made in another. See `joining.uids`.
    uid: int = 0
    # The profile's number again, which stays when it is deleted, only to tell players' rows apart.
    player: Int32 = 0
    # How many later decisions had been made when it closed. It orders a match's events.
    overlap: Int32 = 0
    # A `Recommender`, and the value of its plan.
    recommender: Int8 = 0
    recommended_value: float = 0.0
    # If the policy proposed another plan: how far its value was doubted, the gain that was predicted, the
    # probability of letting it through (or else NaN), and whether the recommended plan was taken instead.
    proposal_doubt: float = 0.0
    proposal_gain: float = 0.0
    proposal_chance: float = math.nan
    vetoed: bool = False

    @property
    def reward(self) -> float:
        return self.global_reward + self.case_reward + self.reward_under

    @property
    def shared(self) -> bool:
        """Whether it teaches everybody."""
        return not self.private and self.result != Result.CANCELLED


class LoggedMatch(msgspec.Struct, gc=False):
    serial: int
    tick: int
    # The number of its first decision, and the serial of its last row.
    match: int
    last_decision: int
    # The serial of its profile's match before it, or 0.
    previous_in_profile: int
    # 0 also if its decisions named several.
    profile: Int32
    # How many of its decisions ran.
    decisions: Int32
    final_reward: float
    # All that it was paid, with the final reward.
    reward: float
    truncated: bool = False
    private: bool = False
    # See `Log.name`. 0: none.
    variant: int = 0
    # NaN: none was asked for.
    win_rate: float = math.nan
    # When it ended, in Unix time. 0: not known.
    time: float = 0.0
    uid: int = 0
    # As in a decision.
    player: Int32 = 0
    # How much ground it gave to meet `win_rate`: see `players.difficulty`. NaN: none was asked for.
    handicap: float = math.nan
    # How many matches that are not private had ended, with this one, and how many of its decisions explored.
    ordinal: int = 0
    explored: Int32 = 0

    @property
    def shared(self) -> bool:
        return not self.private and self.decisions > 0


class Profile(msgspec.Struct, frozen=True, array_like=True, gc=False):
    # No two profiles ever have the same.
    number: int
    # How many of its decisions ran.
    decisions: int = 0
    # The serials of its latest decision that ran, and of its latest match.
    last_decision: int = 0
    last_match: int = 0
