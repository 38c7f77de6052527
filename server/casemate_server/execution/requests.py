"""The requests of plan trees, checked. Each has the fields of its message in the protos."""

from typing import Any

import msgspec

from casemate_server.definition.plan_checks import check_args
from casemate_server.planner.answers import encode
from casemate_server.planner.requests import Id, Looking, OutcomeName, Request


class Finished(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    action_id: Id = ""
    outcome: OutcomeName = "OUTCOME_UNSPECIFIED"
    case_reward: Any = None


class Advance(Looking, kw_only=True):
    finished: tuple[Finished, ...] = ()
    args: dict[str, Any] | None = None
    global_reward: Any = None
    time: Any = None
    objects: dict[str, list[dict[str, Any]]] | None = None
    interrupt: bool = False
    plan_ids: tuple[str, ...] = ()
    no_plans: bool = False


class TreePage(Request, kw_only=True):
    episode_id: Id = ""
    agent_id: Id = ""
    page_token: Id = ""


def plain(value: Any) -> Any:
    """A copy that a record and a Struct can hold. An embedded game may send tuples, sets or NumPy values."""
    try:
        copy = msgspec.msgpack.decode(encode(value))
    except (OverflowError, RecursionError) as error:
        raise ValueError(str(error)) from None
    check_args(copy)
    return copy
