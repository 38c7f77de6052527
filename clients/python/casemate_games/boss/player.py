"""Casemate's side of the duel: it plays the boss."""

from casemate import Episode
from casemate_games.boss.heroes import Hero
from casemate_games.boss.rules import Duel

GOAL = "Move"


def play(match: Episode, hero: Hero, duel: Duel, report_actions: bool = True) -> bool:
    """Plays one fight and ends the match. True if the boss wins."""
    while not duel.over:
        decision = match.retrieve(GOAL, duel.situation(), plan_ids=duel.legal())
        action = hero.act(duel)
        hero.see(duel, decision.plan.id)
        turn = duel.play(decision.plan.id, action)
        if report_actions:
            decision.succeeded(case_reward=turn.reward, opponent_action=action)
        else:
            decision.succeeded(case_reward=turn.reward)
    match.end(final_reward=1 if duel.boss_won else -1)
    return duel.boss_won
