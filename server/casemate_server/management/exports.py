"""Case base files that carry what was learned: one server's, or several joined."""

from collections.abc import Mapping
from typing import Any

import msgspec

from casemate.errors import InvalidArgument, ResourceExhausted
from casemate_server import limits
from casemate_server.casebase import experience
from casemate_server.casebase.cases import CaseBase
from casemate_server.casebase.definition import Definition, Seed
from casemate_server.names import quoted
from casemate_server.planner import origins

Document = dict[str, Any]

# Agents that learn the same game apart may differ in these.
_LABELS = {"name": True, "description": True, "learning": {"seed"}}
_LEARNED = {"cases": True, "experience": True}


def export(case_base: CaseBase) -> Document:
    cases = [
        {"id": case["id"], "plan": case["plan_id"]}
        | {key: case[key] for key in ("situation", "certainty", "visits")}
        for case in map(case_base.show, case_base.in_use())
    ]
    return case_base.definition.document() | {"cases": cases, "experience": [origins.own(case_base)]}


def merge(definitions: Mapping[str, Definition]) -> Document:
    """Takes each by the name of its file. The result depends on their content alone."""
    document, seeds = _shared_definition(definitions), _all_cases(definitions)
    experiences = experience.newest(each for file in definitions.values() for each in origins.of_file(file))
    if len(experiences) > limits.MERGED_COPIES:
        raise ResourceExhausted(f"a file holds the experience of at most {limits.MERGED_COPIES:,} copies")
    cases = [
        {
            "id": name,
            "plan": seeds[name]["plan"],
            "situation": seeds[name].get("situation") or {},
            "certainty": known.certainty,
            "visits": sum(known.visits.values()),
        }
        for name, known in sorted(experience.weigh(experiences).items())
    ]
    return document | {"cases": cases, "experience": experiences}


def _shared_definition(definitions: Mapping[str, Definition]) -> Document:
    (first, meaning), *others = (
        (path, each.model_dump(exclude=_LABELS | _LEARNED))  # type: ignore[arg-type]
        for path, each in definitions.items()
    )
    for path, other in others:
        if other != meaning:
            raise InvalidArgument(
                f"{first} and {path} differ at {_difference(meaning, other)}, so what they learned may not"
                " mean the same. Give both the same edit, and merge again"
            )
    documents = [each.document() for each in definitions.values()]
    if len({each.learning.seed for each in definitions.values()}) > 1:
        for document in documents:
            document.get("learning", {}).pop("seed", None)
    tidy = [{key: value for key, value in each.items() if value != {}} for each in documents]
    return min(tidy, key=msgspec.json.encode)


def _difference(one: Document, other: Document) -> str:
    key = next(key for key in one | other if one.get(key, ...) != other.get(key, ...))
    deeper = isinstance(one.get(key), dict) and isinstance(other.get(key), dict)
    return f"{key}.{_difference(one[key], other[key])}" if deeper else key


def _all_cases(definitions: Mapping[str, Definition]) -> dict[str, Seed]:
    seeds: dict[str, Seed] = {}
    for path, definition in definitions.items():
        read = definition.reader.read
        for seed in definition.cases:
            known = seeds.setdefault(name := str(seed["id"]), seed)
            if known is seed:
                continue
            one, other = ((each["plan"], read(each.get("situation") or {})) for each in (known, seed))
            if one != other:
                raise InvalidArgument(
                    f"{path}: case {quoted(name)} has another plan or situation in an earlier file"
                )
            # One symbol may be spelt in several ways.
            seeds[name] = min(known, seed, key=lambda each: msgspec.json.encode(each.get("situation")))
    return seeds
