"""Every fault that a call can meet. The server raises these, and the client raises them again."""

from typing import ClassVar


class CasemateError(Exception):
    """The base of all faults. `code` is the name of the gRPC status code."""

    code: ClassVar[str] = "INTERNAL"


class InvalidArgument(CasemateError):
    """A malformed value, a reward out of range, or an undeclared goal, plan or feature."""

    code = "INVALID_ARGUMENT"


class NotFound(CasemateError):
    """An unknown case base, or an unknown or expired decision or episode."""

    code = "NOT_FOUND"


class AlreadyExists(CasemateError):
    """A decision or request id that was used before with different content."""

    code = "ALREADY_EXISTS"


class FailedPrecondition(CasemateError):
    """No plan applies, an update would pass the bound, or the store cannot be used as it is."""

    code = "FAILED_PRECONDITION"


class Aborted(CasemateError):
    """A stale page token: read again from the first page."""

    code = "ABORTED"


class ResourceExhausted(CasemateError):
    """Past a stated limit."""

    code = "RESOURCE_EXHAUSTED"


class Unavailable(CasemateError):
    """The server or its store is away. The call may have taken effect, and is safe to resend."""

    code = "UNAVAILABLE"


class DeadlineExceeded(CasemateError):
    """No answer in time. The call may have taken effect, and is safe to resend."""

    code = "DEADLINE_EXCEEDED"


class Unauthenticated(CasemateError):
    """A missing, malformed or expired token."""

    code = "UNAUTHENTICATED"


class PermissionDenied(CasemateError):
    """The token does not allow this call."""

    code = "PERMISSION_DENIED"


# After these the call's effect is unknown.
UNANSWERED = (Unavailable, DeadlineExceeded)

_BY_CODE = {fault.code: fault for fault in CasemateError.__subclasses__()}


def from_code(code: str, message: str) -> CasemateError:
    """The exception for a status code's name."""
    return _BY_CODE.get(code, CasemateError)(message)
