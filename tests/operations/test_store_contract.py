"""What every store must do. Each test runs on SQLite and on a real PostgreSQL server."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from casemate.errors import Unavailable
from casemate_server.storage import open_store


@pytest.fixture
def location(new_location):
    return new_location()


@pytest.fixture
def store(location):
    with closing(open_store(location)) as store:
        yield store


def content(store, name="a"):
    return list(store.claim(name).read())


def test_a_case_base_is_listed_once_it_has_something_stored(store):
    journal = store.claim("a")
    assert (store.names(), list(journal.read())) == ([], [])
    journal.checkpoint(journal.append(b"1"), [b"part"])
    assert store.names() == ["a"]


def test_entries_come_back_whole_and_in_order_after_reopening(location):
    entries = [b"", b"\0\xff", random.Random(1).randbytes(5 << 20), *(b"%d" % n for n in range(600))]
    with closing(open_store(location)) as store:
        journal = store.claim("a")
        assert [journal.append(entry) for entry in entries] == list(range(1, len(entries) + 1))
    with closing(open_store(location)) as store:
        assert content(store) == [(False, entry) for entry in entries]


def test_case_bases_of_any_name_are_kept_apart(store):
    names = ["a", "A", "a ", "it's; DROP TABLE parts", "%(me)s", "城 🏰", "x" * 256]
    for name in names:
        store.claim(name).append(name.encode())
    assert store.names() == names
    assert [content(store, name) for name in names] == [[(False, name.encode())] for name in names]


def test_a_checkpoint_replaces_the_last_one_and_the_entries_up_to_its_position(store):
    journal = store.claim("a")
    journal.checkpoint(journal.append(b"1"), [b"old"] * 9)
    position = [journal.append(b"%d" % n) for n in range(300)][-2]

    def parts():
        yield b"new"
        journal.append(b"meanwhile")
        yield b"newer"

    journal.checkpoint(position, parts())
    assert content(store) == [(True, b"new"), (True, b"newer"), (False, b"299"), (False, b"meanwhile")]
    assert store.claim("a").append(b"next") == 303


def test_a_checkpoint_that_fails_leaves_no_mark(store):
    def parts():
        yield from [b"half"] * 5
        raise OSError("no more")

    journal = store.claim("a")
    journal.checkpoint(journal.append(b"1"), [b"first"])
    with pytest.raises(OSError, match="no more"):
        journal.checkpoint(journal.append(b"2"), parts())
    assert content(store) == [(True, b"first"), (False, b"2")]
    store.claim("a").checkpoint(2, [b"second"])
    assert content(store) == [(True, b"second")]


def test_an_earlier_claim_can_no_longer_write(store):
    earlier = store.claim("a")
    earlier.append(b"1")
    later = store.claim("a")
    later.checkpoint(later.append(b"2"), [b"kept"])
    for write in (
        lambda: earlier.append(b"x"),
        lambda: earlier.checkpoint(1, [b"x"]),
        lambda: earlier.checkpoint(1, []),
    ):
        with pytest.raises(Unavailable, match="another writer"):
            write()
    assert content(store) == [(True, b"kept")]


def test_a_deleted_case_base_starts_again_from_nothing(store):
    journal = store.claim("a")
    journal.checkpoint(journal.append(b"1"), [b"part"])
    store.claim("b").append(b"other")
    store.delete("a")
    store.delete("never made")
    assert (store.names(), content(store)) == (["b"], [])
    with pytest.raises(Unavailable):
        journal.append(b"late")
    assert content(store, "b") == [(False, b"other")]


def test_appends_go_on_during_checkpoints_and_in_other_case_bases(store):
    def write(name):
        journal = store.claim(name)
        with ThreadPoolExecutor(1) as other:
            for number in range(40):
                position = journal.append(b"%d" % number)
                if number % 10 == 0:
                    last = other.submit(journal.checkpoint, position, [b"%d" % n for n in range(position)])
        last.result()
        return [entry for _, entry in content(store, name)]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(write, "abc")) == [[b"%d" % n for n in range(40)]] * 3
