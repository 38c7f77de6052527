"""Games of Gymnasium (`gym.GymGame`) and OpenSpiel (`spiel.SpielGame`), as Casemate plays them."""

from casemate_games.adapters.game import (
    GOAL,
    Game,
    PlannerPlayer,
    Player,
    Result,
    Situation,
    Step,
    View,
    case_base,
    play,
)

__all__ = [
    "GOAL",
    "Game",
    "PlannerPlayer",
    "Player",
    "Result",
    "Situation",
    "Step",
    "View",
    "case_base",
    "play",
]
