"""The default learner."""

from casemate_server.learning.default.learner import METHODS, Default

__all__ = ["METHODS", "Default"]
