"""The history of play, and the reads that show a designer what was learned."""
