"""A bound player's share of a cap that all players have in common."""

from collections import Counter
from collections.abc import Iterable

from casemate.errors import ResourceExhausted
from casemate_server import limits
from casemate_server.state.state import State


class Quota:
    """A player is known by what its episode ids start with. Unbound callers have none, and no quota."""

    def __init__(self, state: State, cap: int, what: str, owners: Iterable[str]) -> None:
        """`owners` has the owner of each thing that is held already."""
        self._state, self._share, self._what = state, max(int(cap * limits.PLAYER_SHARE), 1), what
        self._held = Counter(filter(None, owners))

    def take(self, owner: str, count: int = 1) -> None:
        """A negative count gives back."""
        if not owner:
            return
        if count > 0 and self._held[owner] + count > self._share:
            raise ResourceExhausted(f"one player may have {self._share:,} {self._what}; end some episodes")
        self._add(owner, count)
        self._state.undo.append((self._add, owner, -count))

    def _add(self, owner: str, count: int) -> None:
        self._held[owner] += count
        if not self._held[owner]:
            del self._held[owner]
