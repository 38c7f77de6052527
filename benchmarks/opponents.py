"""How well Casemate reads a player and meets a win rate, from nothing and on its defaults.

    python -m benchmarks.opponents                 # all of it, in about seven minutes
    python -m benchmarks.opponents boss --runs 10  # one part, briefly

Needs the `bench` extra, for OpenSpiel.
"""

import argparse
import random
from collections import Counter

import numpy as np
import pyspiel
from benchmarks.reporting import heading, mean_of, progress, row

from casemate_games.boss import bosses, heroes, player
from casemate_games.boss.rules import ACTIONS, Duel
from casemate_server import embed
from casemate_server.formats import files

THROWS = 1_000
# What a report says that the opponent did, given the truth and a source of chance.
REPORTS = {
    "the true action": lambda action, chance: str(action),
    "no action": lambda action, chance: "",
    "a random action": lambda action, chance: str(chance.randrange(4)),
}


def definition(plans, features=None, bound=1):
    return {
        "features": features or {},
        "plans": {str(plan): {"goal": "Move"} for plan in range(plans)},
        "learning": {"reward_range": [-bound, bound]},
    }


def repeated(stage, rounds=THROWS):
    return pyspiel.load_game(f"repeated_game(stage_game={stage}(),num_repetitions={rounds})")


def against_bot(game, name, seed, report=REPORTS["the true action"]):
    """Casemate's score in one match. It has no features, and is told no rule."""
    bot, state, chance = (
        pyspiel.make_roshambo_bot(1, name, THROWS),
        game.new_initial_state(),
        random.Random(seed),
    )
    with embed(definition(3, bound=50), seed=seed) as planner, planner.episode() as match:
        while not state.is_terminal():
            decision, action = match.retrieve("Move", {}), bot.step(state)
            state.apply_actions([int(decision.plan.id), action])
            decision.succeeded(case_reward=state.rewards()[0], opponent_action=report(action, chance))
    return state.returns()[0]


def greenberg_against(game, name):
    bots = [pyspiel.make_roshambo_bot(seat, each, THROWS) for seat, each in enumerate(("greenberg", name))]
    state = game.new_initial_state()
    while not state.is_terminal():
        state.apply_actions([bot.step(state) for bot in bots])
    return state.returns()[0]


def roshambo(runs):
    """Each bot `runs` times. The six hardest for each player are then played ten times afresh."""
    game, names = repeated("matrix_rps"), pyspiel.roshambo_bot_names()
    heading("player", "mean score", "worst bot, over ten matches", title="RoShamBo: 43 bots, 1,000 throws")
    for label, play in (
        ("Casemate", lambda name, seed: against_bot(game, name, seed)),
        # By symmetry, its mean score against itself is 0.
        ("Greenberg", lambda name, seed: 0 if name == "greenberg" else greenberg_against(game, name)),
    ):
        scores = np.array([[play(name, run) for name in progress(names, label)] for run in range(runs or 2)])
        hardest = [names[bot] for bot in scores.mean(axis=0).argsort()[:6]]
        means = {name: mean_of([play(name, 100 + run) for run in range(10)]) for name in hardest}
        worst = min(means, key=lambda name: means[name].value)
        row(label, f"{mean_of(scores.mean(axis=1)):.0f}", f"{means[worst]:.0f}, {worst}")


def fights(opponents, seed, win_rate=None, **how):
    chance = random.Random(seed)
    with embed(files.bundled("boss"), seed=seed) as planner:
        return [
            player.play(planner.episode(win_rate=win_rate), hero, Duel(chance), **how) for hero in opponents
        ]


