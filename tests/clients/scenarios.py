"""Plays clients/scenarios.json through a driver, and judges what happened. See clients/README.md."""

import contextlib
import json
import socket
from dataclasses import dataclass

import pytest
from relay import Relay
from ruamel.yaml import YAML
from toolchains import CLIENTS, run

SCENARIOS = {each["name"]: each for each in json.loads((CLIENTS / "scenarios.json").read_text("utf-8"))}
WARGUS = YAML(typ="safe").load(CLIENTS.parent / "casebases/wargus.yaml")

each_scenario = pytest.mark.parametrize("name", SCENARIOS)


@dataclass
class Played:
    lines: dict
    clients: dict
    relays: dict
    cases: dict

    def check(self, name):
        scenario, line = SCENARIOS[name], self.lines[name]
        calls = [call for frame in scenario["frames"] for call in frame]
        for call, result in zip(calls, line["results"], strict=True):
            expected = {"error": None, **call["expect"]}
            assert expected.pop("message", "") in result.get("message", ""), (call, result)
            assert {key: result.get(key) for key in expected} == expected, (call, result)
        assert line["ticks"] >= scenario.get("min_ticks", 0)

        if relay := self.relays.get(name):
            assert not relay.faults, "a fault never met its reply"
            assert len(relay.requests) == scenario.get("requests", len(relay.requests))
            for headers in relay.requests:
                assert headers["casemate-case-base"] == self.clients[name]["case_base"]
                assert "authorization" not in headers
            for text in scenario.get("sent", []):
                assert text.encode() in relay.sent or json.dumps(text)[1:-1].encode() in relay.sent.lower()

        cases = self.cases[name]
        if "visits" in scenario:
            assert {case["id"]: case["visits"] for case in cases if case["visits"]} == scenario["visits"]
        signs = {case["id"]: (case["certainty"] > 0) - (case["certainty"] < 0) for case in cases}
        assert {case: signs[case] for case in scenario.get("signs", {})} == scenario.get("signs", {})


def play(command, servers, door, path=None):
    """Runs a driver against new servers. `door` is "grpc" or "http"; `path` is for the driver's file."""
    clients, relays, script = {}, {}, []
    case_bases = [each.get("case_base", WARGUS) | {"name": name} for name, each in SCENARIOS.items()]
    server = servers.host(*case_bases, allowed_origins=(servers.origin,))
    with contextlib.ExitStack() as stack:
        # Bound, so that no other program takes the port, but not listening.
        nobody = stack.enter_context(socket.socket())
        nobody.bind(("127.0.0.1", 0))
        for name, scenario in SCENARIOS.items():
            if scenario.get("server") == "away":
                port = nobody.getsockname()[1]
            else:
                relays[name] = Relay(
                    server.port if door == "grpc" else server.http_port, door, scenario.get("faults", [])
                )
                stack.callback(relays[name].close)
                port = relays[name].server_address[1]
            usual = {"url": f"http://127.0.0.1:{port}", "case_base": name, "token": "", "timeout": 30}
            clients[name] = usual | scenario.get("client", {})
            frames = [
                [{k: call[k] for k in call if k != "expect"} for call in frame]
                for frame in scenario["frames"]
            ]
            script.append(
                {
                    "name": name,
                    "client": clients[name],
                    "episode": scenario.get("episode", {}),
                    "frames": frames,
                }
            )
        path = path or servers.folder / "scenarios.json"
        path.write_text(json.dumps(script, ensure_ascii=False), encoding="utf-8")
        lines = [json.loads(line) for line in run(*command, path).splitlines() if line.startswith("{")]
    cases = {name: server.service.call("Snapshot", {"case_base": name})["cases"] for name in SCENARIOS}
    return Played({line["name"]: line for line in lines}, clients, relays, cases)
