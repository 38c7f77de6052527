"""Shows how far long work has come. Nothing is shown unless a command that has a terminal asks for it."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

# Work that ends sooner than this shows nothing.
_QUIET_SECONDS = 0.5
_REFRESH_SECONDS = 0.1


@dataclass
class _Step:
    label: str
    total: float | None
    done: float = 0


# The steps under way, the outermost first. None where nothing is shown, as on a server's threads.
_steps: ContextVar[list[_Step] | None] = ContextVar("steps", default=None)


def enable() -> None:
    """For this thread, on standard error."""
    _steps.set([])


def enabled() -> bool:
    return _steps.get() is not None


@contextmanager
def step(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with how much of `total` is done. Print nothing inside the block."""
    steps, current = _steps.get(), _Step(label, total)
    ended, painter = threading.Event(), None
    if steps is not None:
        steps.append(current)
        if len(steps) == 1:
            painter = threading.Thread(target=_paint, args=(steps, ended), daemon=True)
            painter.start()
    try:
        yield lambda done: setattr(current, "done", done)
    finally:
        ended.set()
        if painter:
            painter.join()
        if steps:
            steps[:] = [each for each in steps if each is not current]


def batches(items: Iterable[T], size: int = 1_000) -> Iterator[list[T]]:
    """Lists of up to `size` items."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _paint(steps: list[_Step], ended: threading.Event) -> None:
    if ended.wait(_QUIET_SECONDS):
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    with Live(
        console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
    ) as live:
        # Or a command that is killed would leave it hidden.
        live.console.show_cursor()
        while not ended.wait(_REFRESH_SECONDS):
            rows = Table.grid(padding=(0, 1))
            for each in steps.copy():
                count = (
                    f"{each.done / each.total:.0%}" if each.total else f"{each.done:,.0f}" * bool(each.done)
                )
                rows.add_row(Text(each.label), ProgressBar(each.total, each.done, width=30), count)
            live.update(rows, refresh=True)
