"""Reads the runtime's Python source into the intermediate form, and checks its types."""

import ast
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from casemate_server.compiling import ir
from casemate_server.compiling.ir import BOOL, FLOAT, INT, NONE, STR, TEXT

# Each uses only those before it.
_MODULES = ("tables", "rules", "values", "memory", "chooser")
_OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Mod: "%", ast.USub: "-"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.NotEq: "!=", ast.GtE: ">=", ast.Gt: ">"},
    **{ast.And: "and", ast.Or: "or", ast.Not: "not"},
}
# By operand type, the operators that every language works out alike. A remainder's sign differs, so the
# runtime takes one of a negative number only where it adds the divisor and takes the remainder again.
_ORDER = {"<", "<=", "==", "!=", ">=", ">"}
_ALLOWED: dict[ir.Type, set[str]] = {
    INT: {"+", "-", "*", "%", *_ORDER},
    FLOAT: {"*", "/", *_ORDER},
    BOOL: {"and", "or", "not"},
    STR: {"==", "!="},
}
# What each primitive returns. None: its first argument's type.
_PRIMITIVES = {
    **dict.fromkeys(("min", "max", "abs")),
    **dict.fromkeys(("int", "len", "divide", "find", "length", "character"), INT),
    **dict.fromkeys(("float", "sqrt"), FLOAT),
}


class OutsideSubset(TypeError):
    def __init__(self, node: ast.AST, cause: str = "is not in the subset") -> None:
        super().__init__(f"line {getattr(node, 'lineno', '?')}: `{ast.unparse(node)}` {cause}")


@dataclass
class Runtime:
    # The type of every constant, with or without a value.
    types: dict[str, ir.Type] = field(default_factory=dict)
    constants: list[ir.Define] = field(default_factory=list)
    # A method that only raises has no body: the generator writes it.
    classes: dict[str, ir.Class] = field(default_factory=dict)
    # By class and name, the type of a field or what a method returns.
    members: dict[tuple[ir.Type, str], ir.Type] = field(default_factory=dict)

    def read(self, source: str) -> None:
        for node in ast.parse(source).body:
            match node:
                case ast.AnnAssign(ast.Name(name), annotation, None):
                    self.types[name] = _type(annotation)
                case ast.Assign([ast.Name(name)], ast.Constant(value)):
                    self.types[name] = type(value).__name__
                    self.constants.append(ir.Define(name, ir.Literal(self.types[name], value)))
                case ast.ClassDef():
                    self.classes[node.name] = self._class(node)

    def _class(self, node: ast.ClassDef) -> ir.Class:
        constructor, *functions = (each for each in node.body if isinstance(each, ast.FunctionDef))
        fields = tuple(map(self._field, constructor.body))
        self.members |= {(node.name, each.name): each.type for each in fields}
        self.members |= {(node.name, each.name): _type(each.returns) for each in functions}
        methods = tuple(_Scope(self, node.name, {}).method(each) for each in functions)
        return ir.Class(node.name, fields, methods, ast.get_docstring(node) or "")

    def _field(self, node: ast.stmt) -> ir.Field:
        match node:
            case ast.AnnAssign(
                ast.Attribute(attr=name),
                annotation,
                ast.BinOp(right=length)
                | ast.ListComp(generators=[ast.comprehension(iter=ast.Call(args=[length]))]),
            ):
                return ir.Field(name, _type(annotation), _Scope(self, "", {}).expression(length))
            case ast.AnnAssign(ast.Attribute(attr=name), annotation, ast.Call() | ast.Constant(0 | "")):
                return ir.Field(name, _type(annotation))
        raise OutsideSubset(node)


@cache
def runtime() -> Runtime:
    read = Runtime()
    for module in _MODULES:
        read.read((files(__package__) / "runtime" / f"{module}.py").read_text(encoding="utf-8"))
    return read


def _type(node: ast.expr | None) -> ir.Type:
    match node:
        case ast.Subscript(ast.Name("list"), item):
            return ir.Array(_type(item))
        case ast.Subscript(ast.Name("Sequence"), item):
            return ir.Span(_type(item))
        case ast.Name(name):
            return name
    return NONE


def _common_type(node: ast.AST, *operands: ir.Expression) -> ir.Type:
    types = {STR if each.type == TEXT else each.type for each in operands}
    if len(types) > 1:
        raise OutsideSubset(node, "mixes types")
    return types.pop()


