"""The log of play: every decision that was closed, and every match that ended."""
