"""What a token for one player gets by default, its share of the server, and its revocation."""

import http.client
import threading
import time
import warnings
from contextlib import ExitStack, closing

import grpc
import jwt
import pytest
from access_support import KEY, KEYS, TOKENS, TRANSPORTS, duel, fetch, minted, over_grpc

import casemate
from casemate import wire
from casemate_server import limits
from casemate_server.access import tokens
from casemate_server.access.revocations import RevocationFile, digest_of

FROZEN = {"goal": "Win", "frozen": True}
PATH = wire.method("Snapshot").path


def until(condition):
    deadline = time.monotonic() + 100
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def refused(server, token, fault=casemate.Unauthenticated, call=over_grpc):
    try:
        call(server, token, "RetrieveCase", FROZEN)
    except fault:
        return True
    return False


def test_a_backends_clock_may_be_a_minute_ahead_but_expiry_is_exact():
    gate, now = tokens.Gate(KEYS), time.time()
    assert gate.grant("Bearer " + minted(sub="alice", nbf=now + 50, iat=now + 50)).caller.profile == "alice"
    for claims in ({"nbf": now + 600}, {"exp": now - 1}):
        with pytest.raises(casemate.Unauthenticated):
            gate.grant("Bearer " + minted(**claims))


def test_signing_and_checking_warn_of_nothing():
    with warnings.catch_warnings(action="error"):
        assert tokens.Gate(KEYS).grant("Bearer " + tokens.mint(KEY, profile="a")).caller.profile == "a"


def test_the_command_gives_a_player_a_token_that_expires(cli):
    def claims(*options):
        token = cli("token", "--signing-key", KEY, "--profile", "alice", *options).stdout.strip()
        return jwt.decode(token, options={"verify_signature": False})

    given = claims()
    assert given["exp"] - given["iat"] == pytest.approx(30 * 86_400, abs=1)
    assert "exp" not in claims("--expires", 0)


def test_a_player_has_a_rate_whoever_signed_the_token(monkeypatch):
    gate = tokens.Gate(KEYS)
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    grant = gate.grant("Bearer " + minted(sub="alice"))
    gate.charge(grant, limits.BATCH_OPERATIONS)
    with pytest.raises(casemate.ResourceExhausted, match="100 operations a second"):
        gate.charge(grant, 1)
    assert not gate.grant("Bearer " + minted(case_base="duel")).rate


@pytest.mark.parametrize("call", TRANSPORTS)
def test_a_large_request_counts_as_many_operations(host, call):
    server, token = host(duel(), keys=KEYS), minted(profile="alice", rate=0.001, burst=15)
    large = FROZEN | {"situation": {"map": "x" * 10 * limits.OPERATION_BYTES}}
    with pytest.raises(casemate.InvalidArgument):
        call(server, token, "RetrieveCase", large)
    with pytest.raises(casemate.ResourceExhausted, match="rate"):
        call(server, token, "RetrieveCase", large)
    assert [refused(server, token, casemate.ResourceExhausted) for _ in range(6)] == [False] * 5 + [True]


def test_a_player_who_stalls_calls_holds_up_nobody_else(host):
    server, done = host(duel(), keys=KEYS), threading.Event()
    mallory, share = minted(profile="mallory"), limits.CALLS // limits.PLAYERS_TO_FILL_CALLS

    def silence():
        done.wait()
        yield b""

    def under_way(count):
        return f"calls_under_way {count}.0".encode() in fetch(f"{server.url}/metrics", TOKENS["read"])[2]

    with ExitStack() as stack:
        stack.callback(done.set)
        stalled = stack.enter_context(grpc.insecure_channel(server.address)).stream_unary(PATH)
        headers = {"authorization": f"Bearer {mallory}"}
        calls = [stalled.future(silence(), metadata=list(headers.items())) for _ in range(share - 8)]
        for _ in range(8):
            connection = stack.enter_context(
                closing(http.client.HTTPConnection("127.0.0.1", server.http_port))
            )
            connection.request(
                "POST", PATH, None, headers | {"Content-Type": "application/json", "Content-Length": 2}
            )
        until(lambda: under_way(share))
        for call in TRANSPORTS:
            assert refused(server, mallory, casemate.ResourceExhausted, call)
            assert call(server, minted(profile="alice"), "RetrieveCase", FROZEN)["plan"]
        assert not any(call.done() for call in calls)
    until(lambda: under_way(0))
    assert over_grpc(server, mallory, "RetrieveCase", FROZEN)["plan"]


