"""The connections to PostgreSQL, and its faults as Casemate's errors."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from casemate.errors import CasemateError, FailedPrecondition, InvalidArgument, Unavailable
from casemate_server.storage.rows import FORMAT_VERSION, check_format, damaged

try:
    import psycopg
    from psycopg_pool import ConnectionPool, PoolTimeout
except ImportError:
    raise FailedPrecondition(
        "a PostgreSQL store needs psycopg: install Casemate with its `postgres` extra"
    ) from None

_CONNECTIONS = 8
_WAIT_SECONDS = 2
# After such a wait in vain, the calls that queued behind it fail at once.
_AWAY_SECONDS = 0.25
# The URL may override them. Without these, a database that vanishes would hold a write for many minutes.
_DEFAULTS = {
    "application_name": os.environ.get("PGAPPNAME", "casemate"),
    "client_encoding": "UTF8",
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "5"),
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}
_AWAY = "the store cannot be reached just now"
_SETUP_LOCK = 0x43534D54
_ATTEMPTS = 20

# What a write returns, so that its commit waits for the disk even where the database's default is not to.
# A session's settings would not do: behind PgBouncer, each transaction may get another session.
DURABLY = (
    "CASE current_setting('synchronous_commit')"
    " WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"
)


class Database:
    """Each statement is its own transaction, so that a replica that freezes holds no lock."""

    def __init__(self, url: str) -> None:
        # The text of a fault in the URL could show its password.
        malformed = InvalidArgument(
            "the store's URL is malformed: expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE,"
            " with any of @ : / ? # % or a space in the password percent-encoded"
        )
        try:
            options: dict[str, Any] = _DEFAULTS | psycopg.conninfo.conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            raise malformed from None
        host, port, name = (options.get(key, "") for key in ("host", "port", "dbname"))
        if "@" in host + name or port.strip("0123456789,"):
            raise malformed
        if "," in host:
            options.setdefault("target_session_attrs", "read-write")
        # A prepared statement belongs to a session too.
        options |= {"autocommit": True, "prepare_threshold": None}
        self._label = f"postgresql://{host}{port and ':'}{port}/{name}"
        try:
            with psycopg.connect(**options) as connection:
                self._prepare(connection)
        except psycopg.Error as error:
            raise FailedPrecondition(f"the store {self} cannot be opened: {_cause(error)}") from None
        self._away_until = 0.0
        self._pool = ConnectionPool(
            kwargs=options,
            min_size=1,
            max_size=_CONNECTIONS,
            timeout=_WAIT_SECONDS,
            # The pool's own pauses double without end. Once it gives up, the next statement tries anew.
            reconnect_timeout=1,
            open=True,
        )

    def __str__(self) -> str:
        return self._label

    def _prepare(self, connection: psycopg.Connection[Any]) -> None:
        """Makes the tables if there are none."""
        if connection.execute("SELECT to_regclass('casemate_format')").fetchone() == (None,):
            schema = Path(__file__).with_name("postgres.sql").read_text("utf-8")
            # One message is one transaction. Of replicas that start together, the first makes the tables.
            with suppress(psycopg.errors.DuplicateTable, psycopg.errors.UniqueViolation):
                connection.execute(
                    f"SELECT pg_advisory_xact_lock({_SETUP_LOCK}), {DURABLY}; {schema}"
                    f" INSERT INTO casemate_format VALUES ({FORMAT_VERSION})"
                )
        if connection.execute(f"SELECT FROM casemate_format WHERE version < {FORMAT_VERSION}").rowcount:
            # What an earlier format holds is read as it is, but its release must not read what comes now.
            connection.execute(
                f"UPDATE casemate_format SET version = {FORMAT_VERSION} WHERE version < {FORMAT_VERSION}"
            )
        rows = connection.execute("SELECT version FROM casemate_format").fetchall()
        if len(rows) != 1:
            raise damaged(self, "the table casemate_format does not have one row")
        check_format(self, rows[0][0])

    def run(self, statement: str, **values: Any) -> list[Any]:
        if time.monotonic() < self._away_until:
            raise Unavailable(_AWAY)
        try:
            with self._pool.connection() as connection:
                # Where the default isolation level is strict, a wait for a row ends in this failure.
                for _ in range(_ATTEMPTS - 1):
                    with suppress(psycopg.errors.SerializationFailure):
                        return connection.execute(statement, values, binary=True).fetchall()
                return connection.execute(statement, values, binary=True).fetchall()
        except PoolTimeout:
            self._away_until = time.monotonic() + _AWAY_SECONDS
            raise Unavailable(_AWAY) from None
        except psycopg.Error as error:
            raise self._fault(error) from error

    def has_table(self, name: str) -> bool:
        return bool(self.run("SELECT to_regclass(%(name)s) IS NOT NULL", name=name)[0][0])

    def add_table(self, name: str, columns: str) -> None:
        if not self.has_table(name):
            try:
                with self._pool.connection() as connection:
                    connection.execute(
                        f"SELECT pg_advisory_xact_lock({_SETUP_LOCK}), {DURABLY};"
                        f" CREATE TABLE IF NOT EXISTS {name} ({columns})"
                    )
            except psycopg.Error as error:
                raise self._fault(error) from error

    def _fault(self, error: psycopg.Error) -> CasemateError:
        errors = psycopg.errors
        if isinstance(error, errors.DataCorrupted | errors.IndexCorrupted | errors.UndefinedTable):
            return damaged(self, _cause(error))
        if isinstance(error, psycopg.DataError):
            return InvalidArgument(f"case_base: the store cannot hold this name: {_cause(error)}")
        if read_only := isinstance(error, errors.ReadOnlySqlTransaction):
            self._away_until = time.monotonic() + _AWAY_SECONDS
        if not self._pool.closed and (read_only or (error.sqlstate or "08").startswith(("08", "57P"))):
            # After a restart or a failover, the idle connections are dead, or lead to what is now a standby.
            self._pool.drain()
        return Unavailable(f"the store cannot be used just now: {_cause(error)}")

    def close(self) -> None:
        self._pool.close()


def _cause(error: psycopg.Error) -> str:
    return str(error).partition("\n")[0]
