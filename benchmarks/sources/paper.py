"""The paper's experiment under its printed rule, under Sarsa(λ) and under the default learner.

python -m benchmarks.sources.paper [--seeds 100] [--presets paper sarsa adaptive]
"""

import argparse
import random
from contextlib import suppress
from statistics import mean, median

from benchmarks.reporting import heading, progress, row
from benchmarks.sources.presets import bundled

import casemate
from casemate_games import wargus
from casemate_server import embed

CHECKPOINTS = (20, 40, 100, 200)


def run(preset, endless, seed):
    """The rounds played, up to the one that the server refused."""
    history, rounds = [], CHECKPOINTS[-1] if endless else 100
    document = bundled("wargus", preset, discount=wargus.DISCOUNT)
    with embed(document, seed=seed) as planner, suppress(casemate.FailedPrecondition):
        history += wargus.experiment(planner, rounds, endless, random.Random(seed))
    return history


def endless_cell(runs, rounds):
    last = [run[rounds - 1].certainties for run in runs if len(run) >= rounds]
    refused = len(runs) - len(last)
    if not last:
        return "all refused"
    first = sum(q["BuildArmy2"] > q["BuildArmy1"] for q in last) / len(last)
    cell = f"{first:.0%}, {median(max(map(abs, q.values())) for q in last):.2g}"
    return cell + (f" ({refused / len(runs):.0%} refused)" if refused else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--presets", nargs="+", default=["paper", "sarsa", "adaptive"])
    options = parser.parse_args()
    runs = {
        (preset, endless): [run(preset, endless, seed) for seed in progress(range(options.seeds), preset)]
        for preset in options.presets
        for endless in (True, False)
    }

    title = "One endless episode: how often BuildArmy2 ranks first, and the median largest |Q|"
    heading("preset", *(f"{rounds} rounds" for rounds in CHECKPOINTS), "median round of refusal", title=title)
    for preset in options.presets:
        endless = runs[preset, True]
        refused = [len(run) + 1 for run in endless if len(run) < CHECKPOINTS[-1]]
        cells = [endless_cell(endless, rounds) for rounds in CHECKPOINTS]
        row(f"`{preset}`", *cells, f"{median(refused):g}" if refused else "none refused")

    title = "An episode per round: mean certainties after 100 rounds"
    heading("preset", *wargus.CASES, "tries of BuildArmy1: mean, most", title=title)
    row("true value", *(f"{value:.2f}" for value in wargus.true_values().values()), "")
    for preset in options.presets:
        played = runs[preset, False]
        values = [mean(run[99].certainties[case] for run in played) for case in wargus.CASES]
        tries = [sum("BuildArmy1" in each.used for each in run[:100]) for run in played]
        row(f"`{preset}`", *(f"{value:.2f}" for value in values), f"{mean(tries):.1f}, {max(tries)}")


if __name__ == "__main__":
    main()
