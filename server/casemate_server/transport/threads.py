"""The threads that run calls, and the count by which an overloaded server refuses more."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from casemate.errors import ResourceExhausted

T = TypeVar("T")
log = logging.getLogger(__name__)

# A call holds its thread while it waits for the disk, so this many can share one sync.
_THREADS = 64
_WARNING_SECONDS = 10.0

# A server looks for a backlog once in a round, if it has begun this many calls in it, and fewer than
# this share of them found it idle.
_ROUND_SECONDS = 0.25
_BUSY_CALLS = 50
_IDLE_SHARE = 0.2
_TICK_SECONDS = 0.002


class CallThreads(ThreadPoolExecutor):
    """gRPC's own cap on calls would refuse health checks too, and get a busy server restarted."""

    def __init__(self, max_calls: int, replica: bool = False) -> None:
        # Two replicas whose threads all waited for each other would have none left to answer with.
        super().__init__(max_calls if replica else _THREADS, thread_name_prefix="call")
        self.max_calls = max_calls
        self.shed_calls = 0
        self._calls: set[Future[Any]] = set()
        self._next_warning = 0.0
        self._counting = threading.Lock()
        self._arrived = self._begun = self._ended = self._found_idle = 0
        self._round_started = time.monotonic()
        self._open = threading.Event()
        self._open.set()

    @property
    def under_way(self) -> int:
        return len(self._calls)

    def submit(self, call: Callable[..., T], /, *arguments: Any) -> Future[T]:  # type: ignore[override]
        future = super().submit(self._run, call, arguments)
        self._calls.add(future)
        future.add_done_callback(self._calls.discard)
        return future

    def _run(self, call: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        if not self._open.is_set():
            self._open.wait()
        self._begun += 1
        try:
            return call(*arguments)
        finally:
            self._ended += 1

    def admit(self, reading: int = 0) -> None:
        """Refuses a call if there are too many, here or among those that a door is `reading`."""
        if max(len(self._calls), reading) < self.max_calls:
            return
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

    def arrived(self) -> None:
        """Notes that gRPC has handed over a call.

        It does that one call at a time, between its other work, so when the processor is what is
        short, the backlog grows inside gRPC, uncounted. A busy server therefore begins no call for
        a moment now and then. If calls pour in at that, they were waiting, and now they count.
        """
        self._arrived += 1
        self._found_idle += not self._calls
        now = time.monotonic()
        if now - self._round_started > _ROUND_SECONDS and self._open.is_set():
            rate, busy = (
                self._begun / (now - self._round_started),
                self._found_idle < _IDLE_SHARE * self._begun,
            )
            self._round_started, self._begun, self._found_idle = now, 0, 0
            if rate * _ROUND_SECONDS >= _BUSY_CALLS and busy:
                self._open.clear()
                threading.Thread(target=self._draw_out_backlog, args=(rate,), daemon=True).start()

    def _draw_out_backlog(self, usual_rate: float) -> None:
        """Takes at most as long as a round, so that a flood leaves half the time for answering."""
        try:
            while (then := time.monotonic()) - self._round_started < _ROUND_SECONDS:
                arrived, ended = self._arrived, self._ended
                # The longer the queue, the surer we want to be that a lull is no accident of scheduling.
                time.sleep(_TICK_SECONDS * min(1 + len(self._calls) / 128, 10))
                usual = usual_rate * (time.monotonic() - then)
                if self._ended == ended and self._arrived - arrived <= max(1, usual):
                    break
        finally:
            self._round_started = time.monotonic()
            self._open.set()
