"""The options of every command that reaches a server."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

import casemate
from casemate_server.names import unknown


@contextmanager
def connect(
    address: Annotated[
        str, typer.Option(envvar="CASEMATE_ADDRESS", metavar="HOST:PORT", help="The server's gRPC port.")
    ] = casemate.DEFAULT_ADDRESS,
    case_base: Annotated[
        str,
        typer.Option(envvar="CASEMATE_CASE_BASE", metavar="NAME", help="If not the server's default."),
    ] = "",
    token: Annotated[
        str | None, typer.Option(envvar="CASEMATE_TOKEN", help="For a server that asks for one.")
    ] = None,
    tls: Annotated[
        bool | None,
        typer.Option(
            envvar="CASEMATE_TLS",
            help="On by default with --root-certificates, or when a token would leave this machine.",
            show_default=False,
        ),
    ] = None,
    root_certificates: Annotated[
        Path | None,
        typer.Option(envvar="CASEMATE_ROOT_CERTIFICATES", dir_okay=False, help="A PEM file to trust."),
    ] = None,
    timeout: Annotated[
        float, typer.Option(envvar="CASEMATE_TIMEOUT", metavar="SECONDS", help="For each call.")
    ] = 5.0,
) -> Iterator[casemate.Planner]:
    try:
        with casemate.connect(
            address, case_base, timeout=timeout, token=token, tls=tls, root_certificates=root_certificates
        ) as planner:
            yield planner
    except (casemate.Unavailable, casemate.DeadlineExceeded) as error:
        raise type(error)(
            f"{error}\nCheck that `casemate serve` is running, that --address is its gRPC port,"
            " and that --tls and --root-certificates suit it."
        ) from None


def check_profile(planner: casemate.Planner, name: str) -> None:
    """A server gives a profile that has not played everyone's values, which would hide a typing error."""
    if not name:
        return
    try:
        # A token that is bound to a profile may not ask, and is refused any other profile anyway.
        with suppress(casemate.PermissionDenied):
            planner.call("ExportProfile", {"profile": name})
    except casemate.NotFound:
        known = [each["name"] for each in planner.call("ListProfiles").get("profiles", ())]
        raise casemate.NotFound(f"--profile: {unknown('profile', name, known)}") from None


def connected(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options above, in place of its first parameter, which gets the planner."""
    return supplied(command, connect, inspect.signature(connect).parameters)


def supplied(
    command: Callable[..., None],
    supply: Callable[..., AbstractContextManager[Any]],
    shared: Mapping[str, inspect.Parameter],
) -> Callable[..., None]:
    """Gives a command the `shared` options, in place of its first parameter, which `supply` makes of them."""
    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]

    @wraps(command)
    def run(**options: Any) -> None:
        with supply(**{name: options.pop(name) for name in shared}) as first:
            command(first, **options)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
