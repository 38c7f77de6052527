"""Decodes a request once, and checks what the protos' types cannot say."""

import math
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from casemate.errors import InvalidArgument
from casemate_server.definition.settings import Settings
from casemate_server.definition.validation import check_encodes
from casemate_server.messages import Message as Typed
from casemate_server.messages import Power, RetrieveCaseRequest
from casemate_server.names import unknown

# A message as plain values, with the protos' field names.
Message = dict[str, Any]
R = TypeVar("R", bound=Typed)

_pack = msgspec.msgpack.Encoder().encode


class Context(NamedTuple):
    """What is known of a call besides its request: its caller's rights, and its place in a plan tree."""

    # What the ids of the caller's episodes start with. Empty: it may use any.
    owner: str = ""
    # Its decisions teach their profile alone.
    private: bool = False
    # The open decision whose subgoal this is, and the tree's agent. The request names the subgoal's branch.
    parent: str = ""
    agent: str | None = None

    def agent_of(self, request: RetrieveCaseRequest) -> str:
        return request.agent_id if self.agent is None else self.agent


UNBOUND = Context()


def decode(message: Message, kind: type[R]) -> R:
    try:
        _pack(message)
    except Exception:  # Something in it is unusual: NumPy values, or text that no store can hold.
        check_encodes(message)
        message = _without_numpy(message)
    try:
        return msgspec.convert(message, kind)
    except msgspec.ValidationError as error:
        for field in message.keys() - kind.__struct_fields__:
            raise InvalidArgument(unknown("field", field, kind.__struct_fields__)) from None
        cause, _, place = str(error).partition(" - at `$.")
        cause = cause.replace("`float | null`", "a number").replace("`float`", "a number")
        raise InvalidArgument(f"{place.rstrip('`')}: {cause[:1].lower()}{cause[1:200]}") from None


def _without_numpy(value: Any, depth: int = 0) -> Any:
    """Deep enough for every typed field. What lies deeper is read by a feature's measure."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if depth < 3 and isinstance(value, dict):
        return {key: _without_numpy(each, depth + 1) for key, each in value.items()}
    if depth < 3 and isinstance(value, list | tuple):
        return [_without_numpy(each, depth + 1) for each in value]
    return value


def position_of(token: str, giver: str) -> int:
    """The number in a page token."""
    if not (token.isascii() and token.isdigit()):
        raise InvalidArgument(f"page_token: it is not one that {giver} gave")
    return int(token)


def finite(field: str, value: float | None) -> float:
    """Absent counts as 0."""
    if value is not None and not math.isfinite(value):
        raise InvalidArgument(f"{field}: {value} is not a finite number")
    # Adding turns -0.0 into 0.0.
    return (value or 0.0) + 0.0


def checked_reward(field: str, value: float | None, settings: Settings) -> float:
    (low, high), amount = settings.reward_range, finite(field, value)
    if not low <= amount <= high:
        raise InvalidArgument(
            f"{field}: {amount!r} is outside the case base's reward_range [{low:g}, {high:g}]"
        )
    return amount


def check_win_rate(win_rate: float | None) -> None:
    if win_rate is not None and not 0 <= win_rate <= 1:
        raise InvalidArgument(f"win_rate: {win_rate!r} is not a share from 0 to 1")


def power_ratio(power: Power | None) -> float | None:
    """(own - enemy) / (own + enemy), and 0 for 0/0."""
    if power is None:
        return None
    # Halved, so that the sum of two finite numbers is finite.
    own, enemy = finite("power.own", power.own) / 2, finite("power.enemy", power.enemy) / 2
    if min(own, enemy) < 0:
        raise InvalidArgument(f"power.{'own' if own < 0 else 'enemy'}: power cannot be negative")
    return (own - enemy) / (own + enemy) if own + enemy else 0.0
