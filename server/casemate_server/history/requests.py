"""The requests of InsightService, checked."""

from typing import Any

from casemate_server.planner.requests import Id, Request


class Asking(Request, kw_only=True):
    profile: Id = ""


class Overview(Asking, kw_only=True):
    edition: str = ""


class OfGoal(Asking, kw_only=True):
    goal: str = ""


class ChoiceMap(OfGoal, kw_only=True):
    x: str = ""
    y: str = ""
    situation: dict[Any, Any] | None = None


class MatchPage(Asking, kw_only=True):
    episode_id: Id = ""
    first_decision: int = 0
    page_token: Id = ""
