"""The folder that keeps the engine and compiled classes between runs."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import filelock
import platformdirs

from casemate.errors import CasemateError


class MicroRTSError(CasemateError):
    """The engine could not be fetched, compiled or run. The message says what to do."""


def cache_folder() -> Path:
    folder = Path(os.environ.get("CASEMATE_CACHE") or platformdirs.user_cache_dir("casemate"))
    return folder.expanduser().absolute() / "microrts"


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """A folder of the cache, which `make` fills once. It appears whole or not at all."""
    folder = cache_folder() / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if not folder.exists():
                draft = Path(scratch, name)
                draft.mkdir()
                make(draft)
                draft.rename(folder)
    return folder


def run(*command: str | Path, failure: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise MicroRTSError(f"{failure}\n{done.stderr.strip()[-2000:]}")
