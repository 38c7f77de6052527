"""Regression trees with an output for each plan: CART, after Breiman and others (1984)."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from casemate_server.compiling.splits import Splits
from casemate_server.learning.protocol import Floats, Ints

DEEPEST = 32
_TINY = 1e-12


@dataclass(eq=False)
class Node:
    # All the rows that reach it, with or without weight.
    rows: Ints
    depth: int = 0
    test: int = -1
    # Those who pass the test, and those who do not.
    children: tuple["Node", ...] = ()

    def nodes(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.nodes()


def _best_split(splits: Splits, rows: Ints, amounts: Floats) -> tuple[float, int]:
    """The squared error that the best test removes, and the test. `amounts` has sums, then weights."""
    rows = rows[amounts[rows].any(1)]
    if len(rows) < 2 or not splits.tests:
        return 0.0, -1
    total, passing = amounts[rows].sum(0), splits.sums(rows, amounts[rows])
    (sums, weights), (other_sums, other_weights) = np.hsplit(passing, 2), np.hsplit(total - passing, 2)
    both = (weights > _TINY**0.5) & (other_weights > _TINY**0.5)
    spread = (sums * other_weights - other_sums * weights) ** 2
    gains = np.divide(
        spread, weights * other_weights * (weights + other_weights), np.zeros_like(spread), where=both
    ).sum(1)
    # Of tests that are as good, the first is the simplest.
    best = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))
    return float(gains[best]), best


def grow(splits: Splits, targets: Floats, weights: Floats, leaves: int) -> Node:
    """Best first, by weighted squared error."""
    scale = np.abs(targets).max(initial=0) or 1.0
    amounts = np.hstack([targets / scale * weights, weights])
    root, order = Node(np.arange(len(targets))), count()
    waiting: list[tuple[float, int, int, Node]] = []

    def offer(node: Node) -> None:
        gain, test = _best_split(splits, node.rows, amounts)
        if gain > _TINY and node.depth < DEEPEST:
            heapq.heappush(waiting, (-gain, next(order), test, node))

    offer(root)
    for _ in range(leaves - 1):
        if not waiting:
            break
        *_, test, node = heapq.heappop(waiting)
        passes = splits.passes(node.rows, test)
        node.test, node.children = (
            test,
            (Node(node.rows[passes], node.depth + 1), Node(node.rows[~passes], node.depth + 1)),
        )
        for child in node.children:
            offer(child)
    return root


def means(root: Node, targets: Floats, weights: Floats, prior_count: float = _TINY) -> dict[Node, Floats]:
    """Each node's weighted mean of the targets, shrunk towards its parent's."""
    found: dict[Node, Floats] = {}
    priors, sums = {root: np.zeros(targets.shape[1])}, targets * weights
    for node in root.nodes():
        found[node] = (sums[node.rows].sum(0) + prior_count * priors[node]) / (
            weights[node.rows].sum(0) + prior_count
        )
        priors |= dict.fromkeys(node.children, found[node])
    return found


def prune(node: Node, cost: Callable[[Node], float], price: float) -> tuple[float, list[Node]]:
    """Minimal cost-complexity pruning: the least cost with a price for each leaf, and those leaves."""
    alone = cost(node) + price
    if node.children:
        (first, leaves), (second, others) = (prune(child, cost, price) for child in node.children)
        if first + second < alone:
            return first + second, leaves + others
    return alone, [node]
