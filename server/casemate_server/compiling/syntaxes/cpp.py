"""C++17, as one header."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from casemate_server.compiling import ir
from casemate_server.compiling.syntaxes.base import Syntax, flattened


class Cpp(Syntax):
    language = "cpp"
    suffixes = (".h", ".hpp", ".hh")
    types: ClassVar = {
        **{
            ir.INT: "Int",
            ir.FLOAT: "double",
            ir.BOOL: "bool",
            ir.STR: "std::string_view",
            ir.TEXT: "std::string",
        },
        **{ir.INDEX: "Index", ir.DATA: "Data", ir.NONE: "void", "Array": "{}", "Span": "Span<{}>"},
    }
    primitives: ClassVar = {
        **{name: f"std::{name}({{0}})" for name in ("abs", "sqrt")},
        **{name: f"std::{name}<{{type}}>({{0}}, {{1}})" for name in ("min", "max")},
        "int": "Int({0})",
        "float": "double({0})",
        "divide": "({0} / {1})",
        "find": "find({0}, {1})",
        "len": "{0}.size",
        "length": "Int({0}.size())",
        "character": "{0}[std::size_t({1})]",
    }
    indent = "\t"
    loop = "for (Int {name} = {start}; {name} < {stop}; {name}++)"
    brackets = "{}"

    def namespace(self, name: str) -> str:
        return f"compiled_{name.lower()}"

    def constant_name(self, name: str) -> str:
        # Names in capitals belong to an engine's macros.
        return "k" + name.title().replace("_", "")

    def define(self, name: str, kind: ir.Type) -> str:
        item = kind.item if isinstance(kind, ir.Array) else kind
        keyword = "const" if item in (ir.INDEX, ir.DATA) else "constexpr"
        return f"inline {keyword} {self.type(kind)} {name}{'[]' * isinstance(kind, ir.Array)}"

    def class_(self, definition: ir.Class) -> Iterable[str]:
        fields = [
            f"{self.type(each.type)} {each.name}{self._extent(each)}{{}};" for each in definition.fields
        ]
        return [
            *self.block(f"struct {definition.name}", [*fields, *self.methods(definition.methods)])[:-1],
            "};",
        ]

    def signature(self, method: ir.Method) -> str:
        parameters = ", ".join(
            f"{'const Values&' if each.type == 'Values' else self._passed(each.type)} {each.name}"
            for each in method.parameters
        )
        return f"{self.type(method.returns)} {method.name}({parameters})"

    def join(self, parts: Sequence[ir.Expression]) -> str:
        return " + ".join(
            f"std::{'to_string' if each.type == ir.INT else 'string'}({self.expression(each)})"
            for each in parts
        )

    def text(self, value: str) -> str:
        # As bytes, a name is UTF-8 whatever encoding the compiler assumes. `?` could start a trigraph.
        plain = (
            chr(each) if 32 <= each < 127 and chr(each) not in '"\\?' else f"\\{each:03o}"
            for each in value.encode()
        )
        return f'"{"".join(plain)}"' + "sv" * ("\0" in value)

    def index(self, texts: Sequence[str]) -> str:
        return f"index_of({{{', '.join(map(self.text, texts))}}})"

    def data(self, value: Any, name: str = "") -> str:
        number, text, items = flattened(value)
        inner = ", ".join(self.data(item, key) for key, item in items)
        return f"Data{{{self.text(name)}, {self.scalar(number)}, {self.text(text)}, {{{inner}}}}}"

    def _extent(self, field: ir.Field) -> str:
        return f"[{self.expression(field.length)}]" if field.length else ""

    def _passed(self, kind: ir.Type) -> str:
        return self.type(kind) + "&" * (isinstance(kind, str) and kind not in self.types)
