"""The JSON Schema of a case base file: python -m casemate_server.definition.schema."""

import json
from typing import Any

from casemate_server import plugins
from casemate_server.definition.definition import Definition
from casemate_server.definition.features import options_of
from casemate_server.definition.settings import PRESETS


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
    return whole


if __name__ == "__main__":
    print(json.dumps(schema(), indent=2))
