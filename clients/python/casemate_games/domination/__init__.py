"""Domination, the game that RETALIATE (Smith, Lee-Urban and Muñoz-Avila) learned to win."""
