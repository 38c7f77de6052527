"""How a server listens."""

from dataclasses import dataclass
from pathlib import Path

from casemate_server import limits
from casemate_server.access.keys import Keys
from casemate_server.access.revocations import Revocations

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 50051
DEFAULT_HTTP_PORT = 8050
# A game may think for minutes between two calls, and keeps its connection for this long.
IDLE_SECONDS = 600


@dataclass(frozen=True)
class Settings:
    host: str = DEFAULT_HOST
    # 0 picks a free port.
    port: int = DEFAULT_PORT
    # None: the default port, or a free one if that is busy.
    http_port: int | None = None
    # Web pages that may call the HTTP port, such as "https://game.example".
    allowed_origins: tuple[str, ...] = ()
    # Names that the HTTP port answers to, beside `host`, localhost and IP addresses.
    allowed_hosts: tuple[str, ...] = ()
    # Whether calls need a token. None: yes, unless the address is loopback and no keys are given.
    auth: bool | None = None
    keys: Keys | None = None
    # Where keys are made and kept if they are needed and not given.
    keys_folder: Path | None = None
    # Where revoked players are listed. A store that replicas share keeps its own list.
    revocations: Revocations | None = None
    # PEM files, for both ports. With no key file, the key is in the certificate's.
    tls_cert: Path | None = None
    tls_key: Path | None = None
    # HOST:PORT at which other replicas reach the gRPC port. None: it is worked out.
    advertise: str | None = None
    max_calls: int = limits.CALLS
    max_connections: int = limits.CONNECTIONS
