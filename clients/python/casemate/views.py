"""Typed, read-only views of responses. A field costs nothing until it is read.

The fields are those of the proto messages, whose comments are the reference.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, Generic, TypeVar

from casemate.operations import Plain, copied

T = TypeVar("T")
V = TypeVar("V", bound="View")


class View:
    __slots__ = ("_plain",)

    def __init__(self, plain: Plain) -> None:
        self._plain = plain

    def to_dict(self) -> Plain:
        """Every field as plain values, unset ones at their defaults."""
        return {name: _unwrapped(getattr(self, name)) for name in _field_names(type(self))}  # type: ignore[arg-type]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(self._plain.get("id") or self._plain.get("decision_id") or "")

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.to_dict())
        return f"{type(self).__name__}({fields})"


@cache
def _field_names(view: type) -> list[str]:
    classes = reversed(view.__mro__)
    return [name for cls in classes for name, member in vars(cls).items() if isinstance(member, Field)]


def _unwrapped(value: Any) -> Any:
    if isinstance(value, list):
        return [_unwrapped(item) for item in value]
    return value.to_dict() if isinstance(value, View) else value


class Field(Generic[T]):
    """Reads the key of its own name, and converts the value, or `default` if it is unset."""

    def __init__(self, convert: Callable[[Any], T], default: Any) -> None:
        self._convert, self._default = convert, default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, view: View | None, owner: type) -> T:
        if view is None:
            return self  # type: ignore[return-value]
        return self._convert(view._plain.get(self._name, self._default))


def each(view: type[V]) -> Field[list[V]]:
    return Field(lambda items: [view(item) for item in items], ())


def optional(convert: Callable[[Any], T]) -> Field[T | None]:
    return Field(lambda value: None if value is None else convert(value), None)


class Plan(View):
    """One way to reach a goal."""

    __slots__ = ()
    id = Field(str, "")
    goal = Field(str, "")
    steps: Field[list[Plain]] = Field(copied, ())


class Case(View):
    """A plan at a stored situation, and what is known about it."""

    __slots__ = ()
    id = Field(str, "")
    goal = Field(str, "")
    plan_id = Field(str, "")
    situation: Field[Plain] = Field(copied, {})
    certainty = Field(float, 0.0)
    eligibility = optional(float)
    visits = Field(int, 0)
    seeded = Field(bool, False)


class Revision(View):
    """One certainty that a call changed."""

    __slots__ = ()
    case_id = Field(str, "")
    before = Field(float, 0.0)
    after = Field(float, 0.0)


class Candidate(View):
    """A plan that was on offer."""

    __slots__ = ()
    plan_id = Field(str, "")
    value = Field(float, 0.0)
    evidence = Field(float, 0.0)
    uncertainty = Field(float, 0.0)
    nearest_case = optional(Case)
    similarity = Field(float, 0.0)
    feature_similarities: Field[dict[str, float]] = Field(dict, ())
    chosen = Field(bool, False)
    option_id = Field(str, "")
    probability = optional(float)


class ExpectedAction(View):
    """Something that the opponent may do next."""

    __slots__ = ()
    action = Field(str, "")
    probability = Field(float, 0.0)


class Excluded(View):
    """A plan that was not on offer, and why."""

    __slots__ = ()
    plan_id = Field(str, "")
    reason = Field(str, "")


class Explanation(View):
    """Why a retrieval chose as it did."""

    __slots__ = ()
    candidates = each(Candidate)
    excluded = each(Excluded)
    expected_actions = each(ExpectedAction)


class Retrieval(View):
    """The answer to a retrieval. `is_fallback`: the server was away, and only the ids are set."""

    __slots__ = ()
    decision_id = Field(str, "")
    plan = Field(Plan, {})
    case = Field(Case, {})
    similarity = Field(float, 0.0)
    expected_reward = Field(float, 0.0)
    explored = Field(bool, False)
    revisions = each(Revision)
    explanation = optional(Explanation)
    retention_full = Field(bool, False)
    probability = optional(float)
    option_id = Field(str, "")
    is_fallback = Field(bool, False)


class Report(View):
    """The answer to an outcome. `lost`: the server was away, in a match that has a fallback."""

    __slots__ = ()
    duplicate = Field(bool, False)
    waiting = Field(bool, False)
    revisions = each(Revision)
    lost = Field(bool, False)


class Ending(View):
    """The answer to an episode's end. `truncated`: it has no result. `lost`: as in `Report`."""

    __slots__ = ()
    revisions = each(Revision)
    truncated = Field(bool, False)
    lost = Field(bool, False)


class Snapshot(View):
    """The cases as they stood at one moment."""

    __slots__ = ()
    revision = Field(int, 0)
    full_goals: Field[list[str]] = Field(list, ())
    cases = each(Case)


class Profile(View):
    """A player or opponent that the case base adapts to."""

    __slots__ = ()
    name = Field(str, "")
    decisions = Field(int, 0)


class Correction(View):
    """What a profile adds to a plan's value: at one case or, with no `case_id`, in every situation."""

    __slots__ = ()
    goal = Field(str, "")
    plan_id = Field(str, "")
    case_id = Field(str, "")
    situation: Field[Plain] = Field(copied, {})
    amount = Field(float, 0.0)
    evidence = Field(float, 0.0)


class ExportedProfile(Profile):
    __slots__ = ()
    corrections = each(Correction)
    data = Field(str, "")
