"""A plan tree's nodes as `TreeNode` messages."""

from collections.abc import Iterable

import msgspec

from casemate.errors import Aborted
from casemate_server import limits
from casemate_server.execution.nodes import NO_PARENT, Node, Nodes, Status, Tree
from casemate_server.planner.requests import Message

# A number in a Struct can take this many times the bytes that it takes in JSON.
_WIRE_GROWTH = 6
_USUAL_REASONS = {Status.PENDING: "its turn has not come", Status.RUNNING: "a plan is running for it"}


def first_nodes(trees: Iterable[tuple[str, Tree, Nodes]], most_nodes: int, most_bytes: int) -> list[Message]:
    """Takes each tree with its agent, and stops at either limit."""
    shown = list[Message]()
    for agent, tree, nodes in trees:
        shown.append({"agent_id": agent, "nodes": []})
        for number in nodes:
            node = _show(tree, number, nodes[number])
            most_nodes, most_bytes = most_nodes - 1, most_bytes - len(msgspec.json.encode(node))
            if min(most_nodes, most_bytes) < 0:
                return shown
            shown[-1]["nodes"].append(node)
    return shown


def page(tree: Tree, nodes: Nodes, page_token: str) -> Message:
    start = tree.number_of(page_token) if page_token else tree.root
    if start is None or start < tree.root:
        raise Aborted("page_token: it is not of this tree; start again without one")
    shown, size = list[Message](), 0
    for number in range(start, tree.end):
        node = _show(tree, number, nodes[number])
        size += len(msgspec.json.encode(node)) * (_WIRE_GROWTH if node.get("args") else 1)
        if shown and size > limits.PAGE_BYTES:
            return {"nodes": shown, "next_page_token": node["id"]}
        shown.append(node)
    return {"nodes": shown}


def _show(tree: Tree, number: int, node: Node) -> Message:
    shown = {
        "id": tree.node_id(number),
        "parent_id": node.parent != NO_PARENT and tree.node_id(node.parent),
        "kind": f"KIND_{node.kind.name}",
        "name": node.name,
        "state": f"STATE_{node.status.name}",
        "reason": node.reason or _USUAL_REASONS[node.status],
        "args": node.args,
        "decision_id": node.decision,
        "case_id": node.case,
    }
    return {field: value for field, value in shown.items() if value}
