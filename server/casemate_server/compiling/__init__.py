"""Turns what a case base has learned into one source file that plays without a server."""

# The defaults for a goal's tree: its most leaves, and the share of the gain that a smaller one may give up.
MOST_RULES = 128
TOLERANCE = 0.005
