"""The entry point of the frozen `casemate`. It points Numba at the compiled loops that ship in the folder."""

import atexit
import multiprocessing
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path


@cache
def kernels() -> Path:
    """Numba fails where it cannot add to its cache, so a read-only install works on a copy."""
    shipped = Path(__file__).with_name("kernels")
    try:
        shipped.mkdir(exist_ok=True)
        (shipped / "writable").touch()
    except OSError:
        copy = Path(tempfile.mkdtemp(prefix="casemate-kernels"))
        atexit.register(shutil.rmtree, copy, ignore_errors=True)
        for file in shipped.glob("*/*"):
            (copy / file.parent.name).mkdir(exist_ok=True)
            shutil.copyfile(file, copy / file.parent.name / file.name)
        return copy
    return shipped


class ShippedCache:
    """A Numba cache locator. Its own depend on the folder's path, or on the bytes of a signed executable."""

    def __init__(self, function):
        self._module, self._line = function.__module__, function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function, source):
        return cls(function)

    def get_cache_path(self):
        return str(kernels() / self._module)

    def ensure_cache_path(self):
        Path(self.get_cache_path()).mkdir(exist_ok=True)

    def get_source_stamp(self):
        return "shipped"

    def get_disambiguator(self):
        return str(self._line)


def compile_kernels(paths: list[str]) -> None:
    """For build.py. A server is ready before it has compiled everything."""
    from casemate_server.formats import files
    from casemate_server.service.service import Service

    service = Service(None)
    for path in paths or [files.bundled("wargus")]:
        service.define(files.load(path))
    service.warm_up(every_preset=True)


if __name__ == "__main__":
    os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = "__main__.ShippedCache"
    # The baseline instructions of the architecture, which every player's processor has.
    os.environ["NUMBA_CPU_NAME"], os.environ["NUMBA_CPU_FEATURES"] = "generic", ""
    multiprocessing.freeze_support()

    if sys.argv[1:2] == ["--compile-kernels"]:
        compile_kernels(sys.argv[2:])
    else:
        from casemate_server.cli import main

        main()
