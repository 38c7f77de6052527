"""Keeps a reply within what gRPC clients accept, so that no call takes effect and then fails to arrive."""

import msgspec

from casemate import wire
from casemate.errors import ResourceExhausted
from casemate_server import limits
from casemate_server.planner.requests import Message

# Protobuf takes at most this many times the bytes that msgpack does: 11 for 1, for a number in a list.
_MOST_GROWTH = 12
_FRAMING_BYTES = 16
_pack = msgspec.msgpack.Encoder().encode


class ReplyFull(ResourceExhausted):
    """The operation's result does not fit, and it was undone."""


class ResponseBudget:
    """What is left of one reply. Only a large one pays for an exact count."""

    def __init__(self) -> None:
        self._exact = self._bound = 0
        self._uncounted: list[tuple[str, Message]] = []

    def spend(self, method: str, response: Message) -> None:
        """Raises ReplyFull if the response does not fit."""
        self._uncounted.append((method, response))
        self._bound += len(_pack(response)) * _MOST_GROWTH
        self.take(0)

    def take(self, size: int) -> None:
        self._exact += size + _FRAMING_BYTES
        if self._exact + self._bound <= limits.REPLY_BYTES:
            return
        self._exact += sum(len(wire.method(name).encode_response(each)) for name, each in self._uncounted)
        self._uncounted, self._bound = [], 0
        if self._exact > limits.REPLY_BYTES:
            raise ReplyFull(
                f"the reply would pass {limits.REPLY_BYTES / 2**20:g} MiB, so this changed nothing. Send"
                " fewer operations at once, or leave out `explain`"
            )
