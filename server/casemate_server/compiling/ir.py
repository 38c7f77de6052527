"""The typed intermediate form, which every syntax prints.

Integers stay below 2^53, so that JavaScript holds them exactly. Floats are compared, multiplied and
divided, but never added, so that no compiler can fuse two roundings into one.
"""

from dataclasses import dataclass, field
from typing import Any

# `str` is a text that may be borrowed, and `Text` one that is owned. Only C++ tells them apart.
# An `Index` finds a text's position in a constant list. `Data` is constant JSON.
INT, FLOAT, BOOL, STR, TEXT, INDEX, DATA, NONE = (
    "int",
    "float",
    "bool",
    "str",
    "Text",
    "Index",
    "Data",
    "None",
)


@dataclass(frozen=True)
class Array:
    item: "Type"


@dataclass(frozen=True)
class Span:
    """A caller's list, whose length is known only at run time."""

    item: "Type"


# Any other text is the name of a class.
Type = str | Array | Span


@dataclass(frozen=True)
class Expression:
    type: Type


@dataclass(frozen=True)
class Literal(Expression):
    value: Any


@dataclass(frozen=True)
class Local(Expression):
    name: str


@dataclass(frozen=True)
class Constant(Expression):
    name: str


@dataclass(frozen=True)
class Member(Expression):
    # None: the object itself.
    owner: Expression | None
    name: str


@dataclass(frozen=True)
class Item(Expression):
    array: Expression
    position: Expression


@dataclass(frozen=True)
class Operation(Expression):
    """An operator as Python spells it. `not` and `-` may have one operand."""

    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class Call(Expression):
    owner: Expression | None
    method: str
    arguments: tuple[Expression, ...]


@dataclass(frozen=True)
class Primitive(Expression):
    """A function of `runtime.primitives`, which each syntax spells in its own way."""

    name: str
    arguments: tuple[Expression, ...]


@dataclass(frozen=True)
class Join(Expression):
    """Texts and integers, one after another."""

    parts: tuple[Expression, ...]


@dataclass(frozen=True)
class Statement:
    comment: str = field(default="", kw_only=True)


@dataclass(frozen=True)
class Declare(Statement):
    name: str
    value: Expression


@dataclass(frozen=True)
class Assign(Statement):
    target: Expression
    operator: str
    value: Expression


@dataclass(frozen=True)
class If(Statement):
    test: Expression
    then: tuple[Statement, ...]
    otherwise: tuple[Statement, ...] = ()


@dataclass(frozen=True)
class For(Statement):
    """Counts from `start` to just below `stop`."""

    name: str
    start: Expression
    stop: Expression
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class Return(Statement):
    value: Expression | None


@dataclass(frozen=True)
class Do(Statement):
    call: Expression


@dataclass(frozen=True)
class Field:
    """It starts as zero, empty text, false or a new object. An array has `length` of those."""

    name: str
    type: Type
    length: Expression | None = None


@dataclass(frozen=True)
class Method:
    """A name that starts with an underscore is private, as is a field's."""

    name: str
    parameters: tuple[Local, ...]
    returns: Type
    body: tuple[Statement, ...]
    doc: str = ""


@dataclass(frozen=True)
class Class:
    name: str
    fields: tuple[Field, ...]
    methods: tuple[Method, ...]
    doc: str = ""


@dataclass(frozen=True)
class Define:
    name: str
    value: Literal


# In an order in which C++ can read them.
Program = list[Define | Class]
