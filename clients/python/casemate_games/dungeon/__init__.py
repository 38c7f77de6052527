"""A dungeon in the manner of Descent, the game on which Sim-TD was tried."""
