"""The calls that an open page repeats, for benchmarks to replay. A test holds them to the page."""

from typing import Any

Call = tuple[str, dict[str, Any]]

VIEWS = (
    "learning",
    "preferences",
    "strategy",
    "map",
    "why",
    "player",
    "comparison",
    "checks",
    "matches",
    "cases",
)
# After a refresh the page rests for the longer of these: seconds, and a multiple of the time it took.
REST_SECONDS, REST_FACTOR = 1.0, 4
CASES_PER_PAGE = 200


def refresh_calls(view: str, goal: str, x: str, y: str = "", episode_id: str = "") -> list[Call]:
    """What a view asks on each refresh while play goes on. The page shows one view at a time.

    `x` and `y` are the map's features, and `episode_id` is the match in view. The case table is
    read whole when it opens, in pages of `CASES_PER_PAGE`, and by itself again only if it is small.
    """
    of_goal = {"goal": goal}
    situations = "ListSituations", of_goal
    calls: dict[str, list[Call]] = {
        "learning": [("GetLearningCurve", {}), ("ListFindings", {})],
        "preferences": [("GetPreferences", of_goal), ("GetPlanHistory", of_goal), ("GetRules", of_goal)],
        "strategy": [("GetStrategy", {})],
        "map": [("GetFeatureImportance", of_goal), situations, ("GetChoiceMap", of_goal | {"x": x, "y": y})],
        "why": [situations, ("RetrieveCase", of_goal | {"frozen": True, "explain": True})],
        "player": [("GetPlayer", {})],
        "comparison": [("GetComparison", {})],
        "checks": [("ListFindings", {})],
        "matches": [("ListMatches", {}), *[("GetMatch", {"episode_id": episode_id})] * bool(episode_id)],
        "cases": [],
    }
    return [("GetOverview", {}), *calls[view]]
