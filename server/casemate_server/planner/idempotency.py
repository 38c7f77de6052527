"""First answers, kept so that a resent call gets the same one and changes nothing."""

import zlib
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
_decode = msgspec.msgpack.Decoder(tuple[float, int | None, Any]).decode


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
        self._bytes = sum(map(len, self._kept.values())) + _OVERHEAD_BYTES * len(self._kept)

    def first(self, key: str, fingerprint: int, what: str, kind: type[T]) -> T | None:
        """The answer that was given under `key`, or None."""
        kept = self._kept.get(key)
        if kept is None:
            return None
        _, original, answer = _decode(kept)
        if original not in (fingerprint, None):
            raise AlreadyExists(f"{what} with different content; the first stands")
        return msgspec.convert(answer, kind)

    def keep(self, key: str, fingerprint: int, answer: Any, owner: str = "") -> None:
        """`owner` is what the episode ids of a bound player start with."""
        kept = encode((self._state.clock, fingerprint, answer))
        self._kept.put(key, kept)
        self._add_bytes(len(kept) + _OVERHEAD_BYTES)
        self._state.undo.append((self._add_bytes, -len(kept) - _OVERHEAD_BYTES))

    def _add_bytes(self, count: int) -> None:
        self._bytes += count

    def forget(self, owner: str) -> None:
        """Drops a bound player's, whose keys hold its name."""
        for key in [key for key in self._kept if owner in key]:
            size = len(self._kept.drop(key)) + _OVERHEAD_BYTES
            self._add_bytes(-size)
            self._state.undo.append((self._add_bytes, size))

    @property
    def crowded(self) -> bool:
        return self._bytes > limits.ANSWER_BYTES

    def expire(self) -> bool:
        """Drops some of the oldest, if they are due or there is no room. True if more may be."""
        crowded, due = self.crowded, self._state.clock - limits.ANSWER_SECONDS
        for key in list(islice(self._kept, _DROPPED_AT_ONCE)):
            if not crowded and _decode(self._kept[key])[0] > due:
                return False
            self._bytes -= len(self._kept.drop(key)) + _OVERHEAD_BYTES
        return bool(self._kept)
