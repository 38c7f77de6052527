"""Arguments of goals and actions, as plain values."""

from typing import Any

import msgspec

from casemate_server.definition.plan_checks import check_args
from casemate_server.planner.idempotency import encode


def plain(value: Any) -> Any:
    """A copy that a record and a Struct can hold. An embedded game may send tuples, sets or NumPy values."""
    try:
        copy = msgspec.msgpack.decode(encode(value))
    except (OverflowError, RecursionError) as error:
        raise ValueError(str(error)) from None
    check_args(copy)
    return copy
