"""What to play while the server is away."""

from collections.abc import Callable
from typing import Any, Protocol

from casemate import values
from casemate.operations import Plain


class Opponent(Protocol):
    """Chooses without a server, as the file that `casemate compile` writes does.

    One that has an `option_id` is also given any `options`, and leaves its choice there.
    """

    def choose(self, goal: str, situation: Any, /, plan_ids: Any = None) -> str | None: ...


# A plan's or an option's id, an opponent, or a function like its `choose`.
Fallback = str | Opponent | Callable[[str, Any, Any], str | None]


def answer(request: Plain, fallback: Fallback | None) -> Plain | None:
    """Stands in for the server's answer to a retrieval. None if the game has offered nothing to play."""
    if request.get("no_plans"):
        return None
    options, plan_ids = request.get("options", ()), request.get("plan_ids")
    offered = [each for each in options if not plan_ids or not each["plan"] or each["plan"] in plan_ids]
    baseline = request.get("baseline", "")
    if "observed" in request:
        choice = request["observed"]["choice"]
    elif fallback is not None:
        choice = _choice(fallback, request, list(dict.fromkeys(o["plan"] for o in offered if o["plan"])))
    else:
        ids = [each["id"] for each in offered] if options else plan_ids or [baseline]
        choice = baseline if baseline in ids else None
    if not choice:
        return None
    # An option that is named, or else the baseline if it has that plan, or else the first that has.
    matches = [each for each in options if each["id"] == choice]
    matches += sorted((each for each in offered if each["plan"] == choice), key=lambda o: o["id"] != baseline)
    option = matches[0] if matches else {"id": "", "plan": choice}
    plan = {"id": option["plan"], "goal": request["goal"]}
    return {"plan": plan, "option_id": option["id"], "is_fallback": True}


def _choice(fallback: Any, request: Plain, plans_of_options: list[str]) -> str | None:
    question = request["goal"], request.get("situation", {}) | request.get("computed", {})
    plan_ids = plans_of_options or request.get("plan_ids")
    if "options" in request and hasattr(fallback, "option_id"):
        fallback.choose(*question, plan_ids=request.get("plan_ids"), options=request["options"])
        fallback = fallback.option_id
    elif hasattr(fallback, "choose"):
        fallback = fallback.choose(*question, plan_ids=plan_ids)
    elif callable(fallback):
        fallback = fallback(*question, plan_ids)
    return None if fallback is None else values.name("fallback", fallback)
