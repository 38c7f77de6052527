"""Judges an opponent before it ships: from its log, and against a designer's rules."""
