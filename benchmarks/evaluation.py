"""How often the interval of `casemate evaluate` covers the truth, and how wide it is.

    python -m benchmarks.evaluation [1] [3] [10] [boss] [--seeds 90] [--matches 300]

Each seed makes a new log. A number is a random duel of so many decisions. The truth is the mean reward of
frozen play after the whole log.
"""

import argparse
import random
from contextlib import closing, contextmanager
from functools import cache, partial

import numpy as np
from benchmarks.reporting import heading, mean_of, progress, row

import casemate
from casemate_games.boss import bosses, heroes, rules
from casemate_server.evaluation.report import evaluate
from casemate_server.formats import files
from casemate_server.service.service import Service

PLANS, STANCES = ("slash", "parry", "dodge"), ("high", "low", "wide")
# Who made a log: a script that sometimes plays at random, with or without its probabilities, or Casemate.
LOGS = ("stated", "unknown", "own")
# The same for the boss: the script, or Casemate with no help, with a baseline, or told the player's actions.
BOSS_LOGS, BOSS_EXPLORATION = ("watched", "own", "baseline", "actions"), 0.2
# How a duel pays: for each exchange; for each, and more from a lead; or at the end, by a hidden lead.
PAYMENTS = ("dense", "momentum", "final")


class Duel:
    """In each exchange the foe takes a stance, and each plan has its own chance against that."""

    def __init__(self, seed, length, payment):
        draw = random.Random(f"duel {seed}")
        self.length, self.payment = length, payment
        self.chances = {
            stance: dict(zip(PLANS, draw.sample([0.3, 0.45, 0.7], 3), strict=True)) for stance in STANCES
        }
        # A script that is right against two stances of the three.
        self.script = {stance: max(PLANS, key=self.chances[stance].get) for stance in STANCES}
        self.script["wide"] = draw.choice([plan for plan in PLANS if plan != self.script["wide"]])

    def case_base(self):
        features = {"stance": {"type": "symbol"}} | {
            name: {"type": "number", "range": [0, 10]} for name in ("turn", "lead")
        }
        return {"name": "duel", "features": features, "plans": {plan: {"goal": "Fight"} for plan in PLANS}}

    def situation(self, stance, turn, lead):
        return {"stance": stance, "turn": turn, "lead": lead * (self.payment == "momentum")}

    def chance(self, stance, plan, lead):
        return self.chances[stance][plan] + 0.2 * lead / self.length * (self.payment == "momentum")

    def play(self, match, choose, draw):
        """`choose(match, situation)` gives the decision."""
        lead = 0
        for turn in range(self.length):
            stance = draw.choice(STANCES)
            decision = choose(match, self.situation(stance, turn, lead))
            hit = draw.random() < self.chance(stance, decision.plan.id, lead)
            lead += hit
            decision.succeeded(case_reward=hit / self.length * (self.payment != "final"))
        match.end(lead / self.length * (self.payment == "final"))

    def mean_reward(self, policy):
        """Exactly, for `policy(situation)`, which gives a plan."""

        @cache
        def value(turn, lead):
            if turn == self.length:
                return lead / self.length
            chance = np.mean(
                [self.chance(each, policy(self.situation(each, turn, lead)), lead) for each in STANCES]
            )
            return chance * value(turn + 1, lead + 1) + (1 - chance) * value(turn + 1, lead)

        return value(0, 0)


def scripted(duel, draw, exploration=0.3, stated=True):
    def choose(match, situation):
        usual = duel.script[situation["stance"]]
        plan = draw.choice(PLANS) if draw.random() < exploration else usual
        probability = exploration / len(PLANS) + (1 - exploration) * (plan == usual)
        return match.observe("Fight", situation, plan, probability=probability if stated else None)

    return choose


def own(match, situation):
    return match.retrieve("Fight", situation)


def duel_trial(length, seed, matches):
    """The report on one log, and the truth. Seeds take each kind of log with each payment in turn."""
    payment, log = PAYMENTS[seed % len(PAYMENTS)], LOGS[seed // len(PAYMENTS) % len(LOGS)]
    duel, draw = Duel(seed, length, payment), random.Random(seed)
    choose = own if log == "own" else scripted(duel, draw, stated=log == "stated")
    with served(duel.case_base(), seed) as (client, planner):
        for _ in range(matches):
            duel.play(client.episode(), choose, draw)
        frozen = client.episode(frozen=True)
        truth = duel.mean_reward(lambda situation: frozen.retrieve("Fight", situation).plan.id)
        return evaluate(planner), truth


def boss_fight(match, log, draw):
    """Against a new player. Returns all that the boss was paid."""
    hero, duel = next(heroes.crowd(1, draw)), rules.Duel(draw)
    while not duel.over:
        situation, legal, usual = duel.situation(), duel.legal(), bosses.scripted(duel)
        if log == "watched":
            move = draw.choice(legal) if draw.random() < BOSS_EXPLORATION else usual
            probability = BOSS_EXPLORATION / len(legal) + (1 - BOSS_EXPLORATION) * (move == usual)
            decision = match.observe("Move", situation, move, plan_ids=legal, probability=probability)
        else:
            baseline = usual if log == "baseline" else None
            decision = match.retrieve("Move", situation, plan_ids=legal, baseline=baseline)
        action = hero.act(duel)
        hero.see(duel, decision.plan.id)
        reward = duel.play(decision.plan.id, action).reward
        decision.succeeded(case_reward=reward, opponent_action=action if log == "actions" else "")
    match.end(final_reward := 1 if duel.boss_won else -1)
    return final_reward + sum(turn.reward for turn in duel.turns)


def boss_trial(seed, matches):
    """The same, in matches of about 17 decisions. The truth is sampled, to within about 0.04."""
    log, draw = BOSS_LOGS[seed % len(BOSS_LOGS)], random.Random(seed)
    with served(files.bundled("boss"), seed) as (client, planner):
        for _ in range(matches):
            boss_fight(client.episode(), log, draw)
        frozen_log = "baseline" if log == "baseline" else "own"
        truth = np.mean([boss_fight(client.episode(frozen=True), frozen_log, draw) for _ in range(1_000)])
        return evaluate(planner), truth


@contextmanager
def served(case_base, seed):
    """A client, and the planner behind it."""
    definition = files.load(case_base).with_learning(seed=seed)
    with closing(Service(None)) as service:
        service.adopt(definition)
        yield casemate.Planner(service), service.planner(definition.name).run(lambda planner: planner)


GAMES = {str(length): partial(duel_trial, length) for length in (1, 3, 10)} | {"boss": boss_trial}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("games", nargs="*", metavar="GAME", help=", ".join(GAMES))
    parser.add_argument("--seeds", type=int, default=90)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--matches", type=int, default=300)
    given = parser.parse_args()
    heading("game", "answered", "covered", "bias", "median half-width", title=f"{given.seeds} logs")
    for game in given.games or GAMES:
        seeds = progress(range(given.first_seed, given.first_seed + given.seeds), game)
        trials = (GAMES[game](seed, given.matches) for seed in seeds)
        answers = [(*report.frozen.reward, truth) for report, truth in trials if report.frozen.reward]
        mean, low, high, truth = np.reshape(answers, (-1, 4)).T
        covered, bias = mean_of((low <= truth) & (truth <= high)), mean_of(mean - truth)
        row(game, len(answers), f"{covered:.1%}", f"{bias:.3f}", f"{np.median(high - low) / 2:.3f}")


if __name__ == "__main__":
    main()
