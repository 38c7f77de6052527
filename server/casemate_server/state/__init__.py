"""Named tables and records whose writes can be undone and journaled."""
