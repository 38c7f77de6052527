"""Many calls for the price of one round trip and one write to disk."""

import re
import warnings
import weakref
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any, Generic, Self

from casemate.errors import UNANSWERED, CasemateError, InvalidArgument, from_code
from casemate.operations import AWAIT, Awaited, Blocking, Connected, P, Plain, Runner, Steps, T, operation

# A longer batch goes in several calls, so that each stays well within its deadline and size limit.
MAX_OPERATIONS = 512


class _Call:
    """An operation on its way through a batch."""

    __slots__ = ("episode", "error", "pending", "result", "steps")
    pending: "weakref.ref[Pending[Any]]"

    def __init__(self, steps: Steps[Any], episode: Any) -> None:
        self.steps, self.episode = steps, episode
        self.error: Exception | None = None

    def resume(self, answer: Plain | CasemateError | None) -> tuple[str, Plain] | None:
        """Runs the operation on to its next call, or to its end."""
        try:
            if isinstance(answer, CasemateError):
                return self.steps.throw(answer)
            return next(self.steps) if answer is None else self.steps.send(answer)
        except StopIteration as done:
            self.result = done.value
        except Exception as error:
            # Any other is from the game's own callback. The batch's other results must still be delivered.
            if answer is None and not isinstance(error, CasemateError):
                raise
            self.error = error
            self.episode._unread.append(error)
        return None

    def mark_read(self) -> bool:
        """True if it has an error of which the game had not heard."""
        unread = self.error in self.episode._unread
        if unread:
            self.episode._unread.remove(self.error)
        return unread


class Pending(Connected, Generic[T]):
    """The result of one call in a batch, once the batch has been sent."""

    def __init__(self, call: _Call) -> None:
        self._call, self._sent = call, False
        call.pending = weakref.ref(self)

    def result(self) -> T:
        """What the call would have returned by itself. Raises what it would have raised."""
        if self._call.error is not None:
            self._call.mark_read()
            raise self._call.error
        try:
            result: T = self._call.result
        except AttributeError:
            raise RuntimeError("the batch has not been sent: read results after its `with` block") from None
        return result

    def __del__(self) -> None:
        # The game kept it past the batch's block, and may have no episode's block that would raise it.
        if self._sent and self._call.error in self._call.episode._unread:
            warnings.warn(f"a call in a batch was refused: {self._call.error}", RuntimeWarning, stacklevel=2)


Queued = tuple[_Call, str, Plain]


@cache
def _kind(method: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", method).lower()


class BaseBatch(Connected):
    """Calls that run in order, each succeeding or failing by itself.

    Leaving its `with` block sends it, unless an exception is on its way out. A refusal is raised there if
    the game has not kept the call's `Pending`, and otherwise by its `result` or by its episode's block.
    """

    def __init__(self, run: Runner, case_base: str) -> None:
        self._run, self._case_base = run, case_base
        self._queue: list[Queued] = []
        self._added: list[_Call] = []

    def _add(self, method: Any, args: tuple[Any, ...], kwargs: Plain) -> Pending[Any]:
        if not hasattr(method, "__wrapped__"):
            raise TypeError("pass the method and its arguments apart, as in batch.add(match.retrieve, goal)")
        owner = method.__self__
        episode = owner._episode if hasattr(owner, "decision_id") else owner
        if not hasattr(episode, "_unread") or method.__name__ == "tree":
            raise InvalidArgument(f"{method.__name__} cannot go in a batch; call it by itself")
        if episode.case_base != self._case_base:
            raise InvalidArgument("a batch takes only calls on its own case base")
        call = _Call(method.__wrapped__(owner, *args, **kwargs), episode)
        self._added.append(call)
        if step := call.resume(None):
            self._queue.append((call, _kind(step[0]), step[1]))
        return Pending(call)

    @operation
    def send(self) -> Steps[None]:
        """Sends the calls added so far. If the server is away, they stay and are safe to send again."""
        while self._queue:
            yield from self._round(_next_round(self._queue))
        added, self._added = self._added, []
        unreadable = []
        for call in added:
            if call.error is None:
                continue
            if pending := call.pending():
                pending._sent = True
                # From Python 3.12 the error's traceback keeps this frame, which must not keep the Pending.
                del pending
            elif call.mark_read():
                unreadable.append(call.error)
        for other in unreadable[1:]:
            unreadable[0].add_note(f"Also refused in this batch: {other}")
        if unreadable:
            raise unreadable[0]

    def _round(self, sent: list[Queued]) -> Steps[None]:
        request: Plain = {"operations": [{kind: request} for _, kind, request in sent]}
        if self._case_base:
            request["case_base"] = self._case_base
        try:
            response = yield "Batch", request
        except InvalidArgument:
            if self._drop_misfits():
                return
            raise
        except UNANSWERED as error:
            if self._fall_back(error):
                return
            raise
        del self._queue[: len(sent)]
        asked = []
        for (call, kind, _), result in zip(sent, response["results"], strict=True):
            call.episode._doubts.discard(call)
            refusal = result.get("error")
            if step := call.resume(
                from_code(refusal["code"], refusal["message"]) if refusal else result[kind]
            ):
                asked.append((call, step))
        again = []
        for call, step in asked:
            if following := call.resume((yield step)) if step[0] == AWAIT else step:
                again.append((call, _kind(following[0]), following[1]))
        self._queue[:0] = again

    def _fall_back(self, away: CasemateError) -> bool:
        """Settles the calls of matches that can go on without the server. True if no others are left."""
        queue, self._queue = self._queue, []
        for call, kind, request in queue:
            if call.episode._has_fallback:
                while call.resume(type(away)(*away.args)):
                    pass
                continue
            if kind != "end_episode":
                call.episode._doubts.add(call)
            self._queue.append((call, kind, request))
        return not self._queue

    def _drop_misfits(self) -> bool:
        """Fails the calls that cannot be encoded, such as a reward given as text, so that the rest can go."""
        from casemate import wire

        encode, queue, self._queue = wire.method("Batch").encode_request, self._queue, []
        for call, kind, request in queue:
            try:
                encode({"operations": [{kind: request}]})
            except InvalidArgument as error:
                call.resume(InvalidArgument(str(error).removeprefix("operations[0].")))
            else:
                self._queue.append((call, kind, request))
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
