"""How a server listens."""

from dataclasses import dataclass
from pathlib import Path

from casemate_server import limits
from casemate_server.access.keys import Keys

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 50051
DEFAULT_HTTP_PORT = 8050


@dataclass(frozen=True)
class Settings:
    host: str = DEFAULT_HOST
    # 0 picks a free port.
    port: int = DEFAULT_PORT
    # None: the default port, or a free one if that is busy.
    http_port: int | None = None
    # Web pages that may call the JSON door, such as "https://game.example".
    allowed_origins: tuple[str, ...] = ()
    # Names that the JSON door answers to, beside `host`, localhost and IP addresses.
    allowed_hosts: tuple[str, ...] = ()
    # Whether calls need a token. None: yes, unless the address is loopback and no keys are given.
    auth: bool | None = None
    keys: Keys | None = None
    # Where keys are made and kept if they are needed and not given.
    keys_folder: Path | None = None
    # PEM files, for both ports. With no key file, the key is in the certificate's.
    tls_cert: Path | None = None
    tls_key: Path | None = None
    # HOST:PORT at which other replicas reach the gRPC port. None: it is worked out.
    advertise: str | None = None
    max_calls: int = limits.CALLS
