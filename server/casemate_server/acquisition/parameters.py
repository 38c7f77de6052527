"""Makes a plan that was seen for one value of its goal's parameters fit the others, or say that it cannot."""

from casemate_server.acquisition.checks import Args, names_in
from casemate_server.acquisition.composition import Node
from casemate_server.acquisition.domain import Domain
from casemate_server.acquisition.goal_matrix import Pursuit
from casemate_server.definition import templates
from casemate_server.definition.conditions import literal


def generalise(domain: Domain, pursuit: Pursuit, nodes: list[Node]) -> Args:
    """Binds the steps' arguments to the goal's. Returns what the plan requires of the remaining ones."""
    goal, args = pursuit.aim
    amounts = domain.amounts(goal, True)
    bound = [_bind_amount(pursuit, nodes, name, *use) for name, use in amounts.items()]
    requires = {
        name: literal(value, name, domain.features)
        for name, value in args.items()
        if name not in amounts and not _bind_value(domain, nodes, name, value)
    }
    if not all(bound):
        # The plan covers one stretch of the way, so the goal comes round again for the rest.
        waited_for = {earlier for node in nodes for earlier in node.after}
        leaves = [node for node in nodes if node not in waited_for]
        nodes.append(Node(goal, True, {}, {name: f"${name}" for name in args}, {}, pursuit.acts[-1], leaves))
    return requires


def _bind_amount(pursuit: Pursuit, nodes: list[Node], param: str, key: str, limit: str) -> bool:
    args = pursuit.aim.args
    feature = templates.fill_key(key, args.get)
    for node in reversed(nodes):
        for name, (own_key, own_limit) in node.amounts.items():
            if name in node.args and (templates.fill_key(own_key, node.args.get), own_limit) == (
                feature,
                limit,
            ):
                _bind(node, name, f"${param}")
                return True
        had = pursuit.timeline.values[node.act.start].get(feature)
        numbers = isinstance(had, float) and isinstance(args[param], int | float)
        if numbers and limit == "min" and not node.is_goal and node.args.get(param) == args[param] - had:
            _bind(node, param, {"missing": key, "of": f"${param}"})
            return True
    return False


def _bind_value(domain: Domain, nodes: list[Node], param: str, value: object) -> bool:
    uses = []
    for node in nodes:
        declared = None if node.is_goal else domain.actions.get(node.name)
        effects, needs = (names_in(declared.achieves), names_in(declared.requires)) if declared else ((), ())
        names = [name for name, own in node.args.items() if own == value and name in {param, *effects}]
        # In "move from b to c", b is not right for every c.
        if names and any(name in needs for name in node.args if name not in names):
            return False
        # A step of which nothing is declared may have served this value alone.
        if not names and not node.is_goal and not effects and not node.act.meaning.achieves:
            return False
        uses += [(node, name) for name in names]
    for node, name in uses:
        _bind(node, name, f"${param}")
    return bool(uses)


def _bind(node: Node, name: str, binding: object) -> None:
    del node.args[name]
    node.bind[name] = binding
