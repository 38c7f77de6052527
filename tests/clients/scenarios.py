"""Plays clients/scenarios.json through a driver, and judges what happened. See clients/README.md."""

import contextlib
import json
import socket
from dataclasses import dataclass

import pytest
from relay import Relay
from toolchains import CLIENTS, lines_of, run

from casemate import wire
from casemate_server import protojson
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

GRPC_PREFIX = 5

each_scenario = pytest.mark.parametrize("name", SCENARIOS)


def frames_of(scenario):
    return [[call for call in frame for _ in range(call.get("times", 1))] for frame in scenario["frames"]]


def operations(relay):
    """The request of each operation that crossed the wire, in order."""
    batch = wire.method("Batch")
    for body in relay.bodies:
        data = protojson.reader(batch.descriptor.input_type)(body) if body[:1] == b"{" else body[GRPC_PREFIX:]
        for operation in batch.decode_request(bytes(data))["operations"]:
            yield from operation.values()


@dataclass
class Played:
    lines: dict
    clients: dict
    relays: dict
    cases: dict
    services: dict

    def check(self, name):
        scenario, line = SCENARIOS[name], self.lines[name]
        calls = [call for frame in frames_of(scenario) for call in frame]
        for call, result in zip(calls, line["results"], strict=True):
            expected = {"error": None, **call["expect"]}
            if expected.pop("lost", False):
                assert result.get("error") in ("UNAVAILABLE", "DEADLINE_EXCEEDED"), (call, result)
                continue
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
            if "operations" in scenario:
                for expected, sent in zip(scenario["operations"], operations(relay), strict=True):
                    assert {field: sent.get(field) for field in expected} == expected, sent

        if "profiles" in scenario:
            listed = self.services[name].call("ListProfiles", {"case_base": name})["profiles"]
            assert [profile["name"] for profile in listed] == scenario["profiles"]

        cases = self.cases[name]
        if "visits" in scenario:
            assert {case["id"]: case["visits"] for case in cases if case["visits"]} == scenario["visits"]
        signs = {case["id"]: (case["certainty"] > 0) - (case["certainty"] < 0) for case in cases}
        assert {case: signs[case] for case in scenario.get("signs", {})} == scenario.get("signs", {})


def definition(name, scenario):
    # The default learner shares a reward among plans. This one moves only the cases that earned it.
    learning = {"learning": {"preset": "sarsa"}} if "signs" in scenario else {}
    return CASE_BASES[scenario.get("case_base", "wargus")] | {"name": name} | learning


def for_the_driver(name, scenario, url):
    token = mint(KEYS["signing-key"], **scenario["claims"]) if "claims" in scenario else ""
    client = {"url": url, "case_base": name, "token": token, "timeout": 30} | scenario.get("client", {})
    frames = [
        [{key: call[key] for key in call.keys() - {"expect", "times"}} for call in frame]
        for frame in frames_of(scenario)
    ]
    closing = {"end_and_close": True} if scenario.get("end_and_close") else {}
    return {
        "name": name,
        "client": client,
        "episode": scenario.get("episode", {}),
        "frames": frames,
    } | closing


def play(command, servers, transport, env=None):
    """Runs a driver against new servers. `transport` is "grpc" or "http"."""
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
            services[name], port = host.service, host.port if transport == "grpc" else host.http_port
            if kind == "open":
                relays[name] = Relay(port, transport, scenario.get("faults", []))
                stack.callback(relays[name].close)
                url = f"http://127.0.0.1:{relays[name].server_address[1]}"
            elif kind == "away":
                url = f"http://127.0.0.1:{nobody.getsockname()[1]}"
            else:
                url = f"https://localhost:{port}"
            script.append(for_the_driver(name, scenario, url))
        path = servers.folder / "scenarios.json"
        path.write_text(json.dumps(script, ensure_ascii=False), encoding="utf-8")
        # A call to this machine must not go to a proxy, which here would refuse it.
        port = nobody.getsockname()[1]
        proxied = {f"{kind}_proxy": f"http://127.0.0.1:{port}" for kind in ("http", "https", "grpc")}
        proxied |= {"no_proxy": "", "NO_PROXY": "", "no_grpc_proxy": ""}
        proxied["JAVA_TOOL_OPTIONS"] = (
            f"-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={port} -Dhttp.nonProxyHosts="
        )
        lines = lines_of(run(*command, path, env=servers.trust | proxied | (env or {})))
    cases = {
        name: services[name].call("Snapshot", {"case_base": name}).get("cases", []) for name in SCENARIOS
    }
    clients = {each["name"]: each["client"] for each in script}
    return Played({line["name"]: line for line in lines}, clients, relays, cases, services)
