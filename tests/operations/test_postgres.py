"""PostgreSQL as it is run in production: behind a pooler, with odd defaults, and failing over."""

import http.client
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import grpc
import pytest
from forked_servers import until
from grpc_health.v1 import health_pb2, health_pb2_grpc
from pgbouncer import PgBouncer

import casemate
import casemate_server
from casemate_server.access.keys import Keys
from casemate_server.access.tokens import mint
from casemate_server.storage import open_store

GAME = {"name": "duel", "plans": {"rush": {"goal": "win"}, "turtle": {"goal": "win"}}}

# Notes whether each transaction that writes to a table will wait for the disk.
AUDIT = """
CREATE TABLE commits (setting text);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN INSERT INTO commits VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
CREATE CONSTRAINT TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON casemate_case_bases
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION audit();
CREATE CONSTRAINT TRIGGER audit AFTER INSERT ON casemate_journal
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION audit();
"""


def play(planner, matches=1):
    for _ in range(matches):
        with planner.episode() as match:
            match.retrieve("win", {}).succeeded()
    return True


def decisions(planner):
    return planner.call("GetCaseBase")["summary"]["decisions"]


def plays_again(planner):
    with suppress(casemate.Unavailable):
        return play(planner)


def health(server, path="/healthz"):
    with grpc.insecure_channel(server.address) as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    with closing(http.client.HTTPConnection("127.0.0.1", server.http_port)) as connection:
        connection.request("GET", path)
        return answer.ServingStatus.Name(answer.status), connection.getresponse().status


@pytest.mark.parametrize("isolation", ["read committed", "serializable"])
def test_behind_pgbouncer_no_call_fails_and_every_commit_waits_for_the_disk(
    postgres, require, monkeypatch, isolation
):
    monkeypatch.setattr("casemate_server.storage.postgres.LEASE_SECONDS", 600.0)
    monkeypatch.setattr("casemate_server.storage.postgres._RENEWALS_PER_LEASE", 60_000)
    name = postgres.new_database("synchronous_commit = off", f"default_transaction_isolation = '{isolation}'")
    with closing(PgBouncer(require("pgbouncer"), postgres)) as pooler:
        open_store(pooler.url(name)).close()
        postgres.run(postgres.url(name), AUDIT)
        # An embedded planner resends nothing, so any failure shows.
        with casemate_server.embed(GAME, pooler.url(name)) as planner, ThreadPoolExecutor(4) as pool:
            assert all(pool.map(lambda _: play(planner, 15), range(4)))
        with casemate_server.embed(GAME, pooler.url(name)) as planner:
            assert decisions(planner) == 60
    assert postgres.run(postgres.url(name), "SELECT DISTINCT setting FROM commits") == [("on",)]


def test_health_is_true_while_it_is_read_only_and_play_resumes(postgres, host):
    name = postgres.new_database()
    server = host(GAME, data=postgres.url(name))

    def alter(change):
        postgres.run(postgres.url("postgres"), f"ALTER DATABASE {name} {change}")

    with casemate.connect(server.address, timeout=120) as planner:
        play(planner, 3)
        alter("SET default_transaction_read_only = on")
        ended = f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
        postgres.run(postgres.url("postgres"), ended)
        until(lambda: health(server) == ("NOT_SERVING", 503))
        assert health(server, "/livez")[1] == 200
        # These sessions stay read-only for as long as they live, as those to a demoted primary do.
        until(lambda: "read-only" in refusal(server))
        alter("RESET default_transaction_read_only")
        play(planner, 3)
        until(lambda: health(server) == ("SERVING", 200))
        assert decisions(planner) == 6


def refusal(server):
    with pytest.raises(casemate.Unavailable) as fault:
        server.service.shared.claim("other")
    return str(fault.value)


def test_after_a_failover_to_a_standby_that_lags_the_store_is_whole(postgres):
    url = postgres.new_store()
    with casemate_server.embed(GAME, url) as planner:
        play(planner, 2)
        postgres.copy_to_standby()
        play(planner, 3)
        postgres.fail_over()
        # Once its connections are new again, only the journal's position shows that anything happened.
        until(lambda: postgres.run(url, "SELECT 1 FROM casemate_case_bases WHERE expires > now() + '2.6 s'"))
        until(lambda: plays_again(planner))
    with casemate_server.embed(GAME, url) as planner:
        assert decisions(planner) == 3


def test_a_revocation_reaches_every_replica(postgres, host, cli):
    url, key = postgres.new_store(), "k" * 32
    servers = [host(GAME, data=url, keys=Keys({"signing-key": key}))]
    assert cli("token", "--revoke", "mallory", "--store", url).returncode == 0
    servers.append(host(GAME | {"name": "other"}, data=url, keys=Keys({"signing-key": key})))

    def refused(server, profile):
        with casemate.connect(server.address, token=mint(key, profile=profile), timeout=120) as planner:
            try:
                return not play(planner)
            except casemate.Unauthenticated:
                return True

    for server in servers:
        until(lambda server=server: refused(server, "mallory"))
        assert not refused(server, "alice")
