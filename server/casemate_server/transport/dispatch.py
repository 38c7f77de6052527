"""What both transports share: the way in to the service, its checks and its faults."""

import logging
import time
from collections.abc import Hashable, Mapping
from contextlib import suppress

from casemate.errors import CasemateError, PermissionDenied, Unavailable
from casemate.operations import Plain
from casemate.wire import Method
from casemate_server import limits, protojson
from casemate_server.access import proxies
from casemate_server.access.callers import Caller
from casemate_server.access.tokens import Gate, Grant
from casemate_server.service.methods import METHODS
from casemate_server.service.play import OPERATIONS
from casemate_server.service.service import Service
from casemate_server.transport.forwarding import FORWARDED, Forwarder
from casemate_server.transport.metrics import TRANSPORT_LABEL, Metrics
from casemate_server.transport.threads import CallThreads

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = limits.REQUEST_BYTES
# gRPC drops error text past 8 KiB, and its percent-encoding can triple the size.
_MAX_ERROR_BYTES = 2400


class Dispatcher:
    """Header names are in lower case."""

    def __init__(
        self,
        service: Service,
        threads: CallThreads,
        gate: Gate | None,
        forwarder: Forwarder | None = None,
        *,
        local_only: bool = False,
    ) -> None:
        self._forwarder, self._local_only = forwarder, local_only
        self.service, self.threads, self.gate = service, threads, gate
        self.metrics = Metrics(service, threads, forwarder)

    def serving(self) -> bool:
        return self.service.shared is None or self.service.shared.writable()

    def _grant(self, headers: Mapping[str, str]) -> Grant | None:
        """What the headers' token gives. None if the server asks for none."""
        if self._local_only:
            proxies.require_local(headers)
        return self.gate.grant(headers.get("authorization", "")) if self.gate else None

    def admit(self, headers: Mapping[str, str]) -> Hashable:
        """Checks the token and counts the call. Returns the player to run it as, and then to release."""
        grant = self._grant(headers)
        player = grant.account if grant and grant.caller.profile else None
        self.threads.admit(player)
        return player

    def require_unbound(self, headers: Mapping[str, str], what: str) -> None:
        """For a page that shows every case base and profile."""
        grant = self._grant(headers)
        caller = grant and grant.caller
        if caller and (caller.case_base or caller.profile):
            raise PermissionDenied(f"{what} is closed to a token that is bound to a case base or a profile")

    def answer(
        self, method: Method, request: bytes, headers: Mapping[str, str], as_json: bool = False
    ) -> Plain:
        """Runs one call that was admitted."""
        grant = self.gate.grant(headers.get("authorization", "")) if self.gate else None
        caller = grant.caller if grant else None
        # Decoding a large request takes longer than answering a small one, so its size is charged first.
        by_size = min(len(request) // limits.OPERATION_BYTES, int(grant.burst)) if grant else 0
        if self.gate and grant:
            self.gate.charge(grant, by_size)
        if as_json:
            request = protojson.reader(method.descriptor.input_type)(request)
        plain = method.decode_request(request)
        if self.gate and grant:
            self.gate.charge(grant, len(plain.get("operations", ())) or 1, paid=by_size)
        if self._forwarder is None:
            response = self.service.call(method.name, plain, caller, sent=True)
        else:
            response = self._as_replica(self._forwarder, method, request, plain, caller, headers)
        if method.name == "Batch":
            for operation, result in zip(plain.get("operations", ()), response["results"], strict=True):
                if "error" in result:
                    known = OPERATIONS.get(next(iter(operation), ""))
                    name = known.method if known else method.name
                    self.metrics.refused(name, result["error"]["code"])
        return response

    def _as_replica(
        self,
        forwarder: Forwarder,
        method: Method,
        request: bytes,
        plain: Plain,
        caller: Caller | None,
        headers: Mapping[str, str],
    ) -> Plain:
        service, sender, playing = (
            self.service,
            headers.get(FORWARDED, ""),
            not METHODS[method.name].on_service,
        )

        def here() -> Plain:
            response = service.call(method.name, plain, caller, sent=True)
            name = plain.get("case_base") or (caller and caller.case_base) or service.default
            if playing and forwarder.due_elsewhere(name, sender):
                with suppress(Unavailable):
                    service.planner(name).hand_over(yielding=True)
            return response

        def named(case_base: str) -> bytes:
            """The owner's default may be another. Of two values for a field, protobuf takes the later."""
            return request + method.encode_request({"case_base": case_base}) if playing else request

        # A call is passed on once at most, so that it cannot go round in circles.
        return here() if sender else forwarder.answer(here, method, named, headers.get("authorization", ""))

    def finished(
        self, transport: str, method: Method, started: float, code: str = "OK", message: str = ""
    ) -> None:
        """Counts a call that began at `started`, by `time.perf_counter`."""
        seconds = time.perf_counter() - started
        self.metrics.answered(transport, method.name, code, seconds)
        if log.isEnabledFor(logging.DEBUG):
            facts = {"event": "call", "method": method.name, "code": code, "seconds": seconds}
            facts[TRANSPORT_LABEL] = transport
            log.debug("%s %s%s", method.name, code, message and f": {message!r}", extra=facts)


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
