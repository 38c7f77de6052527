"""The store that replicas share. PostgreSQL alone decides who owns a case base.

Two things guard it. The epoch fences writes, and depends on no clock. The lease says when another
replica may take over, and so for how long the owner may answer from memory without asking.
"""

import logging
import secrets
import threading
import time
from contextlib import suppress
from typing import Any

from casemate.errors import CasemateError
from casemate_server.storage import Journal, OwnedElsewhere, SharedStore
from casemate_server.storage.postgres_database import DURABLY, Database
from casemate_server.storage.rows import Kind, RowJournal, fenced, seal

log = logging.getLogger(__name__)

LEASE_SECONDS = 3.0
_RENEWALS_PER_LEASE = 6
# The owner counts its lease as a little shorter, in case its clock runs slow.
_TRUSTED_SHARE = 0.9
# How long another replica is taken to be the owner still, without asking.
_REMEMBERED_SECONDS = 0.25

# Made at the first revocation.
_REVOCATIONS = "casemate_revocations"
_LEASED = "expires = clock_timestamp() + make_interval(secs => %(lease)s), address = %(address)s"
_FENCE = "number = %(number)s AND epoch = %(epoch)s"
# The lock makes a claim wait for the statement, or the statement see the claim.
_FENCED = f"SELECT number FROM casemate_case_bases WHERE {_FENCE} FOR SHARE"


def _now() -> tuple[float, float]:
    """The first clock can stand still while a machine sleeps, and the second can be set back."""
    return time.monotonic(), time.time()


