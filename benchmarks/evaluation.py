"""How often the interval of `casemate evaluate` covers the truth, and how wide it is.

    python -m benchmarks.evaluation [--seeds 100] [--matches 300]

Each seed makes a new game and log. The truth is the exact mean reward of frozen play after the whole log.
"""

import argparse
import itertools
import random
import time
from contextlib import closing
from functools import cache

import numpy as np

import casemate
from casemate_server.evaluation.report import evaluate
from casemate_server.formats import files
from casemate_server.service.service import Service

PLANS, STANCES = ("slash", "parry", "dodge"), ("high", "low", "wide")
LOGS = ("stated", "unknown", "own")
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


def trial(seed, length, log, matches):
    """The report on one log, and the truth."""
    duel, draw = Duel(seed, length, PAYMENTS[seed % len(PAYMENTS)]), random.Random(seed)
    choose = own if log == "own" else scripted(duel, draw, stated=log == "stated")
    with closing(Service(None)) as service:
        service.adopt(files.load(duel.case_base()).with_learning(seed=seed))
        client = casemate.Planner(service)
        for _ in range(matches):
            duel.play(client.episode(), choose, draw)
        frozen = client.episode(frozen=True)
        truth = duel.mean_reward(lambda situation: frozen.retrieve("Fight", situation).plan.id)
        return evaluate(service.planner("duel").run(lambda planner: planner)), truth


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--matches", type=int, default=300)
    parser.add_argument("--lengths", type=int, nargs="+", default=[1, 3, 10])
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=LOGS)
    options = parser.parse_args()
    print("decisions  log      answered  covered    bias  half-width  CPU s")
    for length, log in itertools.product(options.lengths, options.logs):
        started, seeds = time.process_time(), range(options.first_seed, options.first_seed + options.seeds)
        trials = (trial(seed, length, log, options.matches) for seed in seeds)
        answers = [(*report.frozen.reward, truth) for report, truth in trials if report.frozen.reward]
        mean, low, high, truth = np.reshape(answers, (-1, 4)).T
        print(
            f"{length:9}  {log:7}  {len(answers):8}  {((low <= truth) & (truth <= high)).sum():7}"
            f"  {(mean - truth).mean():+.3f}  {np.median(high - mean):10.3f}"
            f"  {time.process_time() - started:5.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
