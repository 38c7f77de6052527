"""Turns a bearer token into a caller, and holds callers to their rates."""

import base64
import hashlib
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

import jwt
import msgspec

from casemate.errors import InvalidArgument, ResourceExhausted, Unauthenticated
from casemate_server import limits
from casemate_server.access.callers import Caller, Role
from casemate_server.access.keys import SIGNING_KEY, Keys
from casemate_server.access.revocations import digest_of
from casemate_server.names import unknown

_ALGORITHM = "HS256"
# A backend's clock may be this far ahead of ours.
_LEEWAY_SECONDS = 60
_Name = Annotated[str, msgspec.Meta(min_length=1, max_length=limits.NAME_LENGTH)]
# Libraries add these by themselves.
_STANDARD_CLAIMS = {"iss", "aud", "nbf", "iat", "jti"}


class Claims(msgspec.Struct, kw_only=True):
    """What a signed token may say. A slip, such as a misspelt or empty claim, must never widen it."""

    role: Literal["read", "play"] = "play"
    case_base: _Name = ""
    profile: _Name = ""
    sub: _Name = ""
    teaches: Literal["profile", "all"] | msgspec.UnsetType = msgspec.UNSET
    rate: Annotated[float, msgspec.Meta(gt=0, le=1e9)] = 0.0
    burst: Annotated[float, msgspec.Meta(ge=1, le=1e9)] = 0.0
    exp: float = math.inf


def _checked(given: dict[str, Any]) -> Claims:
    for name in given.keys() - {*Claims.__struct_fields__, *_STANDARD_CLAIMS}:
        raise ValueError(unknown("claim", name, Claims.__struct_fields__))
    claims = msgspec.convert(given, Claims)
    claims.profile = claims.profile or claims.sub
    if claims.teaches == "profile" and not claims.profile:
        raise ValueError("it teaches only its profile, but names none")
    if claims.profile and not claims.rate:
        claims.rate, claims.burst = limits.PLAYER_RATE, claims.burst or limits.BATCH_OPERATIONS
    if claims.burst and not claims.rate:
        raise ValueError("it has a burst but no rate")
    return claims


def _jwk(key: str) -> jwt.PyJWK:
    return jwt.PyJWK({"kty": "oct", "k": base64.urlsafe_b64encode(key.encode()).decode()}, _ALGORITHM)


def mint(key: str, **claims: Any) -> str:
    """What a studio's backend does, with a check of the claims."""
    given = {name: value for name, value in claims.items() if value is not None}
    try:
        _checked(given)
    except (ValueError, msgspec.ValidationError) as error:
        raise InvalidArgument(f"no server would take this token: {error}") from None
    return jwt.encode(given, _jwk(key), algorithm=_ALGORITHM)


class Grant(NamedTuple):
    """What a valid token gives."""

    caller: Caller
    expires: float = math.inf
    # Operations a second, and how many may be saved up. 0: no limit.
    rate: float = 0.0
    burst: float = 0.0
    # Tokens with the same account draw on one allowance.
    account: Hashable = None
    # Unix time. A token that does not say is older than every revocation.
    issued: float = -math.inf


def _digest(token: str) -> bytes:
    """Tokens are looked up by this, so that the time taken says nothing about the right one."""
    return hashlib.sha256(token.encode(errors="replace")).digest()


class Gate:
    def __init__(self, keys: Keys) -> None:
        self._key = _jwk(keys[SIGNING_KEY]) if SIGNING_KEY in keys else None
        # As `Revocations` gives them.
        self.revoked: dict[str, float] = {}
        self._fixed = {
            _digest(keys[name]): Grant(Caller(role))
            for role in Role
            if (name := f"{role.name.lower()}-token") in keys
        }
        self._verified = lru_cache(limits.REMEMBERED_TOKENS)(self._verify)
        # By account, what is left and when that was so. The longest unused come first.
        self._allowances: OrderedDict[object, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def grant(self, authorization: str) -> Grant:
        """For the value of an Authorization header. No error repeats any of it."""
        scheme, _, token = authorization.partition(" ")
        token = token.strip()
        if scheme.lower() != "bearer" or not token:
            raise Unauthenticated("this server needs a token, in the header `authorization: Bearer TOKEN`")
        if len(token) > limits.TOKEN_LENGTH:
            raise Unauthenticated(f"the token is longer than {limits.TOKEN_LENGTH:,} characters")
        grant = self._fixed.get(_digest(token)) or self._verified(token)
        if (now := time.time()) >= grant.expires:
            raise Unauthenticated("the token has expired")
        revoked = self.revoked.get(digest_of(grant.caller.profile)) if grant.caller.profile else None
        # An `iat` in milliseconds must not outlast every revocation.
        if revoked is not None and not revoked < grant.issued <= now + _LEEWAY_SECONDS:
            raise Unauthenticated("this player's tokens were revoked; a new one needs a later `iat`")
        return grant

    def _verify(self, token: str) -> Grant:
        if self._key is None or not token.isascii():
            raise Unauthenticated("the token is not one of this server's")
        try:
            # The key serves nothing else. `grant` checks the expiry, with no leeway.
            given = jwt.decode(
                token,
                self._key,
                algorithms=[_ALGORITHM],
                leeway=_LEEWAY_SECONDS,
                options={"verify_aud": False, "verify_iat": False},
            )
            claims = _checked(given)
        except jwt.ExpiredSignatureError:
            raise Unauthenticated("the token has expired") from None
        except jwt.InvalidAlgorithmError:
            raise Unauthenticated(f"the token is not signed with {_ALGORITHM}") from None
        except (jwt.DecodeError, RecursionError):
            raise Unauthenticated("the token is not one of this server's, nor signed with its key") from None
        except (jwt.InvalidTokenError, ValueError, msgspec.ValidationError) as error:
            raise Unauthenticated(f"the token cannot be used: {error}") from None
        private = bool(claims.profile) and claims.teaches != "all"
        return Grant(
            Caller(Role[claims.role.upper()], claims.case_base, claims.profile, private),
            claims.exp,
            claims.rate,
            claims.burst or max(claims.rate, 1.0),
            # A player gains nothing by asking for a new token.
            (claims.case_base, claims.profile) if claims.profile else repr(given),
            issued if isinstance(issued := given.get("iat"), int | float) else -math.inf,
        )

    def charge(self, grant: Grant, operations: int, paid: int = 0) -> None:
        """Takes all the operations that are not `paid` for yet from a token bucket, or none."""
        if not grant.rate or operations <= paid:
            return
        if operations > grant.burst:
            raise ResourceExhausted(
                f"this token may send {grant.burst:g} operations at once, not {operations}"
            )
        operations -= paid
        with self._lock:
            now = time.monotonic()
            left, then = self._allowances.pop(grant.account, (grant.burst, now))
            left = min(grant.burst, left + (now - then) * grant.rate)
            self._allowances[grant.account] = left - (operations if operations <= left else 0), now
            if len(self._allowances) > limits.REMEMBERED_TOKENS:
                self._allowances.popitem(last=False)
        if operations > left:
            raise ResourceExhausted(
                f"this token's rate is {grant.rate:g} operations a second;"
                f" send this again in {math.ceil((operations - left) / grant.rate * 100) / 100:g} s"
            )
