"""Accepts HTTP connections, and keeps them within the number of files that the process may open."""

import asyncio
import errno
import selectors
import socket
import sys
from collections import OrderedDict
from contextlib import suppress

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from casemate_server.transport.threads import Shedding

# Kept free for the store, for backups and for calls to other replicas.
_RESERVED_FILES = 128
_ACCEPTS_AT_ONCE = 32
_PAUSE_SECONDS = 0.1
_WATCH_SECONDS = 0.25


def raise_file_limit(connections: int) -> int:
    """Raises the soft limit on open files for this many connections. Returns how many then fit."""
    if sys.platform == "win32":
        return connections
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = connections + 2 * _RESERVED_FILES
    if soft == resource.RLIM_INFINITY:
        return connections
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    while wanted > soft:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            soft = wanted
        except (ValueError, OSError):
            # macOS has a ceiling below the hard limit that it reports.
            wanted = wanted * 7 // 8
    return min(connections, max(soft - 2 * _RESERVED_FILES, soft // 4))


def _short_of_files() -> bool:
    """POSIX hands out the lowest free descriptor, so a high one means that all below it are in use."""
    if sys.platform == "win32":
        return False
    import resource

    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        with socket.socket() as probe:
            return soft != resource.RLIM_INFINITY and probe.fileno() >= max(soft - _RESERVED_FILES, soft // 2)
    except OSError as error:
        return error.errno in (errno.EMFILE, errno.ENFILE)


class _Socket(socket.socket):
    def shutdown(self, how: int) -> None:
        """It fails after a reset, and on Windows asyncio would then log a traceback and not close it."""
        with suppress(OSError):
            super().shutdown(how)


class Connections:
    """Past the limit, the longest idle connection is closed. Its client connects again for its next call.

    asyncio's own accept loop has no limit, and on Windows it closes the listener for good when a client
    resets during an accept (https://github.com/python/cpython/issues/93821).
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.open: set[socket.socket] = set()
        # Those with no whole request to answer. The longest silent comes first.
        self.idle: OrderedDict[socket.socket, None] = OrderedDict()
        self.shed = Shedding(
            f"Overloaded: idle HTTP connections are closed, at a limit of {limit} or for want of files",
            "shed_connections",
        )
        self._handshakes: set[asyncio.Task[None]] = set()

    async def accept(self, listener: socket.socket, server: uvicorn.Server) -> None:
        listener.setblocking(False)
        # Windows' event loop cannot wait for a socket to be ready, so a thread does.
        with selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            while True:
                await asyncio.to_thread(selector.select, _PAUSE_SECONDS)
                try:
                    for _ in range(_ACCEPTS_AT_ONCE):
                        self._add(_Socket(fileno=listener.accept()[0].detach()), server)
                except (BlockingIOError, ConnectionError):
                    continue
                except OSError:
                    await asyncio.sleep(_PAUSE_SECONDS)

    def _add(self, connection: socket.socket, server: uvicorn.Server) -> None:
        if len(self.open) >= self._limit and not self._close_longest_idle():
            self.shed.note()
            connection.close()
            return
        self.open.add(connection)
        self.idle[connection] = None
        handshake = asyncio.create_task(self._serve(connection, server))
        self._handshakes.add(handshake)
        handshake.add_done_callback(self._handshakes.discard)

    async def keep_files_free(self) -> None:
        """gRPC's connections take descriptors too, and cannot be closed from here."""
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            if _short_of_files():
                for _ in range(_RESERVED_FILES):
                    self._close_longest_idle()

    async def _serve(self, connection: socket.socket, server: uvicorn.Server) -> None:
        try:
            await asyncio.get_running_loop().connect_accepted_socket(
                lambda: _Protocol(self, connection, server), connection, ssl=server.config.ssl
            )
        except OSError:
            self.forget(connection)
            connection.close()

    def _close_longest_idle(self) -> bool:
        if not self.idle:
            return False
        connection = next(iter(self.idle))
        self.forget(connection)
        self.shed.note()
        # The event loop then sees the stream end, and closes it, also in the middle of a TLS handshake.
        connection.shutdown(socket.SHUT_RDWR)
        return True

    def forget(self, connection: socket.socket) -> None:
        self.open.discard(connection)
        self.idle.pop(connection, None)


class _Protocol(HttpToolsProtocol):
    """uvicorn's HTTP/1.1, which also tells `Connections` when its connection is idle."""

    def __init__(self, owner: Connections, connection: socket.socket, server: uvicorn.Server) -> None:
        super().__init__(server.config, server.server_state, {})
        self._owner, self._connection = owner, connection

    def data_received(self, data: bytes) -> None:
        if self._connection in self._owner.idle:
            self._owner.idle.move_to_end(self._connection)
        super().data_received(data)

    def on_message_complete(self) -> None:
        # A refusal may have been sent before the body came.
        if self.cycle and not self.cycle.response_complete:
            self._owner.idle.pop(self._connection, None)
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if self._connection in self._owner.open:
            self._owner.idle[self._connection] = None
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._owner.forget(self._connection)
        super().connection_lost(exc)
