"""TypeScript, under its strictest options, for ES2015 and later."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from casemate_server.compiling import ir
from casemate_server.compiling.syntaxes.base import Syntax, camel_case

_ZEROS = {ir.INT: "0", ir.FLOAT: "0", ir.BOOL: "false", ir.STR: '""', ir.TEXT: '""'}


class TypeScript(Syntax):
    language = "typescript"
    suffixes = (".ts", ".mts")
    types: ClassVar = {
        **{ir.INT: "number", ir.FLOAT: "number", ir.BOOL: "boolean", ir.STR: "string", ir.TEXT: "string"},
        **{ir.INDEX: "Map<string, number>", ir.DATA: "Steps", ir.NONE: "void", "Option": "ReadOption"},
        **{"Array": "{}[]", "Span": "{}[]"},
    }
    primitives: ClassVar = {
        **{name: f"Math.{name}({{0}})" for name in ("abs", "sqrt")},
        **{name: f"Math.{name}({{0}}, {{1}})" for name in ("min", "max")},
        "int": "Math.trunc({0})",
        "float": "({0})",
        "divide": "Math.trunc({0} / {1})",
        "find": "({0}.get({1}) ?? -1)",
        "len": "{0}.length",
        "length": "{0}.length",
        "character": "{0}.charCodeAt({1})",
    }
    indent = "\t"
    words: ClassVar = {**Syntax.words, "==": "===", "!=": "!=="}
    own = "this."
    item = "{array}[{position}]!"
    declaration = "let {name} = {value}"
    loop = "for (let {name} = {start}; {name} < {stop}; {name}++)"

    def local(self, name: str) -> str:
        return camel_case(name)

    def member(self, name: str) -> str:
        return camel_case(name)

    def define(self, name: str, kind: ir.Type) -> str:
        # With its type given, a number is not narrowed to its value, which would make comparisons errors.
        return f"const {name}: {self.type(kind)}"

    def class_(self, definition: ir.Class) -> Iterable[str]:
        fields = [f"{self._declared(each.name)} = {self._initial(each)};" for each in definition.fields]
        return self.block(f"class {self.type(definition.name)}", [*fields, *self.methods(definition.methods)])

    def signature(self, method: ir.Method) -> str:
        parameters = ", ".join(
            f"{self.local(each.name)}: {self.type(each.type)}" for each in method.parameters
        )
        return f"{self._declared(method.name)}({parameters}): {self.type(method.returns)}"

    def join(self, parts: Sequence[ir.Expression]) -> str:
        return " + ".join(
            ("String({})" if each.type == ir.INT else "{}").format(self.expression(each)) for each in parts
        )

    def index(self, texts: Sequence[str]) -> str:
        return f"indexOf([{', '.join(map(self.text, texts))}])"

    def key(self, name: str) -> str:
        return f"[{self.text(name)}]" if name == "__proto__" else self.text(name)

    def _declared(self, name: str) -> str:
        return "private " * name.startswith("_") + self.member(name)

    def _initial(self, field: ir.Field) -> str:
        kind = str(field.type.item if isinstance(field.type, ir.Array) else field.type)
        value = _ZEROS.get(kind, f"new {kind}()")
        if field.length is None:
            return value
        return f"Array.from({{ length: {self.expression(field.length)} }}, (): {self.type(kind)} => {value})"
