"""An episode's unanswered calls, so that repeating one is a resend and counts once."""

from casemate.errors import UNANSWERED, CasemateError
from casemate.operations import Plain, Steps

# What the client adds to a call, and what is therefore no part of what the game repeats.
_ADDED = ("request_id", "computed")
# A game that plays on without its server must not gather calls for ever.
_KEPT = 1024


def _content(request: Plain) -> Plain:
    return {field: value for field, value in request.items() if field not in _ADDED}


class Resends:
    def __init__(self) -> None:
        self._calls: list[tuple[str, Plain]] = []
        self._overflowed = False

    def send(self, method: str, request: Plain) -> Steps[Plain]:
        """Makes a call. One that repeats an unanswered call goes under that call's request id."""
        if self._calls and (earlier := self.drop(method, request)):
            request.update(earlier)
        try:
            return (yield method, request)
        except UNANSWERED:
            self._calls.append((method, request))
            self._overflowed |= len(self._calls) > _KEPT
            del self._calls[:-_KEPT]
            raise

    def drop(self, method: str, request: Plain) -> Plain | None:
        """Forgets the oldest unanswered call with this content, and returns it."""
        content = _content(request)
        for place, (earlier_method, earlier) in enumerate(self._calls):
            if earlier_method == method and _content(earlier) == content:
                return self._calls.pop(place)[1]
        return None

    def earlier_tick(self, request: Plain) -> Steps[Plain | None]:
        """Resends the agent's unanswered tick, unless `request` repeats it, and returns its orders."""
        for call in self._calls:
            method, earlier = call
            if method == "Advance" and earlier.get("agent_id") == request.get("agent_id"):
                if _content(earlier) == _content(request):
                    return None
                try:
                    response = yield call
                except UNANSWERED:
                    raise
                except CasemateError:  # then it changed nothing
                    response = {}
                self.drop(method, earlier)
                return response
        return None

    def has_question(self) -> bool:
        """True if a retrieval or a tick is unanswered."""
        return self._overflowed or any(method != "EndEpisode" for method, _ in self._calls)

    def unanswered_end(self) -> Plain | None:
        return next((request for method, request in self._calls if method == "EndEpisode"), None)
