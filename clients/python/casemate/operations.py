"""How one piece of client logic serves blocking code, asyncio and batches alike.

An operation is a generator that does no I/O. It yields a method's name and a request, and is sent
the response or thrown the error. Its owner's `_run` drives it over a transport.
"""

from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, Generic, NoReturn, ParamSpec, Protocol, Self, TypeVar, cast, overload

from casemate.errors import CasemateError, DeadlineExceeded

P = ParamSpec("P")
T = TypeVar("T")

Plain = dict[str, Any]
Steps = Generator[tuple[str, Plain], Plain, T]
Runner = Callable[[Steps[Any]], Any]

# In place of a method's name: the "request" holds awaitables, and the "response" their results.
AWAIT = "await"


class Transport(Protocol):
    """Carries plain values to a service. It may add request ids to the request that it is given."""

    def call(self, method: str, request: Plain, /) -> Plain: ...
    def close(self) -> None: ...


class AsyncTransport(Protocol):
    async def call(self, method: str, request: Plain, /) -> Plain: ...
    async def close(self) -> None: ...


class Connected:
    """Belongs to one connection, which no other process can use."""

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"a casemate.{type(self).__name__} cannot be pickled, since it belongs to this process's "
            "connection. Give each worker the address of a server (`casemate serve`), and call "
            "casemate.connect there"
        )

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Blocking:
    """Marks a class whose operations return their results."""

    __slots__ = ()


class Awaited:
    """Marks a class whose operations return coroutines."""

    __slots__ = ()


class Operation(Generic[P, T]):
    """What a type checker sees of an operation. At run time it is an ordinary method."""

    @overload
    def __get__(self, instance: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, instance: Awaited, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, instance: object, owner: type) -> object:
        raise NotImplementedError


def operation(steps: Callable[Concatenate[Any, P], Steps[T]]) -> Operation[P, T]:
    @wraps(steps)
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return self._run(steps(self, *args, **kwargs))

    return cast("Operation[P, T]", method)


def last_operation(steps: Callable[Concatenate[Any, P], Steps[T]]) -> Operation[P, T]:
    """An operation that must not overtake its owner's others."""

    @wraps(steps)
    def method(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return self._run_last(steps(self, *args, **kwargs))

    return cast("Operation[P, T]", method)


def _abandon(steps: Steps[Any]) -> None:
    """Tells an operation that its call went unanswered."""
    with suppress(CasemateError, StopIteration):
        steps.throw(DeadlineExceeded("the call was cancelled"))


def blocking_runner(transport: Transport) -> Runner:
    call = transport.call

    def run(steps: Steps[Any]) -> Any:
        try:
            method, request = next(steps)
            while True:
                try:
                    response = call(method, request)
                except CasemateError as error:
                    method, request = steps.throw(error)
                except KeyboardInterrupt:
                    _abandon(steps)
                    raise
                else:
                    method, request = steps.send(response)
        except StopIteration as done:
            return done.value

    return run


def async_runner(transport: AsyncTransport) -> Runner:
    from asyncio import CancelledError  # slow to import, and blocking code has no use for it

    async def run(steps: Steps[Any]) -> Any:
        try:
            method, request = next(steps)
            while True:
                try:
                    if method == AWAIT:
                        response = {name: await awaitable for name, awaitable in request.items()}
                    else:
                        response = await transport.call(method, request)
                except CasemateError as error:
                    method, request = steps.throw(error)
                except CancelledError:
                    _abandon(steps)  # as by asyncio.wait_for
                    raise
                else:
                    method, request = steps.send(response)
        except StopIteration as done:
            return done.value

    return run


def all_pages(method: str, request: Plain, field: str) -> Steps[Plain]:
    """The first page, with the items of all."""
    page = first = yield method, request
    items = list(page.get(field, ()))
    while token := page.get("next_page_token"):
        page = yield method, request | {"page_token": token}
        items += page.get(field, ())
    return first | {field: items}


def copied(value: Any) -> Any:
    """A deep copy of a plain value. In process, the original may be the planner's or the game's own."""
    if isinstance(value, dict):
        return {key: item if type(item) is float else copied(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [copied(item) for item in value]
    return value