def test_one_player_is_revoked_while_the_server_runs_and_for_good(serve, cli):
    server = serve("--auth")

    def token(*options):
        return cli("token", "--data", server.data, *options).stdout.strip()

    def shut_out(token, call=over_grpc):
        try:
            return not call(server, token, "Snapshot", {})["cases"]
        except casemate.Unauthenticated as refusal:
            return "revoked" in str(refusal)

    alice, mallory = token("--profile", "alice"), token("--profile", "mallory")
    assert not shut_out(mallory)
    assert "Revoked" in token("--revoke", "mallory")
    until(lambda: all(shut_out(mallory, call) for call in TRANSPORTS))
    server.kill()
    server.start()
    assert shut_out(mallory) and not shut_out(alice) and not shut_out(token("--profile", "mallory"))
    assert b"mallory" not in (server.data / "revocations.json").read_bytes()


@pytest.mark.parametrize("issued", [{}, {"iat": 99}, {"iat": time.time() * 1000}, {"iat": "200"}])
def test_only_a_token_that_is_surely_newer_outlasts_a_revocation(issued):
    gate = tokens.Gate(KEYS)
    gate.revoked = {digest_of("mallory"): 100.0}
    assert gate.grant("Bearer " + minted(sub="mallory", iat=101)).caller.profile == "mallory"
    with pytest.raises(casemate.Unauthenticated, match="revoked"):
        gate.grant("Bearer " + minted(sub="mallory", **issued))


def test_revoking_in_the_wrong_folder_says_so(cli):
    result = cli("token", "--revoke", "mallory")
    assert result.returncode == 1 and "--data" in result.stderr


@pytest.mark.slow
def test_a_damaged_list_of_revocations_lets_nobody_back_in(host, tmp_path, caplog):
    (file := RevocationFile(tmp_path)).revoke(digest_of("mallory"), time.time())
    server = host(duel(), keys=KEYS, revocations=file)
    (tmp_path / "revocations.json").write_text("{")
    until(lambda: "cannot be read" in caplog.text)
    assert refused(server, minted(sub="mallory"))
    with pytest.raises(casemate.FailedPrecondition, match=r"revocations\.json"):
        host(duel(), keys=KEYS, revocations=file)


@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("x-forwarded-for", "203.0.113.7", 403),
        ("x-forwarded-for", "127.0.0.1, 203.0.113.7", 403),
        ("x-real-ip", "2001:db8::1", 403),
        ("forwarded", 'proto=https;for="[2001:db8::1]:4711"', 403),
        ("x-forwarded-for", "127.0.0.1, ::1", 200),
        ("forwarded", 'for="[::1]:4711", for=127.0.0.1', 200),
    ],
)
def test_a_proxy_does_not_open_a_server_with_no_tokens_to_other_machines(host, header, value, status):
    server = host(duel())
    assert fetch(server.url + PATH, body=b"{}", headers={header: value})[0] == status
    with grpc.insecure_channel(server.address) as channel:
        code = channel.unary_unary(PATH).future(b"", metadata=[(header, value)]).code()
    assert code.name == {200: "OK", 403: "PERMISSION_DENIED"}[status]
    assert fetch(host(duel(), auth=False).url + PATH, body=b"{}", headers={header: value})[0] == 200