class PostgresStore(SharedStore):
    def __init__(self, location: str) -> None:
        self.database = Database(location)
        self._id, self._address = secrets.token_hex(8), ""
        # By case base: its number and epoch, and a moment before its lease was last renewed.
        self._leases: dict[str, tuple[int, int, tuple[float, float]]] = {}
        # By case base: its owner's address, and until when that is believed.
        self._elsewhere: dict[str, tuple[str, float]] = {}
        # Held from a statement that changes a lease until `_leases` shows it.
        self._owning = threading.Lock()
        self._writable_until = time.monotonic() + LEASE_SECONDS
        self._closed = threading.Event()
        self._renewer = threading.Thread(target=self._keep_leases, name="leases", daemon=True)
        self._renewer.start()

    def _run(self, statement: str, **values: Any) -> list[Any]:
        return self.database.run(statement, me=self._id, address=self._address, lease=LEASE_SECONDS, **values)

    def names(self) -> list[str]:
        found = self._run("SELECT name FROM casemate_case_bases WHERE position > 0 ORDER BY number")
        return [name for (name,) in found]

    def announce(self, address: str) -> None:
        self._address = address

    def claim(self, name: str) -> "PostgresJournal":
        return PostgresJournal(self.database, name, *self._take(name, fence=True))

    def hold(self, name: str) -> None:
        if not self._leased(name):
            self._take(name, fence=False)

    def _take(self, name: str, fence: bool) -> list[int]:
        address, until = self._elsewhere.get(name, ("", 0.0))
        if time.monotonic() < until:
            raise OwnedElsewhere(name, address)
        with self._owning:
            return self._lease(name, fence)

    def _lease(self, name: str, fence: bool) -> list[int]:
        while True:
            asked = _now()
            for row in self._run(
                f"UPDATE casemate_case_bases SET owner = %(me)s, {_LEASED},"
                " epoch = epoch + (%(fence)s OR owner <> %(me)s)::int"
                " WHERE name = %(name)s AND (owner = %(me)s OR expires < clock_timestamp())"
                " RETURNING number, epoch, first_part, last_part, checkpointed, checksum, position,"
                f" {DURABLY}",
                name=name,
                fence=fence,
            ):
                if name not in self._leases:
                    facts = {"event": "owned", "case_base": name, "epoch": row[1]}
                    log.info("This replica now owns case base %r", name, extra=facts)
                self._leases[name] = row[0], row[1], asked
                self._elsewhere.pop(name, None)
                return list(row[:-1])
            self._leases.pop(name, None)
            for (address,) in self._run(
                "SELECT address FROM casemate_case_bases WHERE name = %(name)s", name=name
            ):
                self._elsewhere[name] = address, time.monotonic() + _REMEMBERED_SECONDS
                raise OwnedElsewhere(name, address)
            self._run(
                "INSERT INTO casemate_case_bases (name, checksum) VALUES (%(name)s, %(checksum)s)"
                f" ON CONFLICT DO NOTHING RETURNING {DURABLY}",
                name=name,
                checksum=seal(name, range(1, 1), 0),
            )

    def seize(self, name: str) -> None:
        with suppress(OwnedElsewhere), self._owning:
            self._lease(name, fence=False)
            return
        # The owner can then neither write nor renew, but may answer reads until its lease runs out.
        if self._run(
            "UPDATE casemate_case_bases SET owner = 'for ' || %(me)s, address = '', epoch = epoch + 1,"
            " expires = clock_timestamp() + make_interval(secs => 2 * %(lease)s)"
            f" WHERE name = %(name)s AND address <> '' RETURNING {DURABLY}",
            name=name,
        ):
            time.sleep(LEASE_SECONDS)
            self._run(
                "UPDATE casemate_case_bases SET owner = %(me)s"
                f" WHERE name = %(name)s AND owner = 'for ' || %(me)s RETURNING {DURABLY}",
                name=name,
            )
        with self._owning:
            self._lease(name, fence=False)

    def release(self, name: str, yielding: bool = False) -> None:
        if yielding:
            self._elsewhere[name] = "", time.monotonic() + 4 * _REMEMBERED_SECONDS
        with self._owning:
            self._leases.pop(name, None)
            self._run(
                "UPDATE casemate_case_bases SET owner = '', address = '', epoch = epoch + 1,"
                f" expires = '-infinity' WHERE name = %(name)s AND owner = %(me)s RETURNING {DURABLY}",
                name=name,
            )

    def _leased(self, name: str) -> tuple[int, int] | None:
        if (lease := self._leases.get(name)) is None:
            return None
        (steady, wall), (number, epoch, (steady_then, wall_then)) = _now(), lease
        fresh = max(steady - steady_then, wall - wall_then) < LEASE_SECONDS * _TRUSTED_SHARE
        return (number, epoch) if fresh else None

    def holds(self, journal: Journal) -> bool:
        assert isinstance(journal, PostgresJournal)
        if journal.name in self._leases and not self._leased(journal.name):
            self._renew()
        return self._leased(journal.name) == journal.claimed

    def _renew(self) -> None:
        with self._owning:
            asked = _now()
            renewed = self._run(
                f"UPDATE casemate_case_bases SET {_LEASED} WHERE owner = %(me)s"
                f" RETURNING name, number, epoch, {DURABLY}"
            )
            self._leases = {name: (number, epoch, asked) for name, number, epoch, _ in renewed}
            self._writable_until = time.monotonic() + LEASE_SECONDS

    def _keep_leases(self) -> None:
        while not self._closed.wait(LEASE_SECONDS / _RENEWALS_PER_LEASE):
            try:
                self._renew()
            except CasemateError:
                self._writable_until = 0.0

    def writable(self) -> bool:
        """A renewal is a write even if there is no lease, and one that hangs counts as failed."""
        return time.monotonic() < self._writable_until

    def revocations(self) -> dict[str, float]:
        if not self.database.has_table(_REVOCATIONS):
            return {}
        return dict(self._run(f"SELECT digest, at FROM {_REVOCATIONS}"))

    def revoke(self, digest: str, at: float) -> None:
        self.database.add_table(_REVOCATIONS, "digest text PRIMARY KEY, at double precision NOT NULL")
        self._run(
            f"INSERT INTO {_REVOCATIONS} VALUES (%(digest)s, %(at)s)"
            f" ON CONFLICT (digest) DO UPDATE SET at = excluded.at RETURNING {DURABLY}",
            digest=digest,
            at=at,
        )

    def edition(self, name: str) -> str:
        found = self._run("SELECT edition FROM casemate_case_bases WHERE name = %(name)s", name=name)
        return str(found[0][0]) if found else ""

    def set_edition(self, name: str, edition: str) -> None:
        self._as_owner("UPDATE casemate_case_bases SET edition = %(edition)s", name, edition=edition)

    def delete(self, name: str) -> None:
        self.hold(name)
        self._as_owner("DELETE FROM casemate_case_bases", name)
        self._renew()

    def _as_owner(self, action: str, name: str, **values: Any) -> None:
        if not self._run(
            f"{action} WHERE name = %(name)s AND owner = %(me)s RETURNING {DURABLY}", name=name, **values
        ):
            raise fenced(name)

    def close(self) -> None:
        """Gives up its leases, so that the others need not wait for them."""
        self._closed.set()
        self._renewer.join()
        with suppress(CasemateError):
            for name in list(self._leases):
                self.release(name)
        self.database.close()


