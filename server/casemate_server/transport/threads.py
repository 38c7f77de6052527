"""The threads that run calls, and the admission control by which an overloaded server refuses more."""

import logging
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from casemate.errors import ResourceExhausted
from casemate_server import limits

T = TypeVar("T")
log = logging.getLogger(__name__)

# A call holds its thread while it waits for the disk, so this many can share one sync.
_THREADS = 64
_THREADS_PER_PLAYER = 4
_WARNING_SECONDS = 10.0


class Shedding:
    """Counts what was shed, and logs it at most every ten seconds."""

    def __init__(self, warning: str, field: str) -> None:
        self._warning, self._field = warning, field
        self.count, self._next_warning = 0, 0.0

    def note(self) -> None:
        self.count += 1
        if (now := time.monotonic()) >= self._next_warning:
            self._next_warning = now + _WARNING_SECONDS
            log.warning(self._warning, extra={"event": "overloaded", self._field: self.count})


class CallThreads:
    """gRPC's own cap on calls would refuse health checks too, and get a busy server restarted.

    A `player` stands for the profile that a token is bound to, and is None for every other caller.
    """

    def __init__(self, max_calls: int, replica: bool = False) -> None:
        # Two replicas whose threads all waited for each other would have none left to answer with.
        self._pool = ThreadPoolExecutor(max_calls if replica else _THREADS, thread_name_prefix="call")
        self._max_calls, self._player_calls = max_calls, max(1, max_calls // limits.PLAYERS_TO_FILL_CALLS)
        self.under_way = 0
        self.shed = Shedding(f"Overloaded: calls past {max_calls} at once are refused", "shed_calls")
        self._lock = threading.Lock()
        # By player: the calls admitted, the threads in use, and the calls that wait for one of those.
        self._calls: Counter[Hashable] = Counter()
        self._threads: Counter[Hashable] = Counter()
        self._waiting: defaultdict[Hashable, deque[tuple[Future[Any], Callable[[], Any]]]]
        self._waiting = defaultdict(deque)

    def admit(self, player: Hashable) -> None:
        """Counts a call until its `release`, or refuses it."""
        with self._lock:
            if player is not None and self._calls[player] >= self._player_calls:
                cause = f"this player has {self._player_calls:,} calls under way"
            elif self.under_way >= self._max_calls:
                self.shed.note()
                cause = f"the server is overloaded, with {self._max_calls:,} calls under way"
            else:
                self.under_way += 1
                self._calls[player] += 1
                return
        raise ResourceExhausted(f"{cause}. This one changed nothing; send it again later")

    def release(self, player: Hashable) -> None:
        with self._lock:
            self.under_way -= 1
            _decrement(self._calls, player)

    def run(self, player: Hashable, call: Callable[[], T]) -> Future[T]:
        """A player's calls share a few threads, since gRPC holds one while a message is still on its way."""
        if player is None:
            return self._pool.submit(call)
        future: Future[T] = Future()
        with self._lock:
            self._waiting[player].append((future, call))
            if self._threads[player] < _THREADS_PER_PLAYER:
                self._pool.submit(self._run_waiting, player)
                self._threads[player] += 1
        return future

    def _run_waiting(self, player: Hashable) -> None:
        while True:
            with self._lock:
                if not self._waiting[player]:
                    del self._waiting[player]
                    return _decrement(self._threads, player)
                future, call = self._waiting[player].popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except Exception as error:
                    future.set_exception(error)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _decrement(counts: Counter[Hashable], key: Hashable) -> None:
    counts[key] -= 1
    if not counts[key]:
        del counts[key]
