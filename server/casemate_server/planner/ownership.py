"""A case base as one owner holds it in memory, and how far its store has come."""

from casemate_server.planner.planner import Planner
from casemate_server.planner.upgrade.store_1 import upgrade
from casemate_server.state import erasure
from casemate_server.state.state import State
from casemate_server.storage import Journal

# No checkpoint is worth taking for a shorter journal.
SMALL_JOURNAL_BYTES = 512 << 10
_SMALL_JOURNAL_SHARE = 1 / 8


class OwnershipEpoch:
    """One loading of a case base. It ends when a write fails, since memory is then ahead of the store."""

    def __init__(self, journal: Journal | None, large_bytes: int) -> None:
        """A state or a journal of more than `large_bytes` counts as large."""
        self.journal, self.state = journal, State(journaled=journal is not None)
        self.planner: Planner | None = None
        self.large_bytes = large_bytes
        self.checkpoint_bytes = self.journal_bytes = 0
        # The store holds nothing that was deleted up to this revision.
        self.erased = 0
        for in_checkpoint, entry in journal.read() if journal else ():
            self.state.apply(entry)
            if in_checkpoint:
                self.erased = self.erased or self.state.revision
                self.checkpoint_bytes += len(entry)
            else:
                self.journal_bytes += len(entry)
        # The last revision that is on disk, and the position of its entry once this epoch has written one.
        self.synced, self.position = self.state.revision, 0
        upgrade(self.state)
        # While a large load is unsaved: an entry that changes nothing, from before it.
        self.before_load = b""
        self.writing = False
        self.ended = False
        # For each copy being taken, the journal entries since it began.
        self.copies: dict[object, list[bytes]] = {}

    def take(self, journal: Journal | None, planner: Planner, stored_bytes: int) -> None:
        """For a new epoch, in place of reading the checkpoint that was just made of this planner's state."""
        state = self.state = planner.state
        self.journal, self.planner, self.checkpoint_bytes = journal, planner, stored_bytes
        state.journaled = journal is not None
        self.synced = self.erased = state.revision
        state.mark_saved()

    @property
    def overgrown(self) -> bool:
        """Whether the journal has reached its bound."""
        return self.journal_bytes > max(self.large_bytes, self.checkpoint_bytes)

    @property
    def worth_a_checkpoint(self) -> bool:
        """A small state is cheap to write, so its journal is kept to a smaller share of it."""
        size = self.checkpoint_bytes
        share = min(max(size / self.large_bytes - 0.5, _SMALL_JOURNAL_SHARE), 1)
        return self.journal_bytes > max(SMALL_JOURNAL_BYTES, size * share)

    @property
    def owes_erasure(self) -> bool:
        return erasure.requested(self.state) > self.erased
