"""The planner's requests, checked. Each has the fields of its message in the protos."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec

from casemate.errors import InvalidArgument
from casemate_server import limits
from casemate_server.definition.settings import Settings
from casemate_server.definition.validation import check_encodes
from casemate_server.names import unknown
from casemate_server.retrieval.measures import number

Message = dict[str, Any]
Id = Annotated[str, msgspec.Meta(max_length=limits.NAME_LENGTH)]
OutcomeName = Literal[
    "OUTCOME_UNSPECIFIED", "OUTCOME_SUCCEEDED", "OUTCOME_FAILED", "OUTCOME_INTERRUPTED", "OUTCOME_CANCELLED"
]
_pack = msgspec.msgpack.Encoder().encode
R = TypeVar("R", bound="Request")


class Request(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    case_base: str = ""


class Looking(Request, kw_only=True):
    """What a request that may choose plans has."""

    episode_id: Id = ""
    goal: str = ""
    situation: dict[Any, Any] | None = None
    request_id: Id = ""
    frozen: bool = False
    agent_id: Id = ""
    profile: Id = ""
    power: dict[str, Any] | None = None
    # Set from the caller's token, and not in the protos: the decision teaches its profile alone.
    private: bool = False
    deferred: tuple[str, ...] = ()
    computed: dict[Any, Any] | None = None


class Retrieval(Looking, kw_only=True):
    explain: bool = False
    plan_ids: tuple[str, ...] = ()


class Report(Request, kw_only=True):
    decision_id: Id = ""
    outcome: OutcomeName = "OUTCOME_UNSPECIFIED"
    global_reward: Any = None
    case_reward: Any = None
    end_episode: bool = False
    power: dict[str, Any] | None = None
    # Set from the caller's token, and not in the protos: what the decision's episode id must start with.
    owner: str = ""


class Ending(Request, kw_only=True):
    episode_id: Id = ""
    final_reward: Any = None
    truncated: bool = False
    request_id: Id = ""


class Page(Request, kw_only=True):
    goal: str = ""
    episode_id: Id = ""
    profile: Id = ""
    page_size: Annotated[int, msgspec.Meta(ge=0)] = 0
    page_token: Id = ""


def checked(message: Message, kind: type[R]) -> R:
    try:
        _pack(message)
    except Exception:  # Something in it is unusual, and may be text that no store can hold.
        check_encodes(message)
    try:
        return msgspec.convert(message, kind)
    except msgspec.ValidationError as error:
        for field in message.keys() - kind.__struct_fields__:
            raise InvalidArgument(unknown("field", field, kind.__struct_fields__)) from None
        cause, _, place = str(error).partition(" - at `$.")
        raise InvalidArgument(f"{place.rstrip('`')}: {cause[:200]}") from None


def position_of(token: str, giver: str) -> int:
    """The number in a page token."""
    if not (token.isascii() and token.isdigit()):
        raise InvalidArgument(f"page_token: it is not one that {giver} gave")
    return int(token)


def finite(field: str, value: Any) -> float:
    """Absent counts as 0."""
    try:
        return 0.0 if value is None else number(value)
    except ValueError as error:
        raise InvalidArgument(f"{field}: {error}") from None


def in_range(field: str, amount: float, settings: Settings) -> float:
    low, high = settings.reward_range
    if not low <= amount <= high:
        raise InvalidArgument(
            f"{field}: {amount!r} is outside the case base's reward_range [{low:g}, {high:g}]"
        )
    return amount


def power_ratio(power: dict[str, Any] | None) -> float | None:
    """(own - enemy) / (own + enemy), and 0 for 0/0."""
    if power is None:
        return None
    for side in power.keys() - {"own", "enemy"}:
        raise InvalidArgument(f"power: {unknown('field', side, ('own', 'enemy'))}")
    # Halved, so that the sum of two finite numbers is finite.
    own, enemy = (finite(f"power.{side}", power.get(side)) / 2 for side in ("own", "enemy"))
    if min(own, enemy) < 0:
        raise InvalidArgument(f"power.{'own' if own < 0 else 'enemy'}: power cannot be negative")
    return (own - enemy) / (own + enemy) if own + enemy else 0.0
