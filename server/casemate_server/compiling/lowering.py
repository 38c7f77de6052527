"""Turns a description into a program: its trees and conditions become code, and join the runtime."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from casemate_server.compiling import description as d
from casemate_server.compiling import ir
from casemate_server.compiling.ir import BOOL, DATA, FLOAT, INDEX, INT, NONE, STR
from casemate_server.compiling.layout import Layout
from casemate_server.compiling.subset import runtime

# Longer chains of tests become a look-up or a binary search.
_LONGEST_CHAIN = 8
_RANKED_IN_COMMENT = 2
_OPPOSITES = {"<": ">=", "<=": ">", "==": "!=", "and": "or"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_MISSING = ir.Constant(FLOAT, "MISSING")
Block = tuple[ir.Statement, ...]


def in_comment(name: str) -> str:
    """Quoted, and with nothing that could end a comment, continue it or reorder it on the screen."""
    quoted = json.dumps(name, ensure_ascii=False)
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in quoted).replace(
        "??", "?\\?"
    )


def word(name: str) -> str:
    """The nearest ASCII identifier."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    joined = "_".join(re.findall("[A-Za-z0-9]+", plain))[:40].rstrip("_")
    return joined if joined[:1].isalpha() else f"x{joined}"


class Identifiers:
    """Each ends in an underscore, as no keyword, macro or name of the runtime does."""

    def __init__(self) -> None:
        self._given: dict[object, str] = {}
        self._taken: set[str] = set()

    def of(self, key: object, name: str) -> str:
        if key not in self._given:
            identifier, count = f"{word(name)}_", 1
            while identifier in self._taken:
                identifier = f"{word(name)}_{(count := count + 1)}_"
            self._given[key] = identifier
            self._taken.add(identifier)
        return self._given[key]


def _test(operator: str, *operands: ir.Expression) -> ir.Expression:
    if operator in ("and", "or") and len(operands) < 2:
        return operands[0] if operands else ir.Literal(BOOL, operator == "and")
    return ir.Operation(BOOL, operator, operands)


def _negated(test: ir.Expression) -> ir.Expression:
    match test:
        case ir.Operation(_, "and" | "or" as operator, operands):
            return _test(_OPPOSITES[operator], *map(_negated, operands))
        case ir.Operation(_, "not", (operand,)):
            return operand
        case ir.Operation(_, operator, operands):
            return _test(_OPPOSITES[operator], *operands)
    return _test("not", test)


def _dispatch(number: ir.Local, cases: Sequence[tuple[int, str, Block]]) -> Block:
    """Runs the case with this number, if there is one."""
    if len(cases) <= _LONGEST_CHAIN:
        return tuple(
            ir.If(_test("==", number, ir.Literal(INT, key)), body, comment=in_comment(name))
            for key, name, body in cases
        )
    middle = len(cases) // 2
    below = _test("<", number, ir.Literal(INT, cases[middle][0]))
    return (ir.If(below, _dispatch(number, cases[:middle]), _dispatch(number, cases[middle:])),)


