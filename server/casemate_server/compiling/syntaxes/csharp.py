"""C# 7, which every supported Unity and Godot reads."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar

from casemate_server.compiling import ir
from casemate_server.compiling.syntaxes.base import Syntax, camel_case, flattened


class CSharp(Syntax):
    language = "csharp"
    suffixes = (".cs",)
    types: ClassVar = {
        **{ir.INT: "long", ir.FLOAT: "double", ir.BOOL: "bool", ir.STR: "string", ir.TEXT: "string"},
        **{
            ir.INDEX: "Dictionary<string, long>",
            ir.NONE: "void",
            "Array": "{}[]",
            "Span": "IReadOnlyList<{}>",
        },
    }
    primitives: ClassVar = {
        **{name: f"Math.{name.title()}({{0}})" for name in ("abs", "sqrt")},
        **{name: f"Math.{name.title()}({{0}}, {{1}})" for name in ("min", "max")},
        "int": "(long)({0})",
        "float": "(double)({0})",
        "divide": "({0} / {1})",
        "find": "Find({0}, {1})",
        "len": "{0}.Count",
        "length": "{0}.Length",
        "character": "{0}[(int){1}]",
    }
    indent = "\t"
    loop = "for (long {name} = {start}; {name} < {stop}; {name}++)"
    brackets = "{}"

    def program(self, program: ir.Program) -> Iterator[str]:
        # Constants must be in a class. They go last, which leaves the rules at the top.
        yield from super().program([each for each in program if isinstance(each, ir.Class)])
        constants = super().program([each for each in program if isinstance(each, ir.Define)])
        yield from self.block("static partial class Tables", constants)

    def namespace(self, name: str) -> str:
        return f"Compiled{''.join(each[:1].upper() + each[1:] for each in name.split('_'))}"

    def local(self, name: str) -> str:
        return camel_case(name)

    def member(self, name: str) -> str:
        return name if name.endswith("_") else name[0].upper() + camel_case(name)[1:]

    def define(self, name: str, kind: ir.Type) -> str:
        is_plain = kind in (ir.INT, ir.FLOAT, ir.STR)
        return f"internal {'const' if is_plain else 'static readonly'} {self.type(kind)} {name}"

    def class_(self, definition: ir.Class) -> Iterable[str]:
        fields = [
            f"{self._declared(each.name, each.type)}{self._initial(each)};" for each in definition.fields
        ]
        return self.block(f"partial class {definition.name}", [*fields, *self.methods(definition.methods)])

    def signature(self, method: ir.Method) -> str:
        parameters = ", ".join(
            f"{self.type(each.type)} {self.local(each.name)}" for each in method.parameters
        )
        return f"{self._declared(method.name, method.returns)}({parameters})"

    def expression(self, node: ir.Expression, binding: int = 0) -> str:
        if isinstance(node, ir.Item) and isinstance(node.array.type, ir.Span):
            return f"{self.expression(node.array)}[(int){self.expression(node.position)}]"
        return super().expression(node, binding)

    def join(self, parts: Sequence[ir.Expression]) -> str:
        # Some cultures have a minus sign of their own.
        return " + ".join(
            ("Digits({})" if each.type == ir.INT else "{}").format(self.expression(each)) for each in parts
        )

    def index(self, texts: Sequence[str]) -> str:
        return f"IndexOf({', '.join(map(self.text, texts))})"

    def data(self, value: Any, name: str = "") -> str:
        number, text, items = flattened(value)
        inner = "".join(f", {self.data(item, key)}" for key, item in items)
        return f"new Data({self.text(name)}, {self.scalar(number)}, {self.text(text)}{inner})"

    def _declared(self, name: str, kind: ir.Type) -> str:
        return f"{'' if name.startswith('_') else 'internal '}{self.type(kind)} {self.member(name)}"

    def _initial(self, field: ir.Field) -> str:
        if field.length and isinstance(field.type, ir.Array):
            item, length = field.type.item, self.expression(field.length)
            return (
                f" = new {self.type(item)}[{length}]"
                if item in self.types
                else f" = Several<{item}>({length})"
            )
        if field.type not in self.types:
            return f" = new {field.type}()"
        return ' = ""' if field.type == ir.TEXT else ""
