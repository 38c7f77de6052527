"""What is particular to one player: their habits, their weaknesses, and how hard to play them."""
