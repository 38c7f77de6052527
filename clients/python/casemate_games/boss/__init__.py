"""A turn-based duel against a boss, in which both sides move at once."""
