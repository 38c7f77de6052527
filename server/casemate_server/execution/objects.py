"""Chooses among the request's `objects`, and remembers which of them running steps have reserved."""

import math
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from casemate.errors import InvalidArgument
from casemate_server.definition.bindings import Binding
from casemate_server.definition.member_filters import AttributeComparison, is_number, member_filter
from casemate_server.execution.arguments import plain
from casemate_server.execution.nodes import Node, Status
from casemate_server.execution.world_state import Args, RequestFault, WorldState
from casemate_server.names import quoted, unknown
from casemate_server.retrieval.measures import whole
from casemate_server.state.state import Records

_KINDS = {
    bool: "true or false",
    int: "a number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a mapping",
}


class Members:
    """One list in `objects`. Whatever shows that the game and the file disagree raises RequestFault."""

    def __init__(self, world: WorldState, among: str) -> None:
        lists, self._among = world.objects(), among
        if among not in lists:
            cause = unknown("list", among, lists)
            raise RequestFault(f"objects: a step binds among an {cause} (send [] if there are none)")
        try:
            self.all: list[Args] = plain(lists[among])
        except ValueError as error:
            raise self._fault(str(error)) from None
        self._attributes = {name for member in self.all for name in member}

    def fitting(self, where: Args, like: Args, take: str | None) -> list[Args]:
        """Those that match `where`, and have the attribute to take."""
        if not self.all:
            return []
        try:
            condition = member_filter(where, self._attributes)
        except InvalidArgument as error:
            raise self._fault(f"a step's `where` cannot be used: {error}") from None
        for leaf, _ in condition.literals():
            assert isinstance(leaf, AttributeComparison)
            listed = leaf.wanted if isinstance(leaf.wanted, list) else []
            self._check("where", leaf.key, [0] if leaf.bounded else [leaf.wanted, *listed], _kind)
        for name, wanted in like.items():
            self._check("like", name, [wanted], _shape)
        if take:
            self._check("take", take, [], _kind)
        return [
            each
            for each in self.all
            if condition.holds(dict(each)) and (not take or each.get(take) is not None)
        ]

    def identity(self, member: Args, binding: Binding) -> str:
        """By its id if it has one, since its other attributes change as it works."""
        known = member.get("id", member[binding.take] if binding.take else None)
        if known is None and binding.exclusive:
            raise self._fault(
                "an exclusive binding needs an `id` in each member, or a `take` that tells them apart"
            )
        known = whole(known) if type(known) is float else known
        return f"{self._among}:{sorted(member.items()) if known is None else known}"

    def _check(self, key: str, name: str, wanted: list[Any], kind_of: Callable[[Any], str]) -> None:
        if name not in self._attributes:
            cause = unknown("attribute", name, sorted(self._attributes))
            raise self._fault(f"a step's `{key}` has an {cause} (send null for a member that has no value)")
        found = {kind_of(value) for member in self.all if (value := member.get(name)) is not None}
        if found and wanted and None not in wanted and found.isdisjoint(map(kind_of, wanted)):
            raise self._fault(
                f"{quoted(name)} is {min(found)}, but a step's `{key}` has {kind_of(wanted[-1])}"
            )

    def _fault(self, cause: str) -> RequestFault:
        return RequestFault(f"objects.{self._among}: {cause}")


def _kind(value: Any) -> str:
    return _KINDS.get(type(value), type(value).__name__)


def _shape(value: Any) -> str:
    point = _point(value)
    return _kind(value) if point is None else "a number" if len(point) == 1 else f"{len(point)} numbers"


def similarities(like: Args, members: list[Args]) -> list[float]:
    """The sum over the attributes of `like`. A distance counts as a share of the members' largest."""
    total = np.zeros(len(members))
    for key, wanted in like.items():
        values = [member.get(key) for member in members]
        if (point := _point(wanted)) is None:
            total += [value == wanted for value in values]
            continue
        points = [_point(value) or () for value in values]
        apart = np.array([math.dist(point, each) if len(each) == len(point) else np.inf for each in points])
        comparable = np.isfinite(apart)
        total[comparable] += 1 - apart[comparable] / (apart[comparable].max(initial=0) or 1)
    return total.tolist()


def _point(value: Any) -> list[float] | None:
    if isinstance(value, dict) and value.keys() in ({"x", "y"}, {"x", "y", "z"}):
        value = [value[axis] for axis in sorted(value)]
    numbers = value if isinstance(value, list) else [value]
    return numbers if numbers and all(map(is_number, numbers)) else None


# Who reserved a member: a node's key, and the member's identity.
Reservation = tuple[str, str]


class Reservations:
    """What exclusive bindings took, in all the trees of one episode. Each lasts while its step runs."""

    def __init__(self, records: Records[list[Reservation]], nodes: Records[Node], episode: str) -> None:
        self._records, self._nodes, self._episode = records, nodes, episode

    def current(self) -> list[Reservation]:
        return [
            (holder, member)
            for holder, member in self._records.get(self._episode, ())
            if holder in self._nodes and self._nodes[holder].status is Status.RUNNING
        ]

    def add(self, holder: str, members: Iterable[str]) -> None:
        self._records.put(self._episode, [*self.current(), *((holder, member) for member in members)])

    def against(self, own: Collection[str]) -> set[str]:
        """The members that are reserved by any node but these."""
        return {member for holder, member in self.current() if holder not in own}
