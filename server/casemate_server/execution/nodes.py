"""A plan tree as it is stored: one record for the tree and one for each node."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from msgspec.structs import replace

from casemate_server.learning.decisions import Record
from casemate_server.state.state import Records

_REASON_HEAD, _REASON_TAIL = 200, 800
_NODE_ID = re.compile(r"t([0-9]{1,18})-n([0-9]{1,18})")


class Kind(IntEnum):
    GOAL = 1
    PLAN = 2
    ACTION = 3


class Status(IntEnum):
    """As `TreeNode.State` in the protos."""

    PENDING = 1
    WAITING = 2
    RUNNING = 3
    SUCCEEDED = 4
    FAILED = 5
    SKIPPED = 6
    INTERRUPTED = 7
    CANCELLED = 8


DONE = frozenset({Status.SUCCEEDED, Status.SKIPPED})
UNDONE = frozenset({Status.FAILED, Status.INTERRUPTED, Status.CANCELLED})
NO_PARENT = -1


class Node(Record, frozen=True):
    kind: Kind
    name: str
    parent: int
    status: Status = Status.PENDING
    reason: str = ""
    # Of a goal or an action; None until it starts.
    args: dict[str, Any] | None = None
    # When it began to wait or to run, by the game's clock.
    since: float = 0.0
    # Of a step: the goals that were inserted to meet its requirements.
    inserted: tuple[int, ...] = ()
    # Of a goal: the plans tried for it, and the branch of their decisions.
    plans: tuple[int, ...] = ()
    branch: str = ""
    # Of a plan. Its steps are the nodes that follow it.
    version: str = ""
    steps: int = 0
    decision: str = ""
    case: str = ""
    # Of a plan: the sum of its actions' rewards. Of an action: as reported.
    reward: float = 0.0
    # Of an action: the outcome that the game reported, and the listed objects that it has taken.
    reported: str = ""
    holds: tuple[str, ...] = ()
    # Of a plan: what the opponent did, as its actions last reported.
    opponent_action: str = ""


class Tree(Record, frozen=True):
    """An agent's latest tree. Node numbers go on counting from one tree to the next."""

    # The episode's agents form a list, so that adding one writes little.
    older_agent: str | None
    ordinal: int
    root: int = 0
    end: int = 0
    time: float = 0.0
    # Whether the game has ever sent its clock.
    timed: bool = False
    # The power ratio as last sent.
    power: float | None = None
    frozen: bool = False
    profile: str = ""
    private: bool = False
    # Whether the game has ever sent `global_reward` or `power`.
    rewarded: bool = False

    def node_id(self, number: int) -> str:
        return f"t{self.ordinal}-n{number}"

    def number_of(self, node_id: str) -> int | None:
        """None unless the node is of this agent's tree, or of one before it."""
        parts = _NODE_ID.fullmatch(node_id)
        return int(parts[2]) if parts and int(parts[1]) == self.ordinal and int(parts[2]) < self.end else None


class Nodes:
    """The nodes of one tree, by number, during one call."""

    def __init__(self, records: Records[Node], key: str, tree: Tree) -> None:
        self._records, self._key = records, key
        self.root, self.end = tree.root, tree.end
        self.writes = 0
        # The actions that the reply will name, in order.
        self.started: dict[int, None] = {}
        self.stopped: list[int] = []
        self._ran: dict[int, bool] = {}

    def key(self, number: int) -> str:
        """A node's key among those of all trees."""
        return f"{number} {self._key}"

    def __getitem__(self, number: int) -> Node:
        return self._records[self.key(number)]

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.root, self.end))

    def __len__(self) -> int:
        return self.end - self.root

    @property
    def in_all_trees(self) -> int:
        return len(self._records)

    def add(self, node: Node) -> int:
        self._put(self.end, node)
        self.end += 1
        return self.end - 1

    def update(self, number: int, **changes: Any) -> Node:
        self._put(number, node := replace(self[number], **changes))
        return node

    def mark(self, number: int, status: Status, reason: str, **changes: Any) -> Node:
        if len(reason) > _REASON_HEAD + _REASON_TAIL:
            # A failure gains a clause at each level on its way up, and its cause comes last.
            reason = f"{reason[: _REASON_HEAD - 5]} ... {reason[-_REASON_TAIL:]}"
        return self.update(number, status=status, reason=reason, **changes)

    def _put(self, number: int, node: Node) -> None:
        self._records.put(self.key(number), node)
        self.writes += 1

    def clear(self) -> None:
        for number in self:
            self._records.drop(self.key(number))
        self.root = self.end

    def steps(self, plan: int) -> range:
        return range(plan + 1, plan + 1 + self[plan].steps)

    def running(self, kind: Kind) -> list[int]:
        return [each for each in self if (node := self[each]).kind is kind and node.status is Status.RUNNING]

    def running_plans(self) -> list[int]:
        """In the order of their making. It visits no part of the tree that has ended."""
        plans, nodes = [], [self.root] if len(self) else []
        while nodes:
            node = self[number := nodes.pop()]
            if node.status is Status.RUNNING or node.status is Status.WAITING:
                nodes += (*node.inserted[-1:], *node.plans[-1:], *range(number + 1, number + 1 + node.steps))
                if node.kind is Kind.PLAN:
                    plans.append(number)
        return sorted(plans)

    def above(self, number: int, kind: Kind) -> Iterator[int]:
        """The ancestors of that kind, the nearest first."""
        while (number := self[number].parent) != NO_PARENT:
            if self[number].kind is kind:
                yield number

    def ran(self, number: int) -> bool:
        """Whether the game worked on any action at or under this node before this call."""
        if number not in self._ran:
            node = self[number]
            begun = node.kind is Kind.ACTION and node.args is not None and number not in self.started
            self._ran[number] = (begun and node.status is not Status.CANCELLED) or any(
                map(self.ran, (*node.inserted, *node.plans, *self.steps(number)))
            )
        return self._ran[number]
