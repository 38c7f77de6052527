"""The default learner's own tables as plain values, for a file. Cases travel without this module."""

from collections.abc import Sequence
from typing import Any

from casemate_server.casebase.cases import CaseBase
from casemate_server.learning.adaptive import upkeep


def dump(case_base: CaseBase) -> dict[str, Any]:
    return {}


def load(case_base: CaseBase, parts: Sequence[tuple[float, dict[str, Any]]]) -> None:
    """Replaces the tables with the sum of these dumps, each scaled by its share."""
    upkeep.start_from_cases(case_base)
