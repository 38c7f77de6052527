"""Starts from a recommended plan, such as the game's own choice, and departs from it as evidence allows."""
