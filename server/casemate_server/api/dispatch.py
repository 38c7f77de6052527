"""What the gRPC and JSON doors share: the way in to the service, its limits and its faults."""

import logging
from collections.abc import Mapping

from casemate.errors import CasemateError
from casemate.operations import Plain
from casemate.wire import Method
from casemate_server.api.service import Service

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 4 * 1024 * 1024
# Calls that are running or waiting for a thread, at each door.
MAX_CALLS = 4096
# gRPC drops error text past 8 KiB, and its percent-encoding can triple the size.
_MAX_ERROR_BYTES = 2400


class Dispatcher:
    def __init__(self, service: Service) -> None:
        self.service = service

    def answer(self, method: Method, request: bytes, headers: Mapping[str, str]) -> Plain:
        """Runs one call from either door. Header names are in lower case."""
        return self.service.call(method.name, method.decode_request(request))


def public_fault(error: Exception) -> tuple[str, str]:
    """The code and message that a client may see. A bug's own text goes to the log alone."""
    if not isinstance(error, CasemateError):
        log.error("A call failed unexpectedly", exc_info=error)
        return "INTERNAL", "the server failed unexpectedly; its log has the cause"
    text = str(error).encode(errors="replace")
    if len(text) > _MAX_ERROR_BYTES:
        # The cause often follows a long value, so both ends stay.
        text = text[: _MAX_ERROR_BYTES // 2] + b" ... " + text[-_MAX_ERROR_BYTES // 2 :]
    return error.code, text.decode(errors="ignore")
