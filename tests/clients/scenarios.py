"""Plays clients/scenarios.json through a driver, and judges what happened. See clients/README.md."""

import contextlib
import json
import socket
from dataclasses import dataclass

import pytest
from relay import Relay
from toolchains import CLIENTS, lines_of, run

from casemate_server.access.keys import Keys
from casemate_server.access.tokens import mint
from casemate_server.formats import files

SCENARIOS = {each["name"]: each for each in json.loads((CLIENTS / "scenarios.json").read_text("utf-8"))}
CASE_BASES = {
    "wargus": files.read(CLIENTS.parent / "casebases/wargus.yaml", dict),
    "camp": files.read(CLIENTS / "scenarios-camp.yaml", dict),
}
KEYS = Keys(
    {"play-token": "play-token-of-the-scenarios", "signing-key": "signing-key-of-the-scenarios-alone"}
)

each_scenario = pytest.mark.parametrize("name", SCENARIOS)


def frames_of(scenario):
    return [[call for call in frame for _ in range(call.get("times", 1))] for frame in scenario["frames"]]


@dataclass
class Played:
    lines: dict
    clients: dict
    relays: dict
    cases: dict

    def check(self, name):
        scenario, line = SCENARIOS[name], self.lines[name]
        calls = [call for frame in frames_of(scenario) for call in frame]
        for call, result in zip(calls, line["results"], strict=True):
            expected = {"error": None, **call["expect"]}
            assert expected.pop("message", "") in result.get("message", ""), (call, result)
            assert {key: result.get(key) for key in expected} == expected, (call, result)
        assert line["ticks"] >= scenario.get("min_ticks", 0)
        assert line.get("computed", []) == scenario.get("computed", [])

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


def definition(name, scenario):
    return CASE_BASES[scenario.get("case_base", "wargus")] | {"name": name}


def for_the_driver(name, scenario, url):
    token = mint(KEYS["signing-key"], **scenario["claims"]) if "claims" in scenario else ""
    client = {"url": url, "case_base": name, "token": token, "timeout": 30} | scenario.get("client", {})
    frames = [
        [{key: call[key] for key in call.keys() - {"expect", "times"}} for call in frame]
        for frame in frames_of(scenario)
    ]
    return {"name": name, "client": client, "episode": scenario.get("episode", {}), "frames": frames}


def play(command, servers, door, path=None):
    """Runs a driver against new servers. `door` is "grpc" or "http"; `path` is for the driver's file."""
    case_bases = [definition(name, scenario) for name, scenario in SCENARIOS.items()]
    common = {"allowed_origins": (servers.origin,)}
    hosts = {
        "open": servers.host(*case_bases, **common),
        "secure": servers.host(*case_bases, keys=KEYS, tls_cert=servers.trusted, **common),
        "untrusted": servers.host(*case_bases, keys=KEYS, tls_cert=servers.untrusted, **common),
    }
    relays, script, services = {}, [], {}
    with contextlib.ExitStack() as stack:
        # Bound, so that no other program takes the port, but not listening.
        nobody = stack.enter_context(socket.socket())
        nobody.bind(("127.0.0.1", 0))
        for name, scenario in SCENARIOS.items():
            kind = scenario.get("server", "open")
            host = hosts.get(kind, hosts["open"])
            services[name], port = host.service, host.port if door == "grpc" else host.http_port
            if kind == "open":
                relays[name] = Relay(port, door, scenario.get("faults", []))
                stack.callback(relays[name].close)
                url = f"http://127.0.0.1:{relays[name].server_address[1]}"
            elif kind == "away":
                url = f"http://127.0.0.1:{nobody.getsockname()[1]}"
            else:
                url = f"https://localhost:{port}"
            script.append(for_the_driver(name, scenario, url))
        path = path or servers.folder / "scenarios.json"
        path.write_text(json.dumps(script, ensure_ascii=False), encoding="utf-8")
        lines = lines_of(run(*command, path, env=servers.trust))
    cases = {
        name: services[name].call("Snapshot", {"case_base": name}).get("cases", []) for name in SCENARIOS
    }
    clients = {each["name"]: each["client"] for each in script}
    return Played({line["name"]: line for line in lines}, clients, relays, cases)
