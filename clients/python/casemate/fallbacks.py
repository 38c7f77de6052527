"""What to play while the server is away."""

from collections.abc import Callable
from typing import Any, Protocol

from casemate import values
from casemate.errors import FailedPrecondition, InvalidArgument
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
    elif hasattr(fallback, "option_id"):
        return _compiled_answer(fallback, request)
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
    return _response(request, option["plan"], option["id"])


def _response(request: Plain, plan_id: str, option_id: str) -> Plain:
    return {"plan": {"id": plan_id, "goal": request["goal"]}, "option_id": option_id, "is_fallback": True}


def _question(request: Plain) -> tuple[str, Plain]:
    return request["goal"], request.get("situation", {}) | request.get("computed", {})


def _choice(fallback: Any, request: Plain, plans_of_options: list[str]) -> str | None:
    question, plan_ids = _question(request), plans_of_options or request.get("plan_ids")
    if hasattr(fallback, "choose"):
        fallback = fallback.choose(*question, plan_ids=plan_ids)
    elif callable(fallback):
        fallback = fallback(*question, plan_ids)
    return None if fallback is None else values.name("fallback", fallback)


def _compiled_answer(opponent: Any, request: Plain) -> Plain | None:
    """It refuses with the errors that the server would, which are those that the game handles."""
    options = {"options": request["options"]} if "options" in request else {}
    try:
        plan = opponent.choose(*_question(request), plan_ids=request.get("plan_ids"), **options)
    except ValueError as error:
        # Each compiled file has its own class of that name.
        refusal = FailedPrecondition if type(error).__name__ == "NoPlanApplies" else InvalidArgument
        raise refusal(str(error)) from None
    return _response(request, plan, opponent.option_id if options else "") if plan else None
