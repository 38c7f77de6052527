"""A call's request that the store keep no earlier version of what it has deleted."""

from casemate_server.state.state import State


def request(state: State) -> None:
    """Call it last in the change that deletes. It is stored with that change, so a crash does not lose it."""
    if state.undo:
        request_anyway(state)


def request_anyway(state: State) -> None:
    """For what the store holds, and this state never did."""
    if state.journaled:
        state.records("erasure", int).put("revision", state.revision + 1)


def requested(state: State) -> int:
    """The revision of the latest request, or 0."""
    return int(state.records("erasure", int).get("revision", 0))
