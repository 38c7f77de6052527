"""Plan trees: expansion, execution and delayed adaptation, above the planner."""