class PostgresJournal(RowJournal):
    def __init__(self, database: Database, name: str, *row: int) -> None:
        number, epoch, first_part, last_part, checkpointed, sealed, position = row
        super().__init__(database, name, range(first_part, last_part + 1), checkpointed, sealed, position)
        self._database, self.claimed = database, (number, epoch)

    def _run(self, statement: str, **values: Any) -> list[Any]:
        """For a statement that returns no row unless the epoch is still this journal's."""
        rows = self._database.run(statement, number=self.claimed[0], epoch=self.claimed[1], **values)
        if not rows:
            raise fenced(self.name)
        return rows

    def _select(self, kind: Kind, first: int, last: int) -> list[tuple[int, bytes]]:
        # A later owner's checkpoint removes rows, which must not be taken for damage.
        rows = self._run(
            f"SELECT kept.checksum, content FROM (SELECT FROM casemate_case_bases WHERE {_FENCE}) AS fence"
            f" LEFT JOIN casemate_{kind} AS kept ON number = %(number)s"
            " AND position BETWEEN %(first)s AND %(last)s ORDER BY position",
            first=first,
            last=last,
        )
        return [row for row in rows if row[0] is not None]

    def _insert(self, kind: Kind, position: int, checksum: int, content: bytes) -> None:
        # A standby that took over may lack the latest entries. Appending after a gap would damage the store.
        advance = (
            "UPDATE casemate_case_bases SET position = %(position)s"
            f" WHERE {_FENCE} AND position = %(position)s - 1 RETURNING number"
        )
        self._run(
            f"WITH fence AS ({advance if kind == 'journal' else _FENCED}) INSERT INTO casemate_{kind}"
            " SELECT number, %(position)s, %(checksum)s, %(content)b FROM fence"
            " ON CONFLICT (number, position)"
            f" DO UPDATE SET checksum = excluded.checksum, content = excluded.content RETURNING {DURABLY}",
            position=position,
            checksum=checksum,
            content=content,
        )

    def _switch(self, parts: range, checkpointed: int, sealed: int) -> None:
        self._run(
            "UPDATE casemate_case_bases SET first_part = %(first)s, last_part = %(last)s,"
            f" checkpointed = %(checkpointed)s, checksum = %(sealed)s WHERE {_FENCE} RETURNING {DURABLY}",
            first=parts.start,
            last=parts.stop - 1,
            checkpointed=checkpointed,
            sealed=sealed,
        )

    def _delete_some(self, kind: Kind, first: int, last: int, at_most: int) -> int:
        [(deleted,)] = self._run(
            f"WITH fence AS ({_FENCED}), gone AS (DELETE FROM casemate_{kind} WHERE ctid = ANY(ARRAY("
            f"SELECT ctid FROM casemate_{kind} WHERE number = (SELECT number FROM fence)"
            " AND position BETWEEN %(first)s AND %(last)s LIMIT %(at_most)s)) RETURNING 1)"
            " SELECT (SELECT count(*) FROM gone) FROM fence",
            first=first,
            last=last,
            at_most=at_most,
        )
        return int(deleted)
