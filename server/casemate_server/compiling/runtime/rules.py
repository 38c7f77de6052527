"""What the generator writes from the trees and the conditions. `compiling.lowering` gives the bodies."""

from casemate_server.compiling.runtime import tables as t


class Rules:
    """What was learned. For each goal, the first rule that is reached ranks its plans."""

    def __init__(self) -> None:
        self.numbers: list[float] = [0.0] * t.COLUMN_COUNT
        self.symbols: list[str] = [""] * t.FEATURE_COUNT

    def rule_for(self, goal: int) -> int:
        raise NotImplementedError

    def applies(self, plan: int) -> bool:
        """Whether what the plan requires holds."""
        raise NotImplementedError
