"""How a server listens."""

from dataclasses import dataclass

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
