"""GDScript, as in Godot 4."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from casemate.errors import InvalidArgument
from casemate_server.compiling import ir
from casemate_server.compiling.syntaxes.base import Syntax
from casemate_server.names import quoted

# Godot's parser rounds longer numerals, and those with exponents, in its own way.
_EXACT_DIGITS = 15


class GDScript(Syntax):
    language = "gdscript"
    suffixes = (".gd",)
    types: ClassVar = {
        **{name: name for name in (ir.INT, ir.FLOAT, ir.BOOL)},
        **{ir.STR: "String", ir.TEXT: "String", ir.NONE: "void", "Array": "Array[{}]", "Span": "Array[{}]"},
    }
    primitives: ClassVar = {
        **{name: name + "({0})" for name in ("int", "float", "len", "sqrt")},
        **{
            f"{name} {kind}": name + kind[0] + "({0}, {1})"
            for name in ("min", "max")
            for kind in (ir.INT, ir.FLOAT)
        },
        "abs int": "absi({0})",
        "abs float": "absf({0})",
        "divide": "int(float({0}) / {1})",
        "find": "{0}.get({1}, -1)",
        "length": "len({0})",
        "character": "{0}.unicode_at({1})",
    }
    indent = "\t"
    comment = "#"
    braces = False
    words: ClassVar = {"not": "not ", "True": "true", "False": "false"}
    declaration = "var {name}: {type} = {value}"
    loop = "for {name} in range({start}, {stop})"

    def type(self, kind: ir.Type) -> str:
        # An inner class may not have the name of any global class in the game.
        return f"_{kind}" if isinstance(kind, str) and kind not in self.types else super().type(kind)

    def define(self, name: str, kind: ir.Type) -> str:
        return f"const {name}"

    def class_(self, definition: ir.Class) -> Iterable[str]:
        fields = [f"var {each.name}{self._declared(each.type)}" for each in definition.fields]
        filling = [line for each in definition.fields for line in self._filled(each)]
        constructor = ["", *self.block("func _init() -> void", filling)] if filling else []
        members = [*fields, *constructor, *self.methods(definition.methods)]
        return self.block(f"class {self.type(definition.name)}", members)

    def signature(self, method: ir.Method) -> str:
        parameters = ", ".join(f"{each.name}: {self.type(each.type)}" for each in method.parameters)
        return f"func {method.name}({parameters}) -> {self.type(method.returns)}"

    def join(self, parts: Sequence[ir.Expression]) -> str:
        return f"str({', '.join(map(self.expression, parts))})"

    def text(self, value: str) -> str:
        if "\0" in value:
            raise InvalidArgument(f"{quoted(value)} holds a NUL character, which Godot's strings cannot")
        return super().text(value)

    def number(self, value: float) -> str:
        numeral = repr(value)
        if "e" not in numeral and sum(map(str.isdigit, numeral)) <= _EXACT_DIGITS:
            return numeral
        fraction, exponent = math.frexp(value)
        power = max(exponent - 53, -1074)
        return f"({int(math.ldexp(fraction, exponent - power))} * pow(2.0, {power}))"

    def _declared(self, kind: ir.Type) -> str:
        is_object = isinstance(kind, str) and kind not in self.types
        return f" := {self.type(kind)}.new()" if is_object else f": {self.type(kind)}"

    def _filled(self, field: ir.Field) -> Iterator[str]:
        if field.length and isinstance(field.type, ir.Array):
            length, item = self.expression(field.length), field.type.item
            if item in self.types:
                yield f"{field.name}.resize({length})"
            else:
                yield from self.block(
                    f"for _each in {length}", [f"{field.name}.append({self.type(item)}.new())"]
                )
