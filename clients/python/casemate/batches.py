"""Many calls for the price of one round trip and one write to disk."""

import re
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any, Generic, Self

from casemate.errors import CasemateError, InvalidArgument, from_code
from casemate.operations import Awaited, Blocking, P, Plain, Runner, Steps, T, copied, operation

# A longer batch goes in several calls, so that each stays well within its deadline and size limit.
MAX_OPERATIONS = 512


class Pending(Generic[T]):
    """The result of one call in a batch, once the batch has been sent."""

    __slots__ = ("_error", "_result", "_steps")

    def __init__(self, steps: Steps[T]) -> None:
        self._steps = steps
        self._error: CasemateError | None = None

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
        return None


@cache
def _kind(method: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", method).lower()


class BaseBatch:
    """Calls that run in order, each succeeding or failing by itself.

    Leaving its `with` block sends it, unless an exception is on its way out.
    """

    def __init__(self, run: Runner, case_base: str) -> None:
        self._run, self._case_base = run, case_base
        self._queue: list[tuple[Pending[Any], str, Plain]] = []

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
            sent = self._queue[:MAX_OPERATIONS]
            request: Plain = {"operations": [{kind: request} for _, kind, request in sent]}
            if self._case_base:
                request["case_base"] = self._case_base
            response = yield "Batch", request
            del self._queue[: len(sent)]
            for (pending, kind, _), result in zip(sent, response["results"], strict=True):
                error = result.get("error")
                pending._resume(from_code(error["code"], error["message"]) if error else result[kind])


class Batch(BaseBatch, Blocking):
    def add(self, method: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Pending[T]:
        """Queues a retrieval, an outcome or an end, as in `batch.add(match.retrieve, goal, situation)`."""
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
        """Queues a retrieval, an outcome or an end, as in `batch.add(match.retrieve, goal, situation)`."""
        return self._add(method, args, kwargs)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            await self.send()
