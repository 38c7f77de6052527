"""A composed plan as a file has it, under a name that the same plan gets from any match."""

import hashlib
import re
from collections import Counter
from typing import Any

from casemate_server import limits
from casemate_server.acquisition.checks import Args, key_of
from casemate_server.acquisition.composition import Node

_WORDS_IN_NAME = 4


class Draft:
    """With `open_ended`, the goal's success stops the plan. Then the step that play was at when that
    happened would have gone on, so plans that differ only in how far it got are one plan."""

    def __init__(self, goal: str, requires: Args, nodes: list[Node], open_ended: bool) -> None:
        self.goal, self.requires = goal, requires
        latest = max(nodes, key=lambda node: node.act.number)
        is_leaf = not any(latest in node.after for node in nodes)
        self._last = latest if open_ended and is_leaf else None
        # Parallel steps are put in an order that does not depend on which was started first.
        depth: dict[Node, int] = {}
        shape: dict[Node, bytes] = {}
        for node in nodes:
            depth[node] = 1 + max((depth[each] for each in node.after), default=0)
            amounts = None if node is self._last else [node.args.get(name) for name in node.amounts]
            shape[node] = _digest(node.kind, amounts, sorted(shape[each] for each in node.after))
        self.nodes = sorted(nodes, key=lambda node: (depth[node], node.kind, shape[node]))
        words = dict.fromkeys(
            word for node in self.nodes for word in (node.name, *node.args.values()) if isinstance(word, str)
        )
        label = re.sub(r"\W+", "_", "_".join([goal, *list(words)[-_WORDS_IN_NAME:]]))
        digest = _digest(goal, requires, [shape[node] for node in self.nodes])[:4].hex()
        self.name = f"{label[: limits.NAME_LENGTH // 4]}_{digest}"

    def merged(self, other: "Draft") -> "Draft":
        """Of two with one name, the one that goes further, whichever came first."""
        if self._last and other._last:
            ahead, behind = self._last.outdoes(other._last), other._last.outdoes(self._last)
            if ahead != behind:
                return self if ahead else other
        return min(self, other, key=lambda each: key_of([(node.args, node.bind) for node in each.nodes]))

    def document(self) -> dict[str, Any]:
        nodes = self.nodes
        position = {node: number for number, node in enumerate(nodes)}
        explicit = [node for at, node in enumerate(nodes) if node.after != nodes[max(at - 1, 0) : at]]
        named = {earlier for node in explicit for earlier in node.after}
        repeated = Counter(node.name for node in nodes)
        ids = {
            node: node.name if repeated[node.name] == 1 else f"{node.name[:200]}.{position[node] + 1}"
            for node in named
        }
        waits = {
            node: [ids[each] for each in sorted(node.after, key=position.__getitem__)] for node in explicit
        }
        steps = []
        for node in nodes:
            args = {
                name: value
                for name, value in node.args.items()
                if name not in node.bind or _is_total(node, name)
            }
            step: Args = {"id": ids.get(node), "goal" if node.is_goal else "action": node.name}
            step = {key: value for key, value in (step | {"args": args, "bind": node.bind}).items() if value}
            steps.append(step | ({"after": waits[node]} if node in waits else {}))
        return {"goal": self.goal} | ({"requires": self.requires} if self.requires else {}) | {"steps": steps}


def _is_total(node: Node, name: str) -> bool:
    """Whether a binding of what is missing takes its total from the argument of the same name."""
    binding = node.bind[name]
    return isinstance(binding, dict) and "missing" in binding and "of" not in binding


def _digest(*parts: Any) -> bytes:
    return hashlib.blake2b(key_of(*parts), digest_size=16).digest()
