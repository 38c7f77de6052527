"""Reads that give way to play.

A long read would hold up play even outside the planner's lock, since Python runs one thread at a
time. So a read is a generator that yields wherever it can pause, and it rests as long as it works.
"""

import time
from collections.abc import Callable, Generator
from typing import Any, TypeVar

from casemate.errors import Aborted
from casemate_server.planner.durable import DurablePlanner
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message

T = TypeVar("T")
# It may yield a function, which is run outside the lock, and is sent the result.
Reading = Generator[Callable[[], Any] | None, Any, T]

_SLICE_SECONDS = 0.001


def read(durable: DurablePlanner, handler: Callable[[Planner, Message], Any], request: Message) -> Message:
    first = durable.run(lambda planner: planner)
    reading: Reading[Message] = handler(first, request)

    def go_on(planner: Planner, sent: Any) -> Callable[[], Any] | None:
        if planner is not first:
            raise Aborted("the case base was edited or reloaded during this read; read again")
        deadline = time.perf_counter() + _SLICE_SECONDS
        work = reading.send(sent)
        while work is None and time.perf_counter() < deadline:
            work = next(reading)
        return work

    result = None
    while True:
        try:
            work = durable.run(go_on, result)
        except StopIteration as done:
            response: Message = done.value
            return response
        time.sleep(_SLICE_SECONDS)
        result = work and work()
