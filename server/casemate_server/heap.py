"""Hands the memory that a large job has freed back to the system."""

import ctypes
import sys


def release() -> None:
    """Only glibc keeps freed memory until it is asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
