"""Real servers that share a real PostgreSQL. How long a takeover takes is in benchmarks/replicas.py."""

import json
import random
import signal
import ssl
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import histories
import pytest
import trustme
from forked_servers import until
from histories import CASE_BASES, Players, check_at
from nginx_proxy import Nginx

import casemate
from casemate.errors import InvalidArgument, NotFound, PermissionDenied, ResourceExhausted, Unauthenticated
from casemate_server.access.tokens import mint

ADMIN, READ, KEY = "a" * 16, "r" * 16, "k" * 32
# For tests of an owner that must stay one, however loaded the machine.
LASTING = {"storage.postgres.LEASE_SECONDS": 600.0}
BRIEF = {"storage.postgres.LEASE_SECONDS": 1.0, "planner.durable.CHECKPOINT_BYTES": 30_000}
ASK = {"episode_id": "e", "goal": "win"}


@pytest.fixture
def url(postgres):
    return postgres.new_store()


@pytest.fixture
def replicas(forked, url, tmp_path):
    def start(count, *arguments, constants=LASTING):
        files = histories.case_base_files(tmp_path)
        made = [forked(*files, "--store", url, *arguments, constants=constants) for _ in range(count)]
        return [each.wait() for each in [each.launch() for each in made]]

    return start


@pytest.fixture
def owner_of(postgres, url):
    return lambda name: postgres.run(url, f"SELECT address FROM casemate_case_bases WHERE name = '{name}'")[
        0
    ][0]


def call(server, method, request, **options):
    with casemate.connect(server.address, timeout=120, **options) as planner:
        return planner.call(method, dict(request))


def post(server, method, request, token="", context=None):
    headers = {"content-type": "application/json", "authorization": f"Bearer {token}"}
    headers["casemate-case-base"] = request.get("case_base", "")
    path = f"{server.url}/casemate.v1.PlannerService/{method}"
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    )
    try:
        reply = opener.open(urllib.request.Request(path, json.dumps(request).encode(), headers), timeout=120)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return json.load(reply)


def forwarded(server):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{server.url}/metrics") as page:
        [line] = [line for line in page if line.startswith(b"casemate_forwarded_calls_total")]
    return float(line.split()[1])


def test_a_call_at_the_wrong_replica_is_answered_at_both_transports(replicas, owner_of):
    owner, other = replicas(2)
    first = call(owner, "RetrieveCase", ASK | {"request_id": "1"})
    assert call(other, "RetrieveCase", ASK | {"request_id": "1"}) == first
    report = {"decision_id": first["decision_id"], "outcome": "OUTCOME_SUCCEEDED"}
    assert post(other, "ReportOutcome", report) == {"waiting": True}
    assert call(owner, "ReportOutcome", report)["duplicate"]
    with pytest.raises(InvalidArgument, match="'win'"):
        call(other, "RetrieveCase", ASK | {"goal": "wim"})
    assert post(other, "EndEpisode", {"episode_id": "none"})["code"] == "not_found"
    assert (owner_of("default"), forwarded(owner), forwarded(other)) == (owner.address, 0, 2)


def test_a_forwarded_call_has_its_callers_rights_and_goes_over_tls(replicas, tmp_path):
    authority = trustme.CA()
    authority.issue_cert("*.planner.example", "127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "cert.pem"
    )
    keys = f"--admin-token={ADMIN}", f"--read-token={READ}", f"--signing-key={KEY}"
    owner, other = replicas(2, *keys, "--tls-cert", tmp_path / "cert.pem")
    trust, context = {"root_certificates": authority.cert_pem.bytes()}, ssl.create_default_context()
    authority.configure_trust(context)
    alice, bob = (mint(KEY, case_base="textbook", profile=name, rate=1e-6, burst=3) for name in "ab")
    decision = call(owner, "RetrieveCase", ASK, token=alice, **trust)["decision_id"]
    report = {"decision_id": decision, "outcome": "OUTCOME_SUCCEEDED"}
    for token, refusal in [(bob, NotFound), (READ, PermissionDenied), ("x" * 16, Unauthenticated)]:
        with pytest.raises(refusal):
            call(other, "ReportOutcome", report | {"case_base": "textbook"}, token=token, **trust)
    assert post(other, "ReportOutcome", report, alice, context) == {"waiting": True}
    call(other, "EndEpisode", {"episode_id": "e"}, token=alice, **trust)
    # Her allowance is the owner's count, through whichever replica she calls.
    with pytest.raises(ResourceExhausted, match="rate"):
        call(other, "RetrieveCase", ASK, token=alice, **trust)


def test_a_case_base_is_managed_through_any_replica(replicas, tmp_path):
    servers = replicas(2)
    text = json.dumps(CASE_BASES["textbook"])
    call(servers[0], "CreateCaseBase", {"case_base": "new", "file": {"text": text}})
    call(servers[1], "RetrieveCase", ASK | {"case_base": "new"})
    backup = call(servers[1], "BackUpCaseBase", {"case_base": "new"})["data"]
    upload = {"case_base": "copy", "upload_id": "u"}
    call(servers[1], "Upload", upload | {"data": backup[:99]})
    call(servers[0], "Upload", upload | {"data": backup[99:], "offset": 99})
    assert call(servers[0], "RestoreCaseBase", upload)["summary"]["decisions"] == 1
    call(servers[1], "DeleteCaseBase", {"case_base": "new", "confirm": True})
    for server in servers:
        assert sorted(call(server, "ListCaseBases", {})["names"]) == ["copy", "default", "textbook"]
        with pytest.raises(NotFound):
            call(server, "RetrieveCase", ASK | {"case_base": "new"})


