"""Case base files that carry what was learned: one server's, or several joined."""

from collections.abc import Iterator, Mapping
from typing import IO, Any

import msgspec

from casemate.errors import InvalidArgument, ResourceExhausted
from casemate_server import heap, limits, progress
from casemate_server.casebase.cases import CERTAINTY, VISITS, CaseBase
from casemate_server.casebase.features import Floats
from casemate_server.casebase.showing import pieces, show_all
from casemate_server.definition import experience
from casemate_server.definition.definition import Definition
from casemate_server.definition.features import Reader
from casemate_server.formats import writing
from casemate_server.names import quoted
from casemate_server.planner import origins
from casemate_server.planner.planner import Planner

Document = dict[str, Any]

# Agents that learn the same game apart may differ in these.
_LABELS = {"name": True, "description": True, "learning": {"seed"}}
_LEARNED = {"cases": True, "experience": True}


@heap.uncollected()
def export(file: IO[bytes], planner: Planner, shown: Floats | None = None) -> None:
    """Writes it as JSON, a few cases at a time, so that neither its memory nor any one step is large.

    `shown` has certainties by case, to write in place of the learner's.
    """
    case_base = planner.case_base
    # It is a copy, so its cases may be given their certainties in place.
    cases, certainties = case_base.in_use(), case_base.learned.data[:, CERTAINTY]
    certainties[cases] = planner.learning.values.certainties(cases) if shown is None else shown[cases]
    learned = {
        "cases": _listed(case_base),
        "experience": [origins.own(case_base, planner.log, writing.InPieces)],
    }
    writing.dump(file, case_base.definition.document() | learned, as_json=True)


def _listed(case_base: CaseBase) -> Iterator[Document]:
    for some in pieces(case_base.in_use()):
        learned = case_base.learned.data[some]
        for case in show_all(case_base, some, learned[:, CERTAINTY], learned[:, VISITS]):
            yield _case(case["id"], case["plan_id"], case["situation"], case["certainty"], case["visits"])


def _case(name: str, plan: str, situation: Any, certainty: float, visits: int) -> Document:
    return {"id": name, "plan": plan, "situation": situation, "certainty": certainty, "visits": visits}


def merge(definitions: Mapping[str, Definition]) -> Document:
    """Takes each by the name of its file. The result depends on their content alone."""
    document, seeds = _shared_definition(definitions), _all_cases(definitions)
    experiences = experience.newest(each for file in definitions.values() for each in origins.of_file(file))
    if len(experiences) > limits.MERGED_COPIES:
        raise ResourceExhausted(f"a file holds the experience of at most {limits.MERGED_COPIES:,} copies")
    cases = [
        _case(name, seeds[name][0], msgspec.Raw(seeds[name][1]), certainty, sum(visits.values()))
        for name, (certainty, _, _, visits) in sorted(experience.weigh(experiences).items())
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


def _all_cases(definitions: Mapping[str, Definition]) -> dict[str, tuple[str, bytes]]:
    """By id, the plan and the situation as JSON."""
    seeds: dict[str, tuple[str, bytes]] = {}
    for path, definition in definitions.items():
        with progress.step(f"Merging {path}", len(definition.cases)) as advance:
            for position, seed in enumerate(definition.cases):
                advance(position)
                case = seed["plan"], msgspec.json.encode(seed["situation"])
                if (known := seeds.setdefault(name := str(seed["id"]), case)) == case:
                    continue
                one, other = (
                    Reader(definition.stored_features).read(msgspec.json.decode(each[1]))
                    for each in (known, case)
                )
                if (known[0], one) != (case[0], other):
                    raise InvalidArgument(
                        f"{path}: case {quoted(name)} has another plan or situation in an earlier file"
                    )
                # One symbol may be spelt in several ways.
                seeds[name] = min(known, case)
    return seeds
