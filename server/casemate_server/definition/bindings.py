"""How a step says that an argument is worked out as it starts."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, JsonValue, model_serializer

from casemate_server.casebase.features import Numeric
from casemate_server.definition import templates
from casemate_server.definition.features import Feature
from casemate_server.definition.member_filters import member_filter
from casemate_server.definition.validation import Fault, Model, Name, at
from casemate_server.names import quoted, unknown


class Binding(Model):
    """`$name`, or a mapping with one of `value`, `missing` and `among`."""

    value: JsonValue = None
    """A value in which `$name` stands for an argument of the plan's goal, or for a feature."""
    missing: Name | None = None
    """A number feature. The argument is what it lacks of `of`; if nothing, the step is skipped."""
    of: float | str | None = None
    """A number or `$name`. Left out: the step's own argument of the same name."""
    among: Name | None = None
    """A list in the request's `objects`. The argument is the member that is most `like` this."""
    like: dict[str, JsonValue] = Field(default_factory=dict)
    where: dict[str, JsonValue] = Field(default_factory=dict)
    """A condition on the member's attributes."""
    take: Name | None = None
    """The attribute to pass, such as `id`. Left out: the whole member."""
    shared: bool = False
    """Whether a member that a running action holds is as good as a free one."""
    exclusive: bool = False
    """Whether the step waits for a free member, and keeps it to itself while it runs."""

    @model_serializer(mode="wrap")
    def _as_written(self, serialize: Any) -> Any:
        return self.value if isinstance(self.value, str) else serialize(self)


def expanded(written: Any) -> Any:
    return written if isinstance(written, dict | Binding) else {"value": written}


WrittenBinding = Annotated[
    Binding, BeforeValidator(expanded, json_schema_input_type=Binding | str | list[Any])
]

_OPTIONS = {"value": set(), "missing": {"of"}, "among": {"like", "where", "take", "shared", "exclusive"}}


def check_binding(binding: Binding, argument: JsonValue, features: Mapping[str, Feature]) -> None:
    """`argument` is what the step's `args` give under the same name."""
    kinds = [kind for kind in _OPTIONS if getattr(binding, kind) is not None]
    if len(kinds) != 1:
        raise ValueError("a binding is `$name`, or has one of `value`, `missing` and `among`")
    for key in sorted(binding.model_fields_set - _OPTIONS[kinds[0]] - set(kinds)):
        raise Fault((key,), f"this does not go with `{kinds[0]}`")
    used = list(templates.references([binding.value, binding.of, binding.like, binding.where]))
    if binding.value is not None and not used:
        raise ValueError(f"{quoted(binding.value)} has no `$name`; a fixed value belongs in `args`")
    templates.check_names(used + templates.key_references(binding.missing or ""), features)
    if binding.shared and binding.exclusive:
        raise Fault(("exclusive",), "this does not go with `shared`")
    with at("where"):
        member_filter(binding.where)
    if binding.missing is None:
        return
    total = argument if binding.of is None else binding.of
    if not (isinstance(total, int | float) or templates.reference(binding.of)):
        raise Fault(("of",), "give a number or `$name`, here or as the step's argument of this name")
    if not templates.key_references(binding.missing):
        with at("missing"):
            if binding.missing not in features:
                raise ValueError(unknown("feature", binding.missing, features))
            if not isinstance(features[binding.missing].measure, Numeric):
                raise ValueError(f"{quoted(binding.missing)} is not a number")