def boss(runs):
    heading("boss", "an evening", "against the reader", title="Boss duel: fights won, of 30")

    def scripted(opponents, seed):
        chance = random.Random(seed)
        return [bosses.fight(bosses.scripted, hero, Duel(chance)) for hero in opponents]

    noise = random.Random(0)
    for label, play in (
        ("the script", scripted),
        ("told the true action", fights),
        ("told no action", lambda *given: fights(*given, report_actions=False)),
        ("told a random action", lambda *given: fights(*given, report=lambda action: noise.choice(ACTIONS))),
    ):
        evenings = [np.mean(play(heroes.evening(run), run)) for run in progress(range(runs or 30), label)]
        read = [
            np.mean(play([heroes.Simulated(heroes.READER, run)] * 30, run))
            for run in range((runs or 30) // 3)
        ]
        row(label, f"{mean_of(evenings):.1%}", f"{mean_of(read):.1%}")


def difficulty(runs):
    styles = (*heroes.STYLES, heroes.READER)
    heading("target", "all", *styles, title="Boss duel: fights won, of each player's sixth to 30th")
    for target in (0.3, 0.5, 0.7):
        won = np.array(
            [
                [np.mean(fights([heroes.Simulated(style, run)] * 30, run, target)[5:]) for style in styles]
                for run in progress(range(runs or 4), str(target))
            ]
        )
        row(target, f"{mean_of(won.ravel()):.3f}", *(f"{mean_of(each):.2f}" for each in won.T))


def biased_rps(seed, report):
    """OpenSpiel's rock-paper-scissors with stakes of 5, 25 and 50, against every fifth of its bots."""
    names = pyspiel.roshambo_bot_names()[seed % 5 :: 5]
    return np.mean([against_bot(repeated("matrix_brps", 300), name, seed, report) / 300 for name in names])


def goofspiel(seed, report, cards=5, matches=160):
    """Bidding for prizes, paid only at the end. Each of four players bids the prize plus a number."""
    game = pyspiel.load_game("goofspiel", {"num_cards": cards, "returns_type": "point_difference"})
    number, chance, results = {"type": "number", "range": [0, cards - 1]}, random.Random(seed), []
    features = {"prize": number, "turn": number, "lead": {"type": "number", "range": [-15, 15]}}
    features |= {f"has_{card}": {"type": "boolean"} for card in range(cards)}
    with embed(definition(cards, features, bound=15), seed=seed) as planner:
        for played in range(matches):
            state, lead, shift = game.new_initial_state(), 0, played % 4
            match = planner.episode(profile=f"player {shift}")
            while not state.is_terminal():
                state.apply_action(prize := chance.choice(state.legal_actions()))
                hand, theirs = state.legal_actions(0), state.legal_actions(1)
                situation = {"prize": prize, "turn": cards - len(hand), "lead": lead}
                situation |= {f"has_{card}": card in hand for card in range(cards)}
                decision = match.retrieve("Move", situation, plan_ids=list(map(str, hand)))
                usual, bid = (prize + shift) % cards, int(decision.plan.id)
                action = usual if usual in theirs and chance.random() < 0.9 else chance.choice(theirs)
                state.apply_actions([bid, action])
                lead += (prize + 1) * np.sign(bid - action)
                decision.succeeded(opponent_action=report(action, chance))
            match.end(final_reward=state.returns()[0])
            results.append(state.returns()[0])
    return np.mean(results)


def blotto(seed, report, matches=600):
    """Colonel Blotto, with 21 ways to split five coins, against a player who answers our last ten splits."""
    game, chance, results, seen = pyspiel.load_game("blotto", {"coins": 5}), random.Random(seed), [], []
    splits = range(game.num_distinct_actions())

    def result(ours, theirs):
        state = game.new_initial_state()
        state.apply_actions([ours, theirs])
        return state.returns()[0]

    payoffs = np.array([[result(ours, theirs) for theirs in splits] for ours in splits])
    with embed(definition(len(splits)), seed=seed) as planner:
        for _ in range(matches):
            match = planner.episode()
            decision = match.retrieve("Move", {})
            answers = sum(
                (count * payoffs[split] for split, count in Counter(seen[-10:]).items()), np.zeros(21)
            )
            action = answers.argmin() if chance.random() < 0.8 else chance.choice(splits)
            seen.append(int(decision.plan.id))
            decision.succeeded(opponent_action=report(action, chance))
            results.append(payoffs[seen[-1], action])
            match.end(final_reward=results[-1])
    return np.mean(results)


def others(runs):
    heading("game", *REPORTS, title="Other games of OpenSpiel: mean reward, by what reports say")
    for game in (biased_rps, goofspiel, blotto):
        seeds = range(runs or 3)
        row(
            game.__name__,
            *(f"{mean_of([game(seed, each) for seed in seeds]):.2f}" for each in REPORTS.values()),
        )


PARTS = {part.__name__: part for part in (roshambo, boss, difficulty, others)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--runs", type=int, help="in place of each part's own number")
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        PARTS[name](arguments.runs)
