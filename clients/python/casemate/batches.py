"""Many calls for the price of one round trip and one write to disk."""

import re
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any, Generic, Self

from casemate.errors import CasemateError, InvalidArgument, from_code
from casemate.operations import AWAIT, Awaited, Blocking, P, Plain, Runner, Steps, T, copied, operation

# A longer batch goes in several calls, so that each stays well within its deadline and size limit.
MAX_OPERATIONS = 512


class Pending(Generic[T]):
    """The result of one call in a batch, once the batch has been sent."""

    __slots__ = ("_error", "_result", "_steps")

    def __init__(self, steps: Steps[T]) -> None:
        self._steps = steps
        self._error: Exception | None = None

    def result(self) -> T:
        """What the call would have returned by itself. Raises what it would have raised."""
        if self._error is not None:
            raise self._error
        try:
            return self._result
        except AttributeError:
            raise RuntimeError("the batch has not been sent: read results after its `with` block") from None

    def _resume(self, answer: Plain | CasemateError | None) -> tuple[str, Plain] | None:
        """Runs the operation on to its next call, or to its end."""
        try:
            if isinstance(answer, CasemateError):
                return self._steps.throw(answer)
            return next(self._steps) if answer is None else self._steps.send(answer)
        except StopIteration as done:
            self._result: T = done.value
        except CasemateError as error:
            self._error = error
        except Exception as error:
            if answer is None:
                raise
            # From a deep feature's callback. The batch's other results must still be delivered.
            self._error = error
        return None


Queued = tuple[Pending[Any], str, Plain]


@cache
def _kind(method: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", method).lower()


class BaseBatch:
    """Calls that run in order, each succeeding or failing by itself.

    Leaving its `with` block sends it, unless an exception is on its way out.
    """

    def __init__(self, run: Runner, case_base: str) -> None:
        self._run, self._case_base = run, case_base
        self._queue: list[Queued] = []

    def _add(self, method: Any, args: tuple[Any, ...], kwargs: Plain) -> Pending[Any]:
        if not hasattr(method, "__wrapped__"):
            raise TypeError("pass the method and its arguments apart, as in batch.add(match.retrieve, goal)")
        pending: Pending[Any] = Pending(method.__wrapped__(method.__self__, *args, **kwargs))
        if call := pending._resume(None):
            name, request = call
            if request.get("case_base", "") != self._case_base:
                raise InvalidArgument("a batch takes only calls on its own case base")
            # The game may change a position or a set in place before the batch goes.
            situation = request.get("situation", {})
            for feature, value in situation.items():
                if hasattr(value, "copy"):
                    situation[feature] = copied(value.copy())
            self._queue.append((pending, _kind(name), request))
        return pending

    @operation
    def send(self) -> Steps[None]:
        """Sends the calls added so far. If it raises, they stay in the batch and are safe to send again."""
        return self._send()

    def _send(self) -> Steps[None]:
        while self._queue:
            sent = _next_round(self._queue)
            request: Plain = {"operations": [{kind: request} for _, kind, request in sent]}
            if self._case_base:
                request["case_base"] = self._case_base
            try:
                response = yield "Batch", request
            except InvalidArgument:
                if self._drop_misfits():
                    continue
                raise
            del self._queue[: len(sent)]
            asked = []
            for (pending, kind, _), result in zip(sent, response["results"], strict=True):
                error = result.get("error")
                if call := pending._resume(
                    from_code(error["code"], error["message"]) if error else result[kind]
                ):
                    asked.append((pending, kind, call))
            again = []
            for pending, kind, call in asked:
                if call := pending._resume((yield call)) if call[0] == AWAIT else call:
                    again.append((pending, kind, call[1]))
            self._queue[:0] = again

    def _drop_misfits(self) -> bool:
        """Fails the calls that cannot be encoded, such as a reward given as text, so that the rest can go."""
        from casemate import wire

        encode, queue, self._queue = wire.method("Batch").encode_request, self._queue, []
        for pending, kind, request in queue:
            try:
                encode({"operations": [{kind: request}]})
            except InvalidArgument as error:
                pending._resume(InvalidArgument(str(error).removeprefix("operations[0].")))
            else:
                self._queue.append((pending, kind, request))
        return len(self._queue) < len(queue)


def _next_round(queue: list[Queued]) -> list[Queued]:
    """Ends before a call that must not overtake one which may be sent back for deep features."""
    asking: set[tuple[str, str]] = set()
    for position, (_, kind, request) in enumerate(queue[:MAX_OPERATIONS]):
        branch = request.get("episode_id", ""), request.get("agent_id", "")
        if asking and (branch in asking or kind == "end_episode" or request.get("end_episode")):
            return queue[:position]
        if "deferred" in request:
            asking.add(branch)
    return queue[:MAX_OPERATIONS]


class Batch(BaseBatch, Blocking):
    def add(self, method: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Pending[T]:
        """Queues a call of an episode or a decision, as in `batch.add(match.retrieve, goal, situation)`."""
        return self._add(method, args, kwargs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.send()


class AsyncBatch(BaseBatch, Awaited):
    def add(
        self, method: Callable[P, Coroutine[Any, Any, T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> Pending[T]:
        """Queues a call of an episode or a decision, as in `batch.add(match.retrieve, goal, situation)`."""
        return self._add(method, args, kwargs)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            await self.send()
