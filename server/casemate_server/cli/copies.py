"""For commands that work on a case base in their own process: a file's, or a copy of a server's."""

import inspect
import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import casemate
from casemate_server.cli.connection import connect, supplied
from casemate_server.cli.managing import download, patient

if TYPE_CHECKING:
    from casemate_server.planner.planner import Planner

Connect = Callable[[], AbstractContextManager[casemate.Planner]]


@contextmanager
def opened(file: Path | None, server: Connect) -> Iterator["Planner"]:
    """A copy in this process, so that a server plays on undisturbed."""
    from casemate_server.formats import files
    from casemate_server.management import backups
    from casemate_server.planner.planner import Planner
    from casemate_server.service.service import Service

    if file is None:
        with server() as remote:
            backup = b"".join(download(remote, "BackUpCaseBase", remote.case_base))
        yield Planner.of(backups.read(io.BytesIO(backup)))
        return
    definition = files.load(file)
    with closing(Service(None)) as service:
        service.adopt(definition)
        yield service.planner(definition.name).run(lambda planner: planner)


def with_server(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command a server's options. A file needs no server, so connecting is left to the command."""

    def later(**options: Any) -> AbstractContextManager[Connect]:
        return nullcontext(partial(patient, **options))

    return supplied(command, later, inspect.signature(connect).parameters)
