"""Keeps a large job from paying for garbage collection while it runs, and from holding memory afterwards."""

import ctypes
import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For making millions of objects that have no cycles. Collecting meanwhile would double the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def collect_soon() -> None:
    """Frees a case base that was let go, once the call that did so has had time to reply."""
    timer = threading.Timer(0.5, _collect)
    timer.daemon = True
    timer.start()


def _collect() -> None:
    # A case base has cycles, and a server has frozen those that it started with.
    frozen = gc.get_freeze_count()
    gc.unfreeze()
    gc.collect()
    if frozen:
        gc.freeze()
    release()


def settle() -> None:
    """After a start: keeps later collections, which pause every call, away from all that was loaded."""
    gc.collect()
    gc.freeze()
    release()


def release() -> None:
    """Hands freed memory back to the system. Only glibc keeps it until it is asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
