"""Python 3.9 and later."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from casemate_server.compiling import ir
from casemate_server.compiling.syntaxes.base import Syntax

_ZEROS = {ir.INT: "0", ir.FLOAT: "0.0", ir.BOOL: "False", ir.STR: '""', ir.TEXT: '""'}


class Python(Syntax):
    language = "python"
    suffixes = (".py",)
    types: ClassVar = {ir.TEXT: "str", "Span": "list[{}]"}
    primitives: ClassVar = {
        **{name: name + "({0})" for name in ("abs", "int", "float", "len")},
        **{name: name + "({0}, {1})" for name in ("min", "max")},
        "divide": "int({0} / {1})",
        "sqrt": "math.sqrt({0})",
        "find": "{0}.get({1}, -1)",
        "length": "len({0})",
        "character": "ord({0}[{1}])",
    }
    comment = "#"
    braces = False
    words: ClassVar = {"not": "not ", "True": "True", "False": "False", "None": "None"}
    own = "self."
    declaration = "{name} = {value}"
    loop = "for {name} in range({start}, {stop})"

    def define(self, name: str, kind: ir.Type) -> str:
        return name

    def class_(self, definition: ir.Class) -> Iterable[str]:
        fields = (f"self.{each.name} = {self._initial(each)}" for each in definition.fields)
        constructor = self.block("def __init__(self) -> None", fields)
        return self.block(f"class {definition.name}", [*constructor, *self.methods(definition.methods)])

    def signature(self, method: ir.Method) -> str:
        parameters = "".join(f", {each.name}: {self.type(each.type)}" for each in method.parameters)
        return f"def {method.name}(self{parameters}) -> {self.type(method.returns)}"

    def join(self, parts: Sequence[ir.Expression]) -> str:
        return " + ".join(
            ("str({})" if each.type == ir.INT else "{}").format(self.expression(each)) for each in parts
        )

    def escape(self, character: str) -> str:
        return character.encode("unicode_escape").decode()

    def _initial(self, field: ir.Field) -> str:
        kind = str(field.type.item if isinstance(field.type, ir.Array) else field.type)
        if field.length is None:
            return _ZEROS.get(kind, f"{kind}()")
        length = self.expression(field.length)
        return f"[{_ZEROS[kind]}] * {length}" if kind in _ZEROS else f"[{kind}() for _ in range({length})]"
