"""The readers that we wrote, each as a function of bytes. Each must finish, or raise a CasemateError."""

import json
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from casemate import wire
from casemate.errors import CasemateError
from casemate_server import acquisition
from casemate_server.acquisition.domain import Domain, inferred
from casemate_server.acquisition.lines import Trace
from casemate_server.formats import files, writing, yaml_text
from casemate_server.learning import chains, dynamic_programming, models
from casemate_server.management import backups
from casemate_server.planner.planner import Planner
from casemate_server.service.service import Service

CASEBASES = Path(__file__).parents[2] / "casebases"
_scratch = tempfile.TemporaryDirectory()


def _saved(data):
    path = Path(_scratch.name, "input.json" if data.startswith(b"{") else "input.yaml")
    path.write_bytes(data)
    return path


def _serves(definition):
    """What a reader accepts must be played, sent and stored."""
    service = Service(None)
    service.define(definition)

    def call(method, **request):
        with suppress(CasemateError):
            response = service.call(method, request)
            return wire.method(method).encode_response(response) and response
        return {}

    for goal in list(definition.plans_by_goal)[:3]:
        call("RetrieveCase", episode_id="e", goal=goal, explain=True)
        call("Advance", episode_id="e", agent_id=goal[:9], goal=goal)
    call("EndEpisode", episode_id="e", final_reward=definition.settings.reward_range[1])
    call("Snapshot")
    Planner.of(backups.state_of(service.planner("").entries()))


def _written(document):
    """What we write, we must read."""
    path = Path(_scratch.name, "output.yaml")
    writing.write(path, document, replace=True)
    try:
        definition = files.load(path)
    except CasemateError as refusal:
        raise AssertionError(f"we wrote what we cannot read: {refusal}") from None
    _serves(definition)


def case_base(data):
    _serves(files.load(_saved(data)))


def model(data):
    parsed = files.read(_saved(data), lambda document: models.parse(document, "model"))
    if isinstance(parsed, chains.Chain):
        assert abs(chains.stationary_distribution(parsed).sum() - 1) < 1e-6
    else:
        _written(models.case_base(parsed, dynamic_programming.policy_iteration(parsed)))


def trace(data):
    traces = [Trace.file(_saved(data))]
    declared = Domain(yaml_text.parse(files.bundled("skirmish").read_text()), "learned")
    _written(acquisition.learn(declared, traces).document)
    with suppress(CasemateError):
        _written(acquisition.learn(inferred(traces), traces).document)


@cache
def _paged():
    """A server, with a request and a true token for each method that has pages."""
    service = Service(None)
    service.define(files.load(files.bundled("wargus")))
    service.define(files.load(files.bundled("skirmish")))
    tree = {"case_base": "skirmish", "episode_id": "e"}
    service.call("Advance", tree | {"goal": "Win", "situation": {"enemy_bases": 1, "path_open": True}})
    service.call("BackUpCaseBase", {})
    [transfer] = service.transfers._kept
    tokens = [
        service.call("Snapshot", {"page_size": 1})["next_page_token"],
        service.call("GetTree", tree)["nodes"][1]["id"],
        f"{transfer.split()[-1]}.1",
    ]
    return service, {"Snapshot": {}, "GetTree": tree, "BackUpCaseBase": {}}, tokens


def page_token(data):
    service, requests, _ = _paged()
    for method, request in requests.items():
        with suppress(CasemateError):
            service.call(method, request | {"page_token": data.decode(errors="replace") or "."})


def _every_kind():
    features = {
        "n": {"type": "number", "range": [0, 9], "weight": 2, "default": 1},
        "s": {"type": "symbol", "values": ["a", "b"]},
        "b": {"type": "boolean"},
        "l": {"type": "levels", "values": ["low", "high"]},
        "set": {"type": "set"},
        "at": {"type": "position", "range": [[0, 9], [0, 9]]},
        "table": {"type": "table", "similarities": {"a": {"b": 0.5}}},
        "kind": {"type": "taxonomy", "tree": {"unit": {"foot": ["pike", "bow"]}}},
    }
    situation = {
        "n": 2,
        "s": "a",
        "b": True,
        "l": "low",
        "set": ["x"],
        "at": [1, 2],
        "table": "a",
        "kind": "bow",
    }
    return {
        "features": features,
        "plans": {"p": {"goal": "g", "renamed_from": "o"}, "q": {"goal": "g", "requires": {"n": {"max": 3}}}},
        "cases": [{"id": "c", "plan": "p", "situation": situation, "certainty": 0.5}],
        "learning": {"discount": 0.9, "reward_range": [-2, 2], "seed": 1, "retain_below": 0.5},
    }


def _a_match():
    units = {"goal": "HaveUnits", "args": {"unit": "footman", "count": 2}}
    start = {"gold": 0, "barracks": 0, "footman": 0, "enemy_bases": 1}
    return [
        {
            "time": 0,
            "match": "m",
            "situation": start,
            "actions": [{"action": "mine", "args": {"until": 200}}],
        },
        {
            "time": 1,
            "situation": start | {"gold": 200},
            "actions": [{"action": "build_barracks"}],
            "goals": "Win",
        },
        {"time": 2, "situation": start | {"barracks": 1}, "actions": [{"action": "train", "goals": [units]}]},
        {
            "time": 3,
            "situation": start | {"footman": 2},
            "actions": [{"action": "attack", "bind": {"n": {"among": "units", "like": {"hp": "$gold"}}}}],
        },
        {"time": 4, "situation": start | {"enemy_bases": 0}, "result": 1},
    ]


def examples(reader):
    """Inputs that a reader accepts."""
    if reader is page_token:
        return [token.encode() for token in _paged()[2]]
    if reader is trace:
        return ["\n".join(map(json.dumps, _a_match())).encode()]
    if reader is model:
        return [path.read_bytes() for path in sorted(CASEBASES.glob("models/*.yaml"))]
    service = Service(None)
    service.define(files.load(_every_kind()))
    service.call("RetrieveCase", {"episode_id": "e", "goal": "g"})
    service.call("EndEpisode", {"episode_id": "e", "final_reward": 1})
    bundled = [files.bundled(name).read_bytes() for name in ("wargus", "skirmish", "dungeon")]
    return [*bundled, json.dumps(_every_kind()).encode(), service.call("ExportCaseBase", {})["data"]]


READERS = {reader.__name__: reader for reader in (case_base, model, trace, page_token)}
