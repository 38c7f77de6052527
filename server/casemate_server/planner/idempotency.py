"""First answers, kept so that a resent call gets the same one and changes nothing."""

import zlib
from collections import Counter
from itertools import islice
from typing import Any, TypeVar

import msgspec
import numpy as np

from casemate.errors import AlreadyExists
from casemate_server import limits
from casemate_server.messages import (
    AdvanceRequest,
    EndEpisodeRequest,
    ReportOutcomeRequest,
    RetrieveCaseRequest,
)
from casemate_server.state.state import Records, State

T = TypeVar("T")
PlayRequest = RetrieveCaseRequest | ReportOutcomeRequest | EndEpisodeRequest | AdvanceRequest

REUSED = "request_id: it was already used in this episode"
# What Python spends on an entry besides its content.
_OVERHEAD_BYTES = 200
_DROPPED_AT_ONCE = 512


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else repr(value)


_canonical = msgspec.json.Encoder(order="sorted", enc_hook=_plain).encode
encode = msgspec.msgpack.Encoder(enc_hook=_plain).encode


class Kept(msgspec.Struct, array_like=True, gc=False):
    clock: float
    # None: any request under its key is taken for a resend.
    fingerprint: int | None
    answer: msgspec.Raw
    owner: str = ""


_decode = msgspec.msgpack.Decoder(Kept).decode


def fingerprint(request: PlayRequest) -> int:
    """Of a request's content. The default case base may be named or not."""
    request.case_base = ""
    if isinstance(request, RetrieveCaseRequest | AdvanceRequest) and request.computed is not None:
        # Every round of asking for deep features is the same request.
        request = msgspec.structs.replace(request, computed=None)
    try:
        return zlib.crc32(_canonical(request))
    except (TypeError, ValueError):  # The request is malformed, and its handler will say how.
        return -1


class IdempotencyCache:
    def __init__(self, state: State) -> None:
        self._state = state
        self._kept: Records[bytes] = state.records("answers", bytes)
        # The bytes of all answers, under "", and of each bound player's, whose keys are listed oldest first.
        self._bytes = Counter[str]()
        self._owned: dict[str, dict[str, None]] = {}
        for key, kept in self._kept.items():
            self._count(key, len(kept) + _OVERHEAD_BYTES, _decode(kept).owner)

    def first(self, key: str, fingerprint: int, what: str, kind: type[T]) -> T | None:
        """The answer that was given under `key`, or None."""
        if key not in self._kept:
            return None
        kept = _decode(self._kept[key])
        if kept.fingerprint not in (fingerprint, None):
            raise AlreadyExists(f"{what} with different content; the first stands")
        return msgspec.msgpack.decode(kept.answer, type=kind)

    def keep(self, key: str, fingerprint: int, answer: Any, owner: str = "") -> None:
        """`owner` is what the episode ids of a bound player start with. Past its share, its oldest go."""
        while owner and self._bytes[owner] > limits.ANSWER_BYTES * limits.PLAYER_SHARE:
            self._drop(next(iter(self._owned[owner])))
        kept = encode((self._state.clock, fingerprint, answer, owner))
        self._kept.put(key, kept)
        self._count(key, size := len(kept) + _OVERHEAD_BYTES, owner)
        self._state.undo.append((self._count, key, -size, owner))

    def _drop(self, key: str) -> None:
        kept = self._kept.drop(key)
        size, owner = len(kept) + _OVERHEAD_BYTES, _decode(kept).owner
        self._count(key, -size, owner)
        self._state.undo.append((self._count, key, size, owner))

    def _count(self, key: str, size: int, owner: str) -> None:
        self._bytes[""] += size
        if not owner:
            return
        self._bytes[owner] += size
        if size > 0:
            self._owned.setdefault(owner, {})[key] = None
        elif self._bytes[owner]:
            del self._owned[owner][key]
        else:
            del self._owned[owner], self._bytes[owner]

    def forget(self, owner: str) -> None:
        """Drops those whose keys hold a bound player's name."""
        for key in [key for key in self._kept if owner in key]:
            self._drop(key)

    @property
    def crowded(self) -> bool:
        return self._bytes[""] > limits.ANSWER_BYTES

    def expire(self) -> bool:
        """Drops some of the oldest, if they are due or there is no room. True if more may be."""
        crowded, due = self.crowded, self._state.clock - limits.ANSWER_SECONDS
        for key in list(islice(self._kept, _DROPPED_AT_ONCE)):
            if not crowded and _decode(self._kept[key]).clock > due:
                return False
            self._drop(key)
        return bool(self._kept)