@dataclass
class _Scope:
    """A block of a method. A local variable lives until the end of the block that first assigns it."""

    runtime: Runtime
    owner: str
    locals: dict[str, ir.Type]

    def method(self, node: ast.FunctionDef) -> ir.Method:
        parameters = tuple(ir.Local(_type(each.annotation), each.arg) for each in node.args.args[1:])
        doc = ast.get_docstring(node) or ""
        body = [each for each in node.body[bool(doc) :] if not isinstance(each, ast.Raise)]
        block = self.block(body, **{each.name: each.type for each in parameters})
        return ir.Method(node.name, parameters, _type(node.returns), block, doc)

    def block(self, nodes: list[ast.stmt], /, **names: ir.Type) -> tuple[ir.Statement, ...]:
        inner = _Scope(self.runtime, self.owner, self.locals | names)
        block = tuple(map(inner.statement, nodes))
        # C++ and GDScript write a member without its owner.
        if hiding := [name for name in inner.locals if (self.owner, name) in self.runtime.members]:
            raise OutsideSubset(ast.Name(hiding[0]), "hides a member")
        return block

    def statement(self, node: ast.stmt) -> ir.Statement:
        match node:
            case ast.Assign([ast.Name(name)], value) if name not in self.locals:
                first = self.expression(value)
                self.locals[name] = first.type
                return ir.Declare(name, first)
            case ast.Assign([target], value):
                place, new = self.expression(target), self.expression(value)
                _common_type(node, place, new)
                return ir.Assign(place, "=", new)
            case ast.AugAssign(target, operator, value):
                change = self._operation(node, operator, target, value)
                return ir.Assign(change.operands[0], f"{change.operator}=", change.operands[1])
            case ast.If(test, then, otherwise) if (condition := self.expression(test)).type == BOOL:
                return ir.If(condition, self.block(then), self.block(otherwise))
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [_] | [_, _] as limits), body):
                start, stop = [ir.Literal(INT, 0), *map(self.expression, limits)][-2:]
                return ir.For(name, start, stop, self.block(body, **{name: INT}))
            case ast.Return(result):
                return ir.Return(self.expression(result) if result else None)
            case ast.Expr(ast.Call() as call):
                return ir.Do(self.expression(call))
        raise OutsideSubset(node)

    def expression(self, node: ast.expr) -> ir.Expression:
        match node:
            case ast.Constant(value):
                return ir.Literal(type(value).__name__, value)
            case ast.Name(name) if name in self.locals:
                return ir.Local(self.locals[name], name)
            case ast.Name(name) | ast.Attribute(ast.Name("t"), name) if name in self.runtime.types:
                return ir.Constant(self.runtime.types[name], name)
            case ast.Attribute(owner, name):
                return ir.Member(*self._member(owner, name), name)
            case ast.Subscript(array, position):
                items = self.expression(array)
                if isinstance(items.type, ir.Array | ir.Span):
                    return ir.Item(items.type.item, items, self.expression(position))
            case ast.UnaryOp(operator, operand):
                return self._operation(node, operator, operand)
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return self._operation(node, operator, left, right)
            case ast.BoolOp(operator, operands):
                return self._operation(node, operator, *operands)
            case ast.Call(ast.Attribute(owner, name), arguments):
                return ir.Call(*self._member(owner, name), name, tuple(map(self.expression, arguments)))
            case ast.Call(ast.Name(name), arguments) if name in _PRIMITIVES:
                given = tuple(map(self.expression, arguments))
                return ir.Primitive(_PRIMITIVES[name] or _common_type(node, *given), name, given)
            case ast.JoinedStr(parts):
                return ir.Join(TEXT, tuple(map(self.expression, parts)))
            case ast.FormattedValue(inner) if (part := self.expression(inner)).type in (INT, STR, TEXT):
                return part
        raise OutsideSubset(node)

    def _member(self, owner: ast.expr, name: str) -> tuple[ir.Type, ir.Expression | None]:
        of = None if isinstance(owner, ast.Name) and owner.id == "self" else self.expression(owner)
        return self.runtime.members[of.type if of else self.owner, name], of

    def _operation(self, node: ast.AST, operator: ast.AST, *nodes: ast.expr) -> ir.Operation:
        operands, spelled = tuple(map(self.expression, nodes)), _OPERATORS.get(type(operator), "")
        common = _common_type(node, *operands)
        if not (spelled in _ALLOWED.get(common, ()) or isinstance(operator, ast.USub)):
            raise OutsideSubset(node, "may differ between languages")
        return ir.Operation(BOOL if spelled in _ORDER else common, spelled, operands)