class _Lowering:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.identifiers = layout, Identifiers()
        self.groups: dict[tuple[str, ...], ir.Define] = {}
        # The variables that the code being written reads.
        self._declared: dict[str, ir.Declare] = {}

    def goal(self, goal: d.Goal, first_rule: int) -> ir.Method:
        body = self._with_variables(lambda: self._tree(goal, goal.tree, first_rule))
        name = self.identifiers.of(("goal", goal.name), f"goal {goal.name}")
        return ir.Method(
            name, (), INT, body, f"The goal {in_comment(goal.name)}, with each rule's best plans."
        )

    def requirement(self, test: d.Test) -> Block:
        return self._with_variables(lambda: (ir.Return(self._condition(test)),))

    def _with_variables(self, write: Callable[[], Block]) -> Block:
        self._declared = {}
        body = write()
        return (*self._declared.values(), *body)

    def _tree(self, goal: d.Goal, tree: d.Tree, rule: int) -> Block:
        if isinstance(tree, d.Leaf):
            ranked = sorted(zip(tree.advantages, goal.plans, strict=True), key=lambda each: -each[0])
            best = (f"{in_comment(plan.id)} {gain:+.2g}" for gain, plan in ranked[:_RANKED_IN_COMMENT])
            return (ir.Return(ir.Literal(INT, rule), comment=", ".join(best)),)
        test, size = self._condition(tree.test), len(d.leaves(tree.yes))
        yes, no = self._tree(goal, tree.yes, rule), self._tree(goal, tree.no, rule + size)
        # Nesting only the smaller side keeps the depth logarithmic.
        if size > len(d.leaves(tree.no)):
            test, yes, no = _negated(test), no, yes
        return (ir.If(test, yes), *no)

    def _condition(self, test: d.Test) -> ir.Expression:
        match test:
            case d.Not(part):
                return _negated(self._condition(part))
            case d.AllOf(parts):
                return _test("and", *map(self._condition, parts))
            case d.AnyOf(parts):
                return _test("or", *map(self._condition, parts))
            case d.Given(feature):
                return _test("!=", self._number(d.Quantity(feature), "given"), _MISSING)
            case d.Contains(feature, member):
                flag = self._variable(
                    FLOAT, self.layout.column(feature, extra=member), feature, f"has {member}"
                )
                return _test("==", flag, ir.Literal(FLOAT, 1.0))
            case d.SameSymbol(feature, other):
                given = (self._condition(d.Given(each)) for each in (feature, other))
                return _test("and", *given, _test("==", self._symbol(feature), self._symbol(other)))
            case d.OneOf(feature, symbols):
                # A missing symbol reads as empty text.
                given = (self._condition(d.Given(feature)) for each in symbols if not each)
                return _test("and", *given, self._one_of(feature, symbols))
            case d.Compare(left, operator, right):
                return self._compare(left, operator, right)

    def _compare(self, left: d.Quantity, operator: str, right: d.Quantity | float) -> ir.Expression:
        other = self._number(right) if isinstance(right, d.Quantity) else ir.Literal(FLOAT, float(right))
        # MISSING is below every number, so only the side that must be the lower one needs a check.
        lower = left if operator.startswith("<") else right
        checks = []
        if isinstance(lower, d.Quantity) and lower.feature not in self.layout.opponent.defaults:
            checks.append(_test("!=", self._number(lower), _MISSING))
        return _test("and", *checks, _test(operator, self._number(left), other))

    def _one_of(self, feature: str, symbols: tuple[str, ...]) -> ir.Expression:
        if len(symbols) <= _LONGEST_CHAIN:
            return _test(
                "or", *(_test("==", self._symbol(feature), ir.Literal(STR, each)) for each in symbols)
            )
        group = self.groups.setdefault(
            symbols, ir.Define(f"GROUP_{len(self.groups)}", ir.Literal(INDEX, symbols))
        )
        found = ir.Primitive(INT, "find", (ir.Constant(INDEX, group.name), self._symbol(feature)))
        return _test(">=", found, ir.Literal(INT, 0))

    def _symbol(self, feature: str) -> ir.Local:
        return self._variable(STR, self.layout.positions[feature], feature)

    def _number(self, quantity: d.Quantity, purpose: str = "") -> ir.Local:
        feature = self.layout.features[quantity.feature]
        column = self.layout.column(feature.name, quantity.axis, quantity.direction or None)
        part = {
            d.Kind.NUMBER: "",
            d.Kind.BOOLEAN: "",
            d.Kind.LEVELS: "rank",
            d.Kind.POSITION: "xyz"[quantity.axis % 3],
        }.get(feature.kind, purpose or "cosine")
        return self._variable(FLOAT, column, feature.name, part)

    def _variable(self, kind: str, position: int, feature: str, part: str = "") -> ir.Local:
        label = f"{feature} {part}" if part else feature
        name = self.identifiers.of((kind, position), label)
        array = ir.Member(ir.Array(kind), None, "numbers" if kind == FLOAT else "symbols")
        comment = "" if name == f"{label.replace(' ', '_')}_" else in_comment(label)
        self._declared[name] = ir.Declare(
            name, ir.Item(kind, array, ir.Literal(INT, position)), comment=comment
        )
        return ir.Local(kind, name)


def _filling(layer: int, name: str, value: Any) -> Block:
    """The calls by which a game would give this value."""
    values = ir.Item("Values", ir.Member(ir.Array("Values"), None, "_layers"), ir.Literal(INT, layer))

    def call(method: str, *arguments: Any) -> ir.Do:
        return ir.Do(
            ir.Call(NONE, values, method, tuple(ir.Literal(type(each).__name__, each) for each in arguments))
        )

    items = value if isinstance(value, list) else [value]
    adding = (
        call("add_text", each) if isinstance(each, str) else call("add_number", float(each)) for each in items
    )
    return call("open", name, isinstance(value, list)), *adding, call("close")


def _defined(name: str, kind: ir.Type, value: Any) -> ir.Define:
    if isinstance(kind, ir.Array) and not value:
        # C++ has no empty arrays. The item is never read.
        value = [{INT: 0, FLOAT: 0.0, BOOL: False, STR: "", INDEX: ()}[str(kind.item)]]
    return ir.Define(name, ir.Literal(kind, value))


def lower(opponent: d.Description) -> ir.Program:
    layout, logic = Layout(opponent), runtime()
    lowering, tables = _Lowering(layout), layout.tables()
    trees = tuple(map(lowering.goal, opponent.goals, layout.first_rule))
    calls = [
        (number, goal.name, (ir.Return(ir.Call(INT, None, tree.name, ())),))
        for number, (goal, tree) in enumerate(zip(opponent.goals, trees, strict=True))
    ]
    requirements = [
        (number, plan.id, lowering.requirement(plan.requires))
        for number, plan in enumerate(layout.plans)
        if plan.requires
    ]
    plan_number = ir.Local(INT, "plan")
    bodies = {
        "rule_for": (*_dispatch(ir.Local(INT, "goal"), calls), ir.Return(ir.Literal(INT, 0))),
        "applies": (
            *_dispatch(plan_number, requirements),
            ir.Return(_test(">=", plan_number, ir.Literal(INT, 0))),
        ),
        "_fill_layers": tuple(
            statement
            for number, layer in enumerate(layout.layers)
            for name, value in layer.items()
            for statement in _filling(number, name, value)
        ),
    }
    rules, *others = (
        replace(
            each, methods=tuple(replace(one, body=bodies.get(one.name, one.body)) for one in each.methods)
        )
        for each in logic.classes.values()
    )
    types = logic.types | {"STEPS": ir.Array(DATA)}
    defined = [_defined(name, kind, tables[name]) for name, kind in types.items() if name in tables]
    # The rules come as early as they can, since they are what people read.
    early = [each for each in defined if each.name in ("MISSING", "FEATURE_COUNT", "COLUMN_COUNT")]
    return [
        *early,
        *lowering.groups.values(),
        replace(rules, methods=trees + rules.methods),
        *(each for each in defined if each not in early),
        *logic.constants,
        *others,
    ]
