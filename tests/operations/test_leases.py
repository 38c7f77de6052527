"""Ownership in the PostgreSQL store."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest
from forked_servers import until

from casemate.errors import FailedPrecondition, InvalidArgument, Unavailable
from casemate_server.storage import OwnedElsewhere, open_store
from casemate_server.storage import postgres as module


@pytest.fixture
def url(postgres):
    return postgres.new_store()


@pytest.fixture
def replica(url, monkeypatch):
    # No lease runs out by itself, however loaded the machine.
    monkeypatch.setattr(module, "LEASE_SECONDS", 600.0)
    with ExitStack() as cleanup:

        def replica(address):
            store = cleanup.enter_context(closing(open_store(url)))
            store.announce(address)
            return store

        yield replica


def claimed(store, name="a"):
    with suppress(OwnedElsewhere):
        return store.claim(name)


def test_of_replicas_that_start_and_claim_together_one_wins(replica):
    with ThreadPoolExecutor(6) as pool:
        stores = list(pool.map(replica, "abcdef"))
        assert sum(map(bool, pool.map(claimed, stores))) == 1


def test_the_others_learn_where_the_owner_is_until_it_stops(replica):
    first, second = replica("first:1"), replica("second:1")
    first.claim("a").append(b"1")
    for attempt in (second.claim, second.hold, second.delete):
        with pytest.raises(OwnedElsewhere, match="at first:1"):
            attempt("a")
    first.close()
    assert list(until(lambda: claimed(second)).read()) == [(False, b"1")]


def test_the_epoch_fences_an_owner_that_still_trusts_its_lease(replica, postgres, url):
    first, second = replica("first:1"), replica("second:1")
    old = first.claim("a")
    old.append(b"1")
    # As if the database's clock had leapt ahead.
    postgres.run(url, "UPDATE casemate_case_bases SET expires = '-infinity'")
    new = second.claim("a")
    new.checkpoint(new.append(b"2"), [b"kept"])
    for write in (lambda: old.append(b"x"), lambda: old.checkpoint(1, [b"x"]), lambda: list(old.read())):
        with pytest.raises(Unavailable, match="another writer"):
            write()
    with pytest.raises(Unavailable, match="another writer"):
        first.delete("a")
    assert list(second.claim("a").read()) == [(True, b"kept")]


def test_seizing_waits_until_the_owner_has_stopped_trusting_its_memory(replica, monkeypatch):
    monkeypatch.setattr(module, "LEASE_SECONDS", 0.5)
    first, second = replica("first:1"), replica("second:1")
    journal = first.claim("a")
    second.seize("a")
    assert not first.holds(journal)


def test_a_sleep_of_the_machine_counts_against_the_lease(replica, postgres, url, monkeypatch):
    first, second = replica("first:1"), replica("second:1")
    journal = first.claim("a")
    postgres.run(url, "UPDATE casemate_case_bases SET expires = '-infinity'")
    second.claim("a")
    monkeypatch.setattr(module, "_now", lambda: (time.monotonic(), time.time() + 600))
    assert not first.holds(journal)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://nobody:sEcReT@127.0.0.1:{port}/postgres",
        "postgres://casemate:sEcReT@127.0.0.1:{port}/missing",
        "postgresql://casemate:sEcReT%zz@127.0.0.1:{port}/postgres",
        "postgresql://casemate:a@sEcReT@127.0.0.1:{port}/postgres",
        "postgresql://127.0.0.1:sEcReT/x@127.0.0.1:{port}/postgres",
    ],
)
def test_a_url_that_fails_does_not_show_its_password(postgres, url):
    with pytest.raises((FailedPrecondition, InvalidArgument), match=r"does not exist|malformed") as refusal:
        open_store(url.format(port=postgres.port))
    assert "sEcReT" not in str(refusal.value)
