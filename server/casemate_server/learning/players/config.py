"""The parameters of all that is particular to one player."""

from dataclasses import dataclass, field

from casemate_server.learning.players.additive import AdditiveConfig
from casemate_server.learning.players.corrections import CorrectionConfig
from casemate_server.learning.players.difficulty import DifficultyConfig
from casemate_server.learning.players.reading import ReadingConfig


@dataclass(frozen=True)
class PlayersConfig:
    additive: AdditiveConfig = field(default_factory=AdditiveConfig)
    corrections: CorrectionConfig = field(default_factory=CorrectionConfig)
    difficulty: DifficultyConfig = field(default_factory=DifficultyConfig)
    reading: ReadingConfig = field(default_factory=ReadingConfig)

    # What all players share is fitted on so many of each goal's latest decisions, within so many ticks.
    sample: int = 4_096
    sample_ticks: int = 16_384
    # λ of the returns from which a payoff's long-run part is learned.
    trace_decay: float = 0.6
    # The multiple of the shared values' variance that a long-run payoff's variance must exceed.
    value_errors: float = 2.0
    # A game that reports actions is presumed to have payoffs, until a goal has had about so many decisions.
    presumed: int = 48
    # Payoffs replace the shared values wholly once the action explains this share of the noise.
    full_trust: float = 0.5
    # So many of everyone's commonest actions are told apart, and so many with a player's own.
    shared_actions: int = 24
    actions: int = 32

    # A player is known by at most so many of their latest decisions. The oldest are dropped in steps.
    window: int = 1_024
    window_step: int = 256
    # A player's own habits and everyone's are weighed by their likelihoods on so many latest moves. The
    # prior odds are even when the player has made so many.
    compared_moves: int = 32
    even_moves: float = 8.0
    # Frozen play knows a player by a fit in which each move counts for so much less than the next. Play
    # with no profile may be that of many people, so it has a longer memory.
    habit_memory: float = 0.98
    anonymous_habit_memory: float = 0.998
    # A reader's payoffs are rounded to so many steps either side of 0, so that a new fit seldom changes them.
    payoff_steps: int = 12
    # A starting correction counts for so much less at each decision of its goal.
    start_memory: float = 0.98
    cache_bytes: int = 128 << 20


DEFAULT = PlayersConfig()
