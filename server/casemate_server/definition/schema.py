"""The JSON Schema of a case base file: python -m casemate_server.definition.schema."""

import json
from typing import Any

from casemate_server import plugins
from casemate_server.definition.definition import Definition
from casemate_server.definition.features import options_of
from casemate_server.definition.settings import PRESETS

_CONDITION, _WANTED = {"$ref": "#/$defs/Condition"}, {"$ref": "#/$defs/Comparison"}
# A feature may be named like a connective, so a comparison is valid in its place.
_NESTED = {"anyOf": [_CONDITION, {"type": "array", "items": _CONDITION}, _WANTED]}
_CONDITIONS = {
    "Condition": {
        "description": "All of its keys must hold. Each is a feature, or `not`, `any` or `all`.",
        "type": "object",
        "properties": {
            "not": {"description": "A condition that must not hold."} | _NESTED,
            "any": {"description": "Conditions of which at least one must hold."} | _NESTED,
            "all": {"description": "Conditions that must all hold."} | _NESTED,
        },
        "additionalProperties": _WANTED,
    },
    "Comparison": {
        "description": "A value, a list of values, or bounds. `$name` stands for another feature.",
        "properties": {
            "min": {"description": "At least this."},
            "max": {"description": "At most this."},
            "above": {"description": "More than this."},
            "below": {"description": "Less than this."},
            "not": _WANTED,
            "any": {"type": "array", "items": _WANTED, "minItems": 1},
            "all": {"type": "array", "items": _WANTED, "minItems": 1},
        },
        "additionalProperties": False,
    },
}


def schema() -> dict[str, Any]:
    """Includes the options of every measure that is installed."""
    whole: dict[str, Any] = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    whole |= Definition.model_json_schema()
    whole["required"].remove("name")
    whole["properties"]["$schema"] = {"type": "string"}
    whole["$defs"]["Learning"]["properties"]["preset"]["enum"] = list(PRESETS)
    whole["$defs"]["Feature"]["allOf"] = [
        {"if": {"properties": {"type": {"const": name}}}, "then": options_of(name).json_schema()}
        for name in sorted(plugins.names("measure"))
    ]
    whole["$defs"] |= _CONDITIONS
    for block in ("GoalDeclaration", "ActionDeclaration", "Step", "Plan"):
        for key, field in whole["$defs"][block]["properties"].items():
            if key in ("requires", "achieves", "alive", "success"):
                del field["additionalProperties"]
                field |= _CONDITION
    return whole


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
