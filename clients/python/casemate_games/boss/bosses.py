"""Bosses that learn nothing, to compare Casemate with."""

from collections.abc import Callable

from casemate_games.boss.heroes import Hero, edge
from casemate_games.boss.rules import Duel


def scripted(duel: Duel) -> str:
    """What a designer might write: heal when hurt, and otherwise answer the hero's last action."""
    legal = duel.legal()
    if duel.boss_health < 35 and "heal" in legal:
        return "heal"
    expected = duel.last.action if duel.turns else "block"
    return max((move for move in legal if move != "heal"), key=lambda move: edge(move, expected))


def fight(boss: Callable[[Duel], str], hero: Hero, duel: Duel) -> bool:
    """True if the boss wins."""
    while not duel.over:
        move, action = boss(duel), hero.act(duel)
        hero.see(duel, move)
        duel.play(move, action)
    return duel.boss_won
