"""Hierarchical composition: a run of actions that was a plan of its own is replaced with its goal."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from casemate_server.acquisition import dependencies
from casemate_server.acquisition.checks import Args, key_of
from casemate_server.acquisition.domain import Domain
from casemate_server.acquisition.goal_matrix import Pursuit
from casemate_server.acquisition.traces import NEVER, Act


@dataclass(eq=False)
class Node:
    """A step in the making."""

    name: str
    is_goal: bool
    args: Args
    bind: Args
    # The arguments that only say how far to go, each with its feature's key and "min" or "max".
    amounts: dict[str, tuple[str, str]]
    # The last action that it stands for.
    act: Act
    after: list["Node"] = field(default_factory=list)

    @property
    def kind(self) -> bytes:
        """Equal for steps that differ only in how far they go, or in where a chosen unit stood."""
        fixed = {name: value for name, value in self.args.items() if name not in {*self.amounts, *self.bind}}
        return key_of(
            self.is_goal, self.name, fixed, {name: _binding_kind(each) for name, each in self.bind.items()}
        )

    def outdoes(self, other: "Node") -> bool:
        """Whether it goes at least as far as another of its kind."""
        for name, (_, limit) in self.amounts.items():
            own, theirs = self.args.get(name), other.args.get(name)
            if own == theirs:
                continue
            numbers = isinstance(own, int | float) and isinstance(theirs, int | float)
            if not numbers or (own < theirs) == (limit == "min"):  # type: ignore[operator]
                return False
        return True


def _binding_kind(binding: object) -> object:
    """A binding without the measurements of the demonstrated object, which no two matches share."""
    if not isinstance(binding, dict) or not binding.get("like"):
        return binding
    return binding | {"like": {key: each for key, each in binding["like"].items() if isinstance(each, str)}}


def action_node(domain: Domain, act: Act) -> Node:
    amounts = {name: use for name, use in domain.amounts(act.name, False).items() if name in act.args}
    return Node(act.name, False, dict(act.args), dict(act.bind), amounts, act)


class Composer:
    """Composes the raw plans of one match out of each other."""

    def __init__(self, domain: Domain, pursuits: list[Pursuit]) -> None:
        self._domain = domain
        self._opening_with: dict[Act, list[Pursuit]] = defaultdict(list)
        for pursuit in pursuits:
            if pursuit.end != NEVER and not pursuit.whole_match:
                self._opening_with[pursuit.acts[0]].append(pursuit)

    def compose(self, pursuit: Pursuit) -> list[Node]:
        """Its steps, each after those that it follows."""
        acts = pursuit.acts
        edges = dependencies.graph(pursuit.timeline, acts)
        before = {act: [acts[each] for each in earlier] for act, earlier in zip(acts, edges, strict=True)}
        node_of: dict[Act, Node] = {}
        for part in self._parts(pursuit, before):
            goal, args = part.aim
            node = Node(goal, True, dict(args), {}, self._domain.amounts(goal, True), part.acts[-1])
            node_of |= dict.fromkeys(part.acts, node)
        node_of = {act: node_of.get(act) or action_node(self._domain, act) for act in acts}
        position = {node: number for number, node in enumerate(dict.fromkeys(node_of.values()))}
        nodes, bits = list(position), [0] * len(position)
        for act, node in node_of.items():
            for earlier in before[act]:
                if node_of[earlier] is not node:
                    bits[position[node]] |= 1 << position[node_of[earlier]]
        for node, direct in zip(nodes, dependencies.reduced(bits), strict=True):
            node.after = [nodes[each] for each in direct]
        return _without_intermediate_steps(self._domain, nodes)

    def _parts(self, whole: Pursuit, before: dict[Act, list[Act]]) -> list[Pursuit]:
        """The largest plans inside this one that make no step wait longer than it did when demonstrated."""
        later: dict[Act, list[Act]] = defaultdict(list)
        for act, earlier in before.items():
            for each in earlier:
                later[each].append(act)
        inside = [
            part
            for act in whole.acts
            for part in self._opening_with[act]
            if part.aim.goal != whole.aim.goal
            and (len(part.acts) < len(whole.acts) or part.end < whole.end or whole.whole_match)
        ]
        free, parts = set(whole.acts), []
        for part in sorted(inside, key=lambda each: (-len(each.acts), -each.end)):
            own, start = set(part.acts), part.acts[0].start
            if (
                own <= free
                and all(each in own or each.end <= start for act in own for each in before[act])
                and all(each in own or each.start >= part.end for act in own for each in later[act])
            ):
                free -= own
                parts.append(part)
        return parts


def _without_intermediate_steps(domain: Domain, nodes: list[Node]) -> list[Node]:
    """Shortens "train until 2, train until 3" to its last step, if nothing else waited for the first."""
    followers = Counter(earlier for node in nodes for earlier in node.after)
    passed = set()
    for node in nodes:
        if node.amounts and len(node.after) == 1:
            [previous] = node.after
            # Where play changed its means, such as from footmen to archers, there is a choice to keep.
            same_means = action_node(domain, previous.act).kind == action_node(domain, node.act).kind
            if (
                followers[previous] == 1
                and previous.kind == node.kind
                and node.outdoes(previous)
                and same_means
            ):
                node.after = previous.after
                passed.add(previous)
    return [node for node in nodes if node not in passed]
