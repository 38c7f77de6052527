"""The certificate that both ports present."""

import ssl
from pathlib import Path
from typing import NoReturn

from casemate.errors import InvalidArgument
from casemate_server.transport.settings import Settings


def certificate(settings: Settings) -> tuple[Path, Path] | None:
    """The files of the chain and of its key, checked here because gRPC's own refusal names no cause."""
    if settings.tls_cert is None:
        if settings.tls_key is not None:
            raise InvalidArgument("--tls-key needs --tls-cert")
        return None
    chain, key = settings.tls_cert, settings.tls_key or settings.tls_cert

    def passphrase() -> NoReturn:
        raise InvalidArgument(f"{key}: the key has a passphrase; take it off with `openssl pkey`")

    try:
        for path in (chain, key):
            path.open("rb").close()
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(chain, key, passphrase)
    except ssl.SSLError as error:
        if error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            raise InvalidArgument(f"{key} is not the key of the certificate in {chain}") from None
        raise InvalidArgument(
            f"expected a PEM certificate in {chain} (--tls-cert) and its PEM key in {key} (--tls-key)"
        ) from None
    except OSError as error:
        raise InvalidArgument(f"{error.filename}: {error.strerror}") from None
    return chain, key
