"""`casemate serve`"""

import json
import logging
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from casemate.errors import InvalidArgument
from casemate_server import limits, progress
from casemate_server.access import keys
from casemate_server.access.revocations import RevocationFile
from casemate_server.cli import logs
from casemate_server.cli.lifetime import Lifetime
from casemate_server.transport.settings import DEFAULT_HOST, DEFAULT_HTTP_PORT, DEFAULT_PORT, Settings

if TYPE_CHECKING:
    from casemate_server.transport.server import Server

log = logging.getLogger(__name__)

# A call passes between threads several times, and waits this long at each while another thread computes.
_SWITCH_SECONDS = 0.0001


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE",
            envvar="CASEMATE_FILES",
            help="Case base files; the first is the default. With none, the bundled Wargus case base.",
        ),
    ] = None,
    data: Annotated[
        str, typer.Option(envvar="CASEMATE_DATA", metavar="DIR", help="Where what is learned is kept.")
    ] = "casemate-data",
    store: Annotated[
        str | None,
        typer.Option(
            envvar="CASEMATE_STORE",
            metavar="URL",
            help="A database that replicas share, in place of the data folder: postgresql://USER@HOST/NAME.",
        ),
    ] = None,
    advertise: Annotated[
        str | None,
        typer.Option(
            envvar="CASEMATE_ADVERTISE",
            metavar="HOST:PORT",
            help="Where other replicas reach this one's gRPC port. By default, at this machine's address.",
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(envvar="CASEMATE_HOST", help="The address to listen on.")
    ] = DEFAULT_HOST,
    port: Annotated[
        int, typer.Option(envvar="CASEMATE_PORT", min=0, max=65535, help="For gRPC. 0 picks a free one.")
    ] = DEFAULT_PORT,
    http_port: Annotated[
        int | None,
        typer.Option(
            envvar="CASEMATE_HTTP_PORT",
            min=0,
            max=65535,
            help=f"For JSON. 0 picks a free one. By default {DEFAULT_HTTP_PORT}, or a free one if busy.",
        ),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(
            envvar="CASEMATE_ALLOW_ORIGIN",
            metavar="URL",
            help="A site whose pages may call the server, such as https://game.example. Repeatable.",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(
            envvar="CASEMATE_ALLOW_HOST",
            metavar="NAME",
            help="A name that the HTTP port answers to, beside localhost and IP addresses. Repeatable.",
        ),
    ] = None,
    auth: Annotated[
        bool | None,
        typer.Option(
            envvar="CASEMATE_AUTH",
            help="Whether calls need a token. By default they do, except on loopback with none given.",
            show_default=False,
        ),
    ] = None,
    tokens: Annotated[
        Path | None,
        typer.Option(
            envvar="CASEMATE_TOKENS",
            metavar="DIR",
            help="Holds any of the next four as files. By default all are made in the data folder.",
        ),
    ] = None,
    admin_token: Annotated[
        str | None, typer.Option(envvar="CASEMATE_ADMIN_TOKEN", help="Allows everything.")
    ] = None,
    play_token: Annotated[
        str | None, typer.Option(envvar="CASEMATE_PLAY_TOKEN", help="Allows playing and reading.")
    ] = None,
    read_token: Annotated[
        str | None, typer.Option(envvar="CASEMATE_READ_TOKEN", help="Allows what changes nothing.")
    ] = None,
    signing_key: Annotated[
        str | None, typer.Option(envvar="CASEMATE_SIGNING_KEY", help="What players' tokens are signed with.")
    ] = None,
    tls_cert: Annotated[
        Path | None,
        typer.Option(envvar="CASEMATE_TLS_CERT", metavar="FILE", help="A PEM chain: TLS on both ports."),
    ] = None,
    tls_key: Annotated[
        Path | None,
        typer.Option(envvar="CASEMATE_TLS_KEY", metavar="FILE", help="Its PEM key, if not in the same file."),
    ] = None,
    max_calls: Annotated[
        int, typer.Option(envvar="CASEMATE_MAX_CALLS", min=1, help="Past this many at once, calls are shed.")
    ] = limits.CALLS,
    max_connections: Annotated[
        int,
        typer.Option(envvar="CASEMATE_MAX_CONNECTIONS", min=1, help="The most connections to each port."),
    ] = limits.CONNECTIONS,
    log_format: Annotated[
        logs.Format | None,
        typer.Option(envvar="CASEMATE_LOG_FORMAT", help="By default text on a terminal, and otherwise JSON."),
    ] = None,
    log_level: Annotated[
        logs.Level,
        typer.Option(envvar="CASEMATE_LOG_LEVEL", case_sensitive=False, help="debug logs every call."),
    ] = logs.Level.info,
    exit_with_parent: Annotated[
        bool,
        typer.Option(
            "--exit-with-parent",
            envvar="CASEMATE_EXIT_WITH_PARENT",
            help="Stop when the program that started the server has ended.",
        ),
    ] = False,
) -> None:
    """Serve case bases over gRPC and JSON.

    Prints one line of JSON when ready. Ctrl-C or SIGTERM lets the calls under way finish.
    """
    lifetime = Lifetime(with_parent=exit_with_parent)
    logs.configure(log_format, log_level)
    if not data.strip():
        raise InvalidArgument("--data is empty: name a folder")
    if store is not None and "://" not in store:
        raise InvalidArgument(
            "--store: expected a URL such as postgresql://USER@HOST/NAME; a folder is --data"
        )
    if advertise is not None and not re.fullmatch(
        r"(\[[\da-fA-F:.]+\]|[\w.-]+):\d{1,5}", advertise, re.ASCII
    ):
        raise InvalidArgument(f"--advertise: expected HOST:PORT, got {advertise!r}")
    location = store or data
    secrets = zip(keys.SHORTEST, (admin_token, play_token, read_token, signing_key), strict=True)
    given = {name: secret for name, secret in secrets if secret is not None}
    settings = Settings(
        host=host,
        port=port,
        http_port=http_port,
        allowed_origins=_listed(allow_origin),
        allowed_hosts=_listed(allow_host),
        auth=auth,
        keys=keys.Keys({**(keys.read(tokens) if tokens else {}), **given}),
        keys_folder=None if "://" in location else Path(data, keys.FOLDER),
        revocations=None if "://" in location else RevocationFile(Path(data)),
        tls_cert=tls_cert,
        tls_key=tls_key,
        advertise=advertise,
        max_calls=max_calls,
        max_connections=max_connections,
    )

    from casemate_server.formats import files
    from casemate_server.service import warm_up
    from casemate_server.service.service import Service
    from casemate_server.service.sources import serve_files
    from casemate_server.storage import open_store
    from casemate_server.transport.server import Server

    # The ports are taken before the store is opened, and given up before it is closed.
    with ExitStack() as outer, Server(settings) as server:
        service = outer.enter_context(closing(Service(open_store(location))))
        with _notice("Loading. A large file takes a while, unless it is unchanged since the last start"):
            names = serve_files(service, paths or [files.bundled("wargus")])
        with progress.step("Compiling"):
            outer.enter_context(warm_up.while_serving(service))
        sys.setswitchinterval(_SWITCH_SECONDS)
        server.start(service)
        _announce(server, settings, names)
        lifetime.wait()


@contextmanager
def _notice(message: str) -> Iterator[None]:
    """Shows the message on a terminal, or else logs it, if the block takes long."""
    notice = threading.Timer(3, log.info, [message])
    if not progress.enabled():
        notice.start()
    try:
        with progress.step(message.partition(".")[0]):
            yield
    finally:
        notice.cancel()


def _listed(values: list[str] | None) -> tuple[str, ...]:
    return tuple(item for value in values or () for item in value.replace(",", " ").split())


def _announce(server: "Server", settings: Settings, names: list[str]) -> None:
    """Tells people on standard error, and a program that started the server on standard output."""
    if settings.http_port is None and server.http_port != DEFAULT_HTTP_PORT:
        log.warning("Port %d is busy, so JSON is on port %d", DEFAULT_HTTP_PORT, server.http_port)
    ready = {
        "event": "ready",
        "address": server.address,
        "url": server.url,
        "port": server.port,
        "http_port": server.http_port,
        "case_bases": names,
        "pid": os.getpid(),
    }
    log.info("Serving %s: gRPC at %s, JSON at %s", ", ".join(names), server.address, server.url, extra=ready)
    typer.echo(json.dumps(ready))
