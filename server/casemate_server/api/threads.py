"""The threads that run calls, and what becomes of a call when too many wait for them."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NoReturn, TypeVar

from casemate.errors import ResourceExhausted

T = TypeVar("T")
log = logging.getLogger(__name__)

# A call holds its thread while it waits for the disk, so this many can share one sync.
_THREADS = 64
_REFUSING_THREADS = 16
_WARNING_SECONDS = 10.0


class _Duty(threading.local):
    refusing = False


class CallThreads(ThreadPoolExecutor):
    """Past `max_calls`, a call skips the queue, and goes to a thread on which `check` refuses it.

    gRPC's own cap would refuse health checks too, and get a busy server restarted.
    """

    def __init__(self, max_calls: int) -> None:
        super().__init__(_THREADS, thread_name_prefix="call")
        self.max_calls = max_calls
        self.shed_calls = 0
        self._calls: set[Future[Any]] = set()
        self._duty = _Duty()
        self._refusers = ThreadPoolExecutor(
            _REFUSING_THREADS, "shed", setattr, (self._duty, "refusing", True)
        )
        self._next_warning = 0.0
        self._counting = threading.Lock()

    @property
    def under_way(self) -> int:
        return len(self._calls)

    def submit(self, call: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
        if len(self._calls) >= self.max_calls:
            return self._refusers.submit(call, *arguments, **named)
        future = super().submit(call, *arguments, **named)
        self._calls.add(future)
        future.add_done_callback(self._calls.discard)
        return future

    def check(self) -> None:
        """The first thing that every call does on its thread."""
        if self._duty.refusing:
            self.shed()

    def shed(self) -> NoReturn:
        with self._counting:
            self.shed_calls += 1
            if (now := time.monotonic()) >= self._next_warning:
                self._next_warning = now + _WARNING_SECONDS
                facts = {"event": "overloaded", "shed_calls": self.shed_calls}
                log.warning("Overloaded: calls past %d at once are refused", self.max_calls, extra=facts)
        raise ResourceExhausted(
            f"the server is overloaded, with {self.max_calls:,} calls under way. This one changed nothing;"
            " send it again later"
        )

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._refusers.shutdown(wait, cancel_futures=cancel_futures)
        super().shutdown(wait, cancel_futures=cancel_futures)
