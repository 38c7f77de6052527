"""Casemate's side of the duel: it plays the boss."""

from collections.abc import Callable

from casemate import Episode
from casemate_games.boss.heroes import Hero
from casemate_games.boss.rules import Duel

GOAL = "Move"


def play(
    match: Episode,
    hero: Hero,
    duel: Duel,
    report_actions: bool = True,
    expect: Callable[[str, float], None] | None = None,
    report: Callable[[str], str] = str,
) -> bool:
    """Plays one fight and ends the match. True if the boss wins.

    Reports give the hero's action as `report` names it.
    After each turn, `expect` is given the action that the boss had thought likeliest, and its probability.
    """
    while not duel.over:
        decision = match.retrieve(GOAL, duel.situation(), plan_ids=duel.legal(), explain=expect is not None)
        action = hero.act(duel)
        hero.see(duel, decision.plan.id)
        turn = duel.play(decision.plan.id, action)
        decision.succeeded(case_reward=turn.reward, opponent_action=report(action) if report_actions else "")
        if expect and decision.explanation and decision.explanation.expected_actions:
            likeliest = decision.explanation.expected_actions[0]
            expect(likeliest.action, likeliest.probability or 0.0)
    match.end(final_reward=1 if duel.boss_won else -1)
    return duel.boss_won
