"""What the commands that look after a running server share."""

import inspect
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import typer

import casemate
from casemate.errors import FailedPrecondition, PermissionDenied
from casemate_server import limits, progress
from casemate_server.cli.connection import connect, supplied
from casemate_server.cli.printing import counted

_WORK_SECONDS = 900.0


@contextmanager
def patient(timeout: float, **options: Any) -> Iterator[casemate.Planner]:
    """A server that is away is found out quickly, but work on a large case base may take minutes."""
    with connect(timeout=timeout, **options) as planner, suppress(PermissionDenied):
        # A bound token may not ask, but that too is an answer.
        planner.call("ListCaseBases")
    with connect(timeout=max(timeout, _WORK_SECONDS), **options) as planner:
        yield planner


def managing(command: Callable[..., None]) -> Callable[..., None]:
    """As `connected`."""
    return supplied(command, patient, inspect.signature(connect).parameters)


def managing_by_name(command: Callable[..., None]) -> Callable[..., None]:
    """For a command that names its case bases itself, so that CASEMATE_CASE_BASE cannot misdirect it."""
    shared = dict(inspect.signature(connect).parameters)
    del shared["case_base"]
    return supplied(command, patient, shared)


def confirm(effect: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise FailedPrecondition(f"this would {effect}; add --yes to go ahead")
    typer.confirm(f"This will {effect}. Go ahead?", abort=True)


def upload(planner: casemate.Planner, case_base: str, file: IO[bytes]) -> str:
    """The id of the upload."""
    request, offset = {"case_base": case_base, "upload_id": secrets.token_hex(16)}, 0
    with progress.step("Sending, in kB") as advance:
        while (data := file.read(limits.PIECE_BYTES)) or not offset:
            planner.call("Upload", request | {"offset": offset, "data": data})
            offset += len(data) or 1
            advance(offset / 1000)
    return request["upload_id"]


def download(planner: casemate.Planner, method: str, case_base: str) -> Iterator[bytes]:
    token, size = None, 0
    with progress.step("Receiving, in kB") as advance:
        while token != "":
            page = planner.call(method, {"case_base": case_base, "page_token": token or ""})
            token = page.get("next_page_token", "")
            advance((size := size + len(page.get("data", b""))) / 1000)
            yield page.get("data", b"")


def awaited(planner: casemate.Planner, method: str, request: dict[str, Any]) -> dict[str, Any]:
    """A call that may take long on a large case base."""
    with progress.step("Waiting for the server"):
        return planner.call(method, request)


def described(summary: dict[str, Any]) -> str:
    counts = (counted(summary[f"{noun}s"], noun) for noun in ("goal", "plan", "case", "decision"))
    return f"{summary['name']!r}: {', '.join(counts)}"
