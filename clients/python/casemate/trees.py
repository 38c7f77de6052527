"""What a game sees of a plan tree: one tick's orders, and the tree itself."""

import json
from typing import Literal

from casemate import values
from casemate.operations import Plain, Steps, all_pages, copied
from casemate.views import Field, Revision, View, each


def finished(
    action_id: str,
    outcome: Literal["succeeded", "failed", "interrupted", "cancelled"] = "succeeded",
    case_reward: float | None = None,
    *,
    opponent_action: str | None = None,
) -> Plain:
    """A report of an action, for the `finished` of the next tick."""
    report: Plain = {"action_id": action_id, "outcome": f"OUTCOME_{outcome.upper().removeprefix('OUTCOME_')}"}
    if case_reward is not None:
        report["case_reward"] = case_reward
    if opponent_action is not None:
        report["opponent_action"] = values.name("opponent_action", opponent_action)
    return report


def joined_ticks(first: Plain | None, second: Plain) -> Plain:
    """The orders of two ticks as one. The game never hears of an action that the second has stopped."""
    if first is None:
        return second
    started, stopped = {action["id"] for action in first.get("start", ())}, second.get("stop", ())
    return second | {
        "start": [a for a in first.get("start", ()) if a["id"] not in stopped]
        + list(second.get("start", ())),
        "stop": [*first.get("stop", ()), *(id for id in stopped if id not in started)],
        "revisions": [*first.get("revisions", ()), *second.get("revisions", ())],
    }


def _word(name: str) -> str:
    """An enum's value without its prefix, in lower case. Empty if it is unspecified."""
    return name.partition("_")[2].lower().removesuffix("unspecified")


class Action(View):
    """Something for the game to carry out. Its methods only make a report; the next tick sends it."""

    __slots__ = ()
    id = Field(str, "")
    action = Field(str, "")
    args: Field[Plain] = Field(copied, {})

    def succeeded(self, case_reward: float | None = None, *, opponent_action: str | None = None) -> Plain:
        return finished(self.id, "succeeded", case_reward, opponent_action=opponent_action)

    def failed(self, *, opponent_action: str | None = None) -> Plain:
        return finished(self.id, "failed", opponent_action=opponent_action)

    def interrupted(self, case_reward: float | None = None, *, opponent_action: str | None = None) -> Plain:
        return finished(self.id, "interrupted", case_reward, opponent_action=opponent_action)

    def cancelled(self) -> Plain:
        return finished(self.id, "cancelled")


class Tick(View):
    """The answer to `advance`.

    `outcome` is empty while the root goal is being pursued, and then "succeeded", "failed",
    "interrupted" or "cancelled".
    """

    __slots__ = ()
    start = each(Action)
    stop: Field[list[str]] = Field(list, ())
    outcome = Field(_word, "")
    reason = Field(str, "")
    revisions = each(Revision)


class TreeNode(View):
    """`kind` is "goal", "plan" or "action", and `state` a word such as "running"."""

    __slots__ = ()
    id = Field(str, "")
    parent_id = Field(str, "")
    kind = Field(_word, "")
    name = Field(str, "")
    state = Field(_word, "")
    reason = Field(str, "")
    args: Field[Plain] = Field(copied, {})
    decision_id = Field(str, "")
    case_id = Field(str, "")


class Tree(View):
    """The root goal is the first node, and each parent comes before its children."""

    __slots__ = ()
    nodes = each(TreeNode)

    def __str__(self) -> str:
        children: dict[str, list[TreeNode]] = {}
        for node in self.nodes:
            children.setdefault(node.parent_id, []).append(node)
        lines, stack = [], [(node, 0) for node in children.get("", ())]
        while stack:
            node, depth = stack.pop()
            args = f" {json.dumps(node.args, ensure_ascii=False)}" if node.args else ""
            line = f"{'  ' * depth}{node.kind} {node.name}{args}: {node.state} ({node.reason})"
            # Players type some values, so control characters must not reach a terminal.
            lines.append(line if line.isprintable() else ascii(line)[1:-1])
            stack += [(child, depth + 1) for child in reversed(children.get(node.id, ()))]
        return "\n".join(lines)


def read_tree(request: Plain) -> Steps[Tree]:
    return Tree((yield from all_pages("GetTree", request, "nodes")))
