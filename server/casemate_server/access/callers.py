"""Who is calling, and how a request is held to what their token allows."""

import hashlib
from dataclasses import dataclass
from enum import IntEnum
from urllib.parse import quote

from casemate.errors import InvalidArgument, PermissionDenied
from casemate_server import limits
from casemate_server.names import quoted
from casemate_server.planner.requests import UNBOUND, Context, Message

_DIGEST_LENGTH = 32


class Role(IntEnum):
    """Each may do what those before it may."""

    READ = 1
    PLAY = 2
    ADMIN = 3


@dataclass(frozen=True)
class Caller:
    role: Role
    # What the token is bound to. Empty: it is not.
    case_base: str = ""
    profile: str = ""
    # Whether its play teaches its profile alone.
    private: bool = False

    def require(self, role: Role, what: str) -> None:
        if self.role < role:
            raise PermissionDenied(
                f"{what} needs the {role.name.lower()} role, and this token has {self.role.name.lower()}"
            )

    def own(self, field: str, request: Message) -> Message:
        """The request with the token's case base or profile filled in. It may name no other."""
        bound = getattr(self, field)
        if (request.get(field) or bound) != bound:
            raise PermissionDenied(f"{field}: this token is bound to {quoted(bound)}")
        return request | {field: bound}

    @property
    def context(self) -> Context:
        return Context(self.episode_prefix, self.private) if self.profile else UNBOUND

    @property
    def episode_prefix(self) -> str:
        """What the ids of this profile's episodes start with. No profile's is the start of another's."""
        return f"@{_fitted(quote(self.profile, safe=''), 96)}/"


def _fitted(text: str, length: int) -> str:
    if len(text) < length:
        return text
    digest = hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_LENGTH]
    return text[: length - _DIGEST_LENGTH] + digest


def in_own_episode(caller: Caller, request: Message) -> Message:
    """Each profile has episode ids of its own, so it can neither reach nor take another's."""
    name, prefix = request.get("episode_id"), caller.episode_prefix
    if not name:
        return request
    if len(name) > limits.NAME_LENGTH:
        raise InvalidArgument(f"episode_id: longer than {limits.NAME_LENGTH} characters")
    return request | {"episode_id": prefix + _fitted(name, limits.NAME_LENGTH - len(prefix))}


def as_own_profile(caller: Caller, request: Message) -> Message:
    """For a request with a `profile` and an `episode_id`."""
    return caller.own("profile", in_own_episode(caller, request))
