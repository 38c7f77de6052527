import json
import os
import threading
import time

import grpc
import pytest
from access_support import KEY, KEYS, TOKENS, TRANSPORTS, duel, fetch, minted, over_grpc, play, signed
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

import casemate
from casemate import wire
from casemate_server.access import keys, tokens
from casemate_server.access.callers import Role
from casemate_server.service.methods import METHODS
from casemate_server.service.play import OPERATIONS

each_transport = pytest.mark.parametrize("call", TRANSPORTS)
FROZEN = {"goal": "Win", "frozen": True}


@pytest.fixture(scope="module")
def server(host_for_module):
    return host_for_module(duel(), keys=KEYS)


def test_every_method_in_the_protos_has_a_role():
    assert METHODS.keys() == wire.methods().keys()
    assert all(METHODS[each.method].role <= Role.PLAY for each in OPERATIONS.values())


@each_transport
@pytest.mark.parametrize("token", [None, "wrong-0123456789abcdef", KEY])
def test_no_method_answers_a_stranger(server, call, token):
    for method in wire.methods():
        with pytest.raises(casemate.Unauthenticated):
            call(server, token, method, {})


@each_transport
@pytest.mark.parametrize("role", ["read", "play"])
def test_a_role_reaches_its_methods_and_no_others(server, call, role):
    denied = set()
    for method in wire.methods():
        try:
            call(server, TOKENS[role], method, {})
        except casemate.PermissionDenied:
            denied.add(method)
        except (casemate.InvalidArgument, casemate.NotFound):
            pass
    assert denied == {name for name, method in METHODS.items() if method.role > Role[role.upper()]}
    assert "Snapshot" not in denied and ("ReportOutcome" in denied) == (role == "read")


@each_transport
def test_the_read_role_may_ask_frozen_questions_only(server, call):
    frozen, live = {"retrieve_case": FROZEN}, {"retrieve_case": {"goal": "Win", "episode_id": "e"}}
    assert call(server, TOKENS["read"], "RetrieveCase", FROZEN)["plan"]["goal"] == "Win"
    assert "retrieve_case" in call(server, TOKENS["read"], "Batch", {"operations": [frozen]})["results"][0]
    with pytest.raises(casemate.PermissionDenied):
        call(server, TOKENS["read"], "Batch", {"operations": [frozen, live]})


def test_health_and_reflection_need_no_token(server):
    with grpc.insecure_channel(server.address) as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert health.status == health.SERVING
        assert "casemate.v1.PlannerService" in ProtoReflectionDescriptorDatabase(channel).get_services()
    assert fetch(f"{server.url}/healthz")[0] == 200


def test_a_stranger_is_refused_before_it_sends_its_message(server):
    done = threading.Event()

    def silence():
        done.wait()
        yield b""

    with grpc.insecure_channel(server.address) as channel, pytest.raises(grpc.RpcError) as refusal:
        channel.stream_unary(wire.method("Snapshot").path)(silence(), timeout=120)
    done.set()
    assert refusal.value.code() is grpc.StatusCode.UNAUTHENTICATED


def test_metrics_need_an_unbound_token(server):
    url = f"{server.url}/metrics"
    status, headers, _ = fetch(url)
    assert (status, headers["WWW-Authenticate"]) == (401, "Bearer")
    assert fetch(url, minted(profile="alice"))[0] == 403
    assert fetch(url, TOKENS["read"], headers={"Host": "casemate.internal:8050"})[0] == 200


