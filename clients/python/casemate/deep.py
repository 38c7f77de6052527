"""Deep features: costly ones, which the game computes only when the server asks."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from casemate.errors import InvalidArgument
from casemate.operations import AWAIT, Plain, Steps

# By feature. With the asyncio client a function may also be `async`.
Callbacks = Mapping[str, Callable[[], Any]]


def ask(
    send: Callable[[], Steps[Plain]], request: Plain, callbacks: Callbacks, can_await: bool
) -> Steps[Plain]:
    """Sends a request until it needs nothing more. Each callback runs at most once."""
    for name, callback in callbacks.items():
        if not callable(callback):
            raise InvalidArgument(f"deep[{name!r}]: expected a function, got {callback!r}")
    request["deferred"] = sorted(callbacks)
    while needs := (response := (yield from send())).get("needs"):
        computed = {name: callbacks[name]() for name in needs}
        if waiting := {name: value for name, value in computed.items() if isinstance(value, Awaitable)}:
            if not can_await:
                raise InvalidArgument(f"deep[{min(waiting)!r}]: an async function needs `connect_async`")
            outcomes = yield AWAIT, {name: _settled(value) for name, value in waiting.items()}
            for name, (value, error) in outcomes.items():
                if error is not None:
                    raise error
                computed[name] = value
        request["computed"] = request.get("computed", {}) | computed
    return response


async def _settled(awaitable: Awaitable[Any]) -> tuple[Any, Exception | None]:
    """Hands an exception back to its own call, so that the others in a batch go on."""
    try:
        return await awaitable, None
    except Exception as error:
        return None, error
