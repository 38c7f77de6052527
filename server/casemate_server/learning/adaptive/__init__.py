"""The default learner. docs/learning.md explains it."""

from casemate_server.learning.adaptive.blend import Blend
from casemate_server.learning.adaptive.reviser import Adaptive

__all__ = ["Adaptive", "Blend"]