@each_transport
@pytest.mark.parametrize(
    ("token", "cause"),
    [
        (minted(exp=1), "expired"),
        (minted(nbf=2**40), "not yet valid"),
        (minted(profil="alice"), "did you mean 'profile'"),
        (minted(profile=""), "profile"),
        (minted(profile=None), "profile"),
        (minted(profile=7), "profile"),
        (minted(role="admin"), "role"),
        (minted(rate=0), "rate"),
        (minted(teaches="profile"), "names none"),
        ("eyJhbGciOiJub25lIn0.e30.", "HS256"),
        (signed({}, "another" * 8), "nor signed with its key"),
        ("x" * 4_097, "longer than"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_faulty_token_is_refused_with_its_cause(server, call, token, cause):
    with pytest.raises(casemate.Unauthenticated, match=cause) as refusal:
        call(server, token, "Snapshot", {})
    assert token not in str(refusal.value)


def test_a_token_that_was_accepted_still_expires(monkeypatch):
    gate, expiry = tokens.Gate(KEYS), int(time.time()) + 600
    header = "bearer " + minted(sub="alice", exp=expiry, iat=expiry, aud="game", iss="studio")
    assert gate.grant(header).caller.profile == "alice"
    monkeypatch.setattr(time, "time", lambda: expiry)
    with pytest.raises(casemate.Unauthenticated, match="expired"):
        gate.grant(header)


@each_transport
def test_a_rate_counts_operations_and_follows_the_player(server, call):
    def token(player, **more):
        return minted(profile=f"{player} {call.__name__}", rate=0.001, burst=5, **more)

    def batch(size):
        return {"operations": [{"retrieve_case": FROZEN}] * size}

    with pytest.raises(casemate.ResourceExhausted, match="5 operations at once"):
        call(server, token("alice"), "Batch", batch(6))
    call(server, token("alice"), "Batch", batch(4))
    with pytest.raises(casemate.ResourceExhausted, match="again in"):
        call(server, token("alice"), "Batch", batch(2))
    call(server, token("alice"), "RetrieveCase", FROZEN)
    with pytest.raises(casemate.ResourceExhausted):
        call(server, token("alice", jti="new"), "RetrieveCase", FROZEN)
    call(server, token("bob"), "Batch", batch(5))


def test_an_allowance_refills_up_to_the_burst(monkeypatch):
    gate, now = tokens.Gate(KEYS), 0.0
    grant = gate.grant("Bearer " + minted(rate=10))
    monkeypatch.setattr(time, "monotonic", lambda: now)
    for now, allowed in ((0.0, 10), (0.5, 5), (100.0, 10)):  # noqa: B007
        gate.charge(grant, allowed)
        with pytest.raises(casemate.ResourceExhausted):
            gate.charge(grant, 1)


def test_beyond_loopback_tokens_are_made_kept_and_never_logged(serve, cli):
    server = serve("--host", "0.0.0.0", "--log-level", "debug")
    folder = server.data / "tokens"
    secrets = {path.name: path.read_text() for path in folder.iterdir()}
    assert secrets.keys() == keys.SHORTEST.keys()
    if os.name == "posix":
        assert all(not path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir()))
    player = cli("token", "--data", server.data, "--profile", "alice", "--expires", 600).stdout.strip()
    for call in TRANSPORTS:
        assert call(server, player, "Snapshot", {})["cases"]
        for wrong in (None, player + "x", secrets["signing-key"]):
            with pytest.raises(casemate.Unauthenticated):
                call(server, wrong, "Snapshot", {})

    server.stop()
    (folder / "play-token").unlink()
    server.start()
    assert over_grpc(server, secrets["admin-token"], "Snapshot", {})["cases"]
    with pytest.raises(casemate.Unauthenticated):
        over_grpc(server, secrets["play-token"], "Snapshot", {})

    assert not any(secret in server.log for secret in (*secrets.values(), player.split(".")[2]))
    lines = [json.loads(line) for line in server.log.splitlines()]
    assert all({"time", "level", "message"} <= line.keys() for line in lines)
    assert {line["folder"] for line in lines if line.get("event") == "tokens"} == {str(folder.resolve())}
    assert {line["code"] for line in lines if line.get("event") == "call"} == {"OK", "UNAUTHENTICATED"}


def test_loopback_needs_no_token_and_makes_none(host, tmp_path):
    server = host(duel(), keys_folder=tmp_path / "tokens")
    with casemate.connect(server.address) as planner:
        play(planner, 1)
    assert not (tmp_path / "tokens").exists()


def test_settings_that_would_leave_the_server_open_are_refused(host):
    with pytest.raises(casemate.InvalidArgument, match="--no-auth would ignore"):
        host(keys=KEYS, auth=False)
    with pytest.raises(casemate.InvalidArgument, match="give --tokens"):
        host(auth=True)
    with pytest.raises(casemate.InvalidArgument, match="at least 16"):
        keys.Keys({"admin-token": "secret"})
    with pytest.raises(casemate.InvalidArgument, match="must all differ"):
        keys.Keys({"admin-token": KEY, "play-token": KEY})


def test_a_token_file_may_be_saved_by_an_editor(tmp_path):
    (tmp_path / "admin-token").write_text(TOKENS["admin"] + "\r\n", "utf-8-sig")
    assert keys.read(tmp_path) == {"admin-token": TOKENS["admin"]}
    (tmp_path / "admin-token").write_text(TOKENS["admin"], "utf-16")
    with pytest.raises(casemate.InvalidArgument, match="UTF-8"):
        keys.read(tmp_path)