def test_a_replica_that_starts_disturbs_the_owner_only_to_apply_an_edit(
    replicas, forked, url, postgres, tmp_path
):
    [owner] = replicas(1, constants=BRIEF)
    call(owner, "RetrieveCase", ASK)
    epochs = postgres.run(url, "SELECT epoch FROM casemate_case_bases ORDER BY number")
    replicas(1, constants=BRIEF)
    assert postgres.run(url, "SELECT epoch FROM casemate_case_bases ORDER BY number") == epochs
    edited = CASE_BASES["default"] | {"plans": CASE_BASES["default"]["plans"] | {"flee": {"goal": "live"}}}
    (tmp_path / "edited.json").write_text(json.dumps(edited))
    forked(tmp_path / "edited.json", "--store", url, constants=BRIEF).start()
    assert call(owner, "RetrieveCase", ASK | {"goal": "live"})["decision_id"].startswith("2-")


def test_a_case_base_follows_its_calls(replicas, owner_of):
    soon = {"transport.forwarding.HANDOVER_SECONDS": 0.0, "transport.forwarding.HANDOVER_CALLS": 20}
    first, second = replicas(2, constants=LASTING | soon)
    target = [first]
    with Players(lambda: target[0].address) as players:
        players.progress()
        target[0] = second
        until(lambda: {owner_of(name) for name in CASE_BASES} == {second.address})
        players.progress()
    check_at(first, players)


def test_a_client_that_claims_to_be_a_replica_cannot_draw_calls_to_itself(replicas, host):
    soon = {"transport.forwarding.HANDOVER_SECONDS": 0.0, "transport.forwarding.HANDOVER_CALLS": 1}
    [server], outsider = replicas(1, constants=LASTING | soon), host(CASE_BASES["default"])
    with grpc.insecure_channel(server.address) as channel:
        for _ in range(2):
            snapshot = channel.unary_unary("/casemate.v1.PlannerService/Snapshot")
            snapshot(b"", metadata=[("casemate-forwarded", outsider.address)])
    call(server, "RetrieveCase", ASK)
    assert outsider.service.call("GetCaseBase", {})["summary"]["decisions"] == 0


def test_replicas_that_forward_to_each_other_do_not_jam(replicas):
    servers = replicas(2, constants=LASTING | {"transport.threads._THREADS": 2})
    for server, name in zip(servers, CASE_BASES, strict=True):
        call(server, "Snapshot", {"case_base": name})
    with Players(lambda: random.choice(servers).address, count=12, timeout=120) as players:
        players.progress(50)
    check_at(servers[0], players)


def test_nginx_routes_both_transports_and_another_takes_over_from_a_killed_owner(
    replicas, owner_of, require, tmp_path, share
):
    servers = replicas(3, constants=BRIEF)
    with closing(Nginx(require("nginx"), tmp_path, servers)) as proxy:
        with Players(lambda: proxy.address) as players:
            players.progress()
            for name in CASE_BASES:
                assert post(proxy, "Snapshot", {"case_base": name})["cases"]
            assert [forwarded(server) for server in servers] == [0, 0, 0]
            for _ in range(share(1, 20)):
                [owner] = [server for server in servers if server.address == owner_of("default")]
                owner.kill()
                players.progress()
                assert post(proxy, "Snapshot", {"case_base": "default"})["cases"]
                owner.start(same_ports=True)
        check_at(proxy, players)


def test_a_frozen_owner_wakes_to_neither_write_nor_answer_from_memory(replicas, owner_of, share):
    servers = replicas(2, constants=BRIEF)
    target = servers[:]
    with Players(lambda: random.choice(target).address) as players, ThreadPoolExecutor() as pool:
        for _ in range(share(1, 10)):
            players.progress()
            [owner] = [server for server in servers if server.address == owner_of("default")]
            owner.signal(signal.SIGSTOP)
            target[:] = [server for server in servers if server is not owner]
            players.progress()
            # These wait in its socket, and are the first things that it sees.
            reads = [
                pool.submit(
                    histories.resending,
                    lambda *it, at=owner: call(at, *it),
                    "GetCaseBase",
                    {"case_base": name},
                )
                for name in CASE_BASES
            ]
            players.progress()
            owner.signal(signal.SIGCONT)
            players.history.extend(read.result() for read in reads)
            target[:] = servers
        players.progress()
    check_at(servers[0], players)


def test_a_replica_that_stops_hands_over_with_no_wait_for_its_lease(replicas):
    first, second = replicas(2)
    call(first, "RetrieveCase", ASK)
    assert first.stop() == 0
    assert call(second, "RetrieveCase", ASK)["decision_id"].startswith("2-")


def test_play_goes_on_after_postgresql_restarts(replicas, postgres, share):
    servers = replicas(2, constants=BRIEF)
    with Players(lambda: random.choice(servers).address) as players:
        for number in range(share(1, 10)):
            players.progress()
            postgres.stop(crash=number % 2 == 0)
            postgres.start()
        players.progress()
    check_at(servers[0], players)
