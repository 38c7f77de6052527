"""A case base with what it has learned, as the content of a file."""

from typing import Any

from casemate_server.planner.planner import Planner


def document(planner: Planner) -> dict[str, Any]:
    case_base = planner.case_base
    shown = (
        case_base.show(case) for goal in case_base.goals.values() for case in case_base.live(goal).tolist()
    )
    cases = [
        {"id": case["id"], "plan": case["plan_id"]}
        | {key: case[key] for key in ("situation", "certainty", "visits")}
        for case in shown
    ]
    return case_base.definition.document() | {"cases": cases}
