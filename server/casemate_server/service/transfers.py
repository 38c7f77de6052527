"""Files that are too large for one message, kept on disk while they come or go in pieces."""

import os
import secrets
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import IO

from casemate.errors import Aborted, InvalidArgument, ResourceExhausted
from casemate_server import limits
from casemate_server.planner.requests import Message


@dataclass
class _Transfer:
    file: IO[bytes]
    used: float = field(default_factory=time.monotonic)
    # Whether its work is done. It is kept for a resend, but makes room for others.
    spent: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        # An embedded planner need not be closed.
        weakref.finalize(self, self.file.close)


class Transfers:
    def __init__(self) -> None:
        self._kept: dict[str, _Transfer] = {}
        self._lock = threading.Lock()

    def _drop(self, due: Callable[[_Transfer], bool]) -> None:
        for key, transfer in list(self._kept.items()):
            if due(transfer) and transfer.lock.acquire(blocking=False):
                self._kept.pop(key).file.close()
                transfer.lock.release()

    @contextmanager
    def _using(self, key: str, create: bool = False) -> Iterator[_Transfer]:
        with self._lock:
            self._drop(lambda each: time.monotonic() - each.used > limits.TRANSFER_SECONDS)
            if create and key not in self._kept:
                if len(self._kept) >= limits.TRANSFERS:
                    self._drop(lambda each: each.spent)
                if len(self._kept) >= limits.TRANSFERS:
                    raise ResourceExhausted(f"{limits.TRANSFERS} uploads and downloads are under way")
                self._kept[key] = _Transfer(tempfile.TemporaryFile())  # noqa: SIM115
            transfer = self._kept.get(key)
        with ExitStack() as stack:
            if transfer is not None:
                stack.enter_context(transfer.lock)
            if transfer is None or transfer.file.closed:
                raise Aborted("the upload or the page token is unknown or has expired; start again")
            try:
                yield transfer
            except OSError as error:
                raise ResourceExhausted(f"the server's temporary folder: {error.strerror}") from None
            finally:
                transfer.used = time.monotonic()

    def receive(self, name: str, offset: int, data: bytes) -> None:
        if not name:
            raise InvalidArgument("upload_id: it is required")
        if offset + len(data) > limits.UPLOAD_BYTES:
            raise ResourceExhausted(f"an upload has at most {limits.UPLOAD_BYTES >> 30} GiB")
        with self._using(f"upload {name}", create=not offset) as transfer:
            if offset > (size := transfer.file.seek(0, os.SEEK_END)):
                raise Aborted(f"offset: only {size} bytes have come so far")
            transfer.file.seek(offset)
            transfer.file.write(data)
            transfer.file.truncate()

    @contextmanager
    def received(self, name: str) -> Iterator[IO[bytes]]:
        if not name:
            raise InvalidArgument("upload_id: it is required")
        with self._using(f"upload {name}") as transfer:
            transfer.spent = True
            transfer.file.seek(0)
            yield transfer.file

    def page(self, subject: str, token: str, write: Callable[[IO[bytes]], object]) -> Message:
        """A page of the file that `write` makes for the first. A token is good for its `subject` alone."""
        name, _, offset = token.partition(".") if token else (secrets.token_hex(16), "", "0")
        if not (offset.isascii() and offset.isdigit() and len(offset) < 16):
            raise InvalidArgument("page_token: it is not one that this method gave")
        with self._using(f"{subject} {name}", create=not token) as transfer:
            transfer.spent = True
            if not token:
                write(transfer.file)
            size = transfer.file.seek(0, os.SEEK_END)
            transfer.file.seek(min(int(offset), size))
            page: Message = {"data": transfer.file.read(limits.PIECE_BYTES)}
            if (end := transfer.file.tell()) < size:
                page["next_page_token"], transfer.spent = f"{name}.{end}", False
            return page

    def close(self) -> None:
        with self._lock:
            self._drop(lambda each: True)
