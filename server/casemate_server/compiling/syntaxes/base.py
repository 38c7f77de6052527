"""Prints the intermediate form. A language overrides the class attributes and the hooks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import Any, ClassVar

from casemate_server.compiling import ir

_WIDTH = 110
_COMPARISON, _PREFIX, _ATOM = 3, 6, 7
_PRECEDENCE = {"or": 1, "and": 2, "+": 4, "-": 4, "*": 5, "/": 5, "%": 5}


def camel_case(name: str) -> str:
    """A designer's name, which ends in an underscore, is left as it is."""
    if name.endswith("_"):
        return name
    first, *rest = name.lstrip("_").split("_")
    return "_" * name.startswith("_") + first + "".join(each.capitalize() for each in rest)


def flattened(value: Any) -> tuple[float, str, list[tuple[str, Any]]]:
    """JSON as a number, a text and named items, for languages that have no type for it."""
    if isinstance(value, Mapping):
        return 0.0, "", list(value.items())
    if isinstance(value, list):
        return 0.0, "", [("", each) for each in value]
    return (0.0, value, []) if isinstance(value, str) else (float(value or 0), "", [])


class Syntax(ABC):
    language: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]
    types: ClassVar[Mapping[str, str]]
    # By name, or by name and type: a format of the arguments and of `type`.
    primitives: ClassVar[Mapping[str, str]]
    indent = "    "
    comment = "//"
    # With braces, statements end in a semicolon too.
    braces = True
    words: ClassVar[Mapping[str, str]] = {
        "and": "&&",
        "or": "||",
        "not": "!",
        "True": "true",
        "False": "false",
    }
    own = ""
    item = "{array}[{position}]"
    declaration = "{type} {name} = {value}"
    loop: str
    brackets = "[]"

    def file(self, program: ir.Program, name: str, header: Sequence[str]) -> str:
        frame = (files(__package__) / f"{self.language}.template").read_text(encoding="utf-8")
        return Template(frame).substitute(
            header="\n".join(f"{self.comment} {line}" for line in header),
            name=self.namespace(name),
            program="\n".join(self.program(program)).strip("\n"),
        )

    def program(self, program: ir.Program) -> Iterator[str]:
        for each in program:
            if isinstance(each, ir.Define):
                yield from self.constant(each)
            else:
                yield from ("", *self.doc(each.doc), *self.class_(each), "")

    @abstractmethod
    def define(self, name: str, kind: ir.Type) -> str:
        """A constant's declaration, up to its equals sign."""

    @abstractmethod
    def class_(self, definition: ir.Class) -> Iterable[str]: ...

    @abstractmethod
    def signature(self, method: ir.Method) -> str: ...

    @abstractmethod
    def join(self, parts: Sequence[ir.Expression]) -> str: ...

    def namespace(self, name: str) -> str:
        return name

    def type(self, kind: ir.Type) -> str:
        if isinstance(kind, str):
            return self.types.get(kind, kind)
        return self.types[type(kind).__name__].format(self.type(kind.item))

    def local(self, name: str) -> str:
        return name

    def member(self, name: str) -> str:
        return name

    def constant_name(self, name: str) -> str:
        return name

    def escape(self, character: str) -> str:
        """In a string literal, for a character that does not show."""
        units = character.encode("utf-16-be").hex()
        return "".join(f"\\u{units[start : start + 4]}" for start in range(0, len(units), 4))

    def text(self, value: str) -> str:
        shown = (
            f"\\{each}" if each in '"\\' else each if each.isprintable() else self.escape(each)
            for each in value
        )
        return f'"{"".join(shown)}"'

    def number(self, value: float) -> str:
        return repr(value)

    def index(self, texts: Sequence[str]) -> str:
        return "{" + ", ".join(f"{self.text(each)}: {position}" for position, each in enumerate(texts)) + "}"

    def data(self, value: Any) -> str:
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{self.key(key)}: {self.data(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list):
            return f"[{', '.join(map(self.data, value))}]"
        return self.scalar(value)

    def key(self, name: str) -> str:
        return self.text(name)

    def scalar(self, value: Any) -> str:
        if isinstance(value, str):
            return self.text(value)
        if value is None or isinstance(value, bool):
            return self.words.get(str(value), "null")
        return str(value) if isinstance(value, int) and abs(value) < 1 << 53 else self.number(float(value))

    def literal(self, kind: ir.Type, value: Any) -> str:
        return {ir.INDEX: self.index, ir.DATA: self.data}.get(str(kind), self.scalar)(value)

    def constant(self, define: ir.Define) -> Iterator[str]:
        kind, value = define.value.type, define.value.value
        head, end = self.define(self.constant_name(define.name), kind), ";" * self.braces
        if not isinstance(kind, ir.Array):
            yield f"{head} = {self.literal(kind, value)}{end}"
            return
        rows, separator = [""], "," if kind.item == ir.INT else ", "
        for each in value:
            item = self.literal(kind.item, each) + separator
            if rows[-1] and len(rows[-1] + item) > _WIDTH:
                rows.append("")
            rows[-1] += item
        opening, closing = self.brackets[0], self.brackets[1]
        if len(rows) == 1:
            yield f"{head} = {opening}{rows[0].removesuffix(separator)}{closing}{end}"
        else:
            yield from (f"{head} = {opening}", *self.indented(row.rstrip() for row in rows), closing + end)

    def doc(self, text: str) -> list[str]:
        return [f"{self.comment} {line}".rstrip() for line in text.splitlines()]

    def indented(self, lines: Iterable[str]) -> list[str]:
        return [self.indent + line if line else "" for line in lines]

    def block(self, head: str, lines: Iterable[str], remark: str = "") -> list[str]:
        body = self.indented(lines)
        if self.braces:
            return [f"{head} {{{remark}", *body, "}"]
        return [f"{head}:{remark}", *(body or self.indented(["pass"]))]

    def methods(self, methods: Iterable[ir.Method]) -> Iterator[str]:
        for each in methods:
            yield from (
                "",
                *self.doc(each.doc),
                *self.block(self.signature(each), self.statements(each.body)),
            )

    def statements(self, statements: Iterable[ir.Statement]) -> Iterator[str]:
        for each in statements:
            remark = f"  {self.comment} {each.comment}" if each.comment else ""
            if isinstance(each, ir.If):
                yield from self._if(each, "if", remark)
            elif isinstance(each, ir.For):
                start, stop = self.expression(each.start), self.expression(each.stop)
                head = self.loop.format(name=self.local(each.name), start=start, stop=stop)
                yield from self.block(head, self.statements(each.body), remark)
            else:
                yield self._simple(each) + ";" * self.braces + remark

    def _if(self, statement: ir.If, keyword: str, remark: str = "") -> list[str]:
        test = self.expression(statement.test)
        head = f"{keyword} ({test})" if self.braces else f"{keyword} {test}"
        lines = self.block(head, self.statements(statement.then), remark)
        match statement.otherwise:
            case ():
                return lines
            case (ir.If(comment="") as nested,):
                rest = self._if(nested, "else if" if self.braces else "elif")
            case _:
                rest = self.block("else", self.statements(statement.otherwise))
        return [*lines[:-1], f"}} {rest[0]}", *rest[1:]] if self.braces else lines + rest

    def _simple(self, statement: ir.Statement) -> str:
        match statement:
            case ir.Declare(name, value):
                kind = self.type(ir.STR if value.type == ir.TEXT else value.type)
                return self.declaration.format(type=kind, name=self.local(name), value=self.expression(value))
            case ir.Assign(target, operator, value):
                return f"{self.expression(target)} {operator} {self.expression(value)}"
            case ir.Return(result):
                return f"return {self.expression(result)}" if result else "return"
            case ir.Do(call):
                return self.expression(call)
        raise TypeError(statement)

    def expression(self, node: ir.Expression, binding: int = 0) -> str:
        """In brackets, if its operator binds less tightly than `binding`."""
        match node:
            case ir.Literal(kind, value):
                return self.literal(kind, value)
            case ir.Local(_, name):
                return self.local(name)
            case ir.Constant(_, name):
                return self.constant_name(name)
            case ir.Member(_, owner, name):
                return self._of(owner, name)
            case ir.Item(_, array, position):
                return self.item.format(array=self.expression(array), position=self.expression(position))
            case ir.Call(_, owner, method, arguments):
                return f"{self._of(owner, method)}({', '.join(map(self.expression, arguments))})"
            case ir.Primitive(kind, name, arguments):
                form = self.primitives.get(f"{name} {kind}") or self.primitives[name]
                given = (self.expression(each, _PREFIX if name == "divide" else 0) for each in arguments)
                return form.format(*given, type=self.type(kind))
            case ir.Join(_, parts):
                return self.join(parts)
            case ir.Operation(_, operator, operands):
                text, own = self._operation(operator, operands)
                return f"({text})" if own < binding else text
        raise TypeError(node)

    def _operation(self, operator: str, operands: tuple[ir.Expression, ...]) -> tuple[str, int]:
        spelled = self.words.get(operator, operator)
        if len(operands) == 1:
            return spelled + self.expression(
                operands[0], _ATOM
            ), _COMPARISON if operator == "not" else _PREFIX
        own = _PRECEDENCE.get(operator, _COMPARISON)
        # `and` within `or` is bracketed too, for readers and for compilers that warn.
        bindings = [
            _COMPARISON if own < _COMPARISON else own + (position > 0) for position in range(len(operands))
        ]
        return f" {spelled} ".join(map(self.expression, operands, bindings)), own

    def _of(self, owner: ir.Expression | None, name: str) -> str:
        return (f"{self.expression(owner)}." if owner else self.own) + self.member(name)
