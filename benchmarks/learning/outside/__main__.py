"""How much Casemate and its peers lose while they learn games that others wrote.

    pip install -e ".[bench]"
    python -m benchmarks.learning.outside [--games pig leduc] [--seeds 4]

Casemate plays, and the others' runs are read from results.csv.
"""

import argparse

from benchmarks.learning import report
from benchmarks.learning.outside import tables
from benchmarks.learning.outside.games import DEVELOPMENT, GAMES
from benchmarks.learning.outside.learners import PEERS, RESULTS, run_of
from benchmarks.learning.runner import OURS, RELEASE, Runner, make_parser
from benchmarks.reporting import progress

LEARNERS = [OURS, RELEASE, *PEERS, "chance"]


def read_options(arguments: list[str] | None) -> argparse.Namespace:
    parser = make_parser(__doc__, LEARNERS, seeds=4)
    add = parser.add_argument
    add("--games", nargs="+", choices=GAMES, metavar="GAME", help=f"of {', '.join(GAMES)}")
    add("--set-aside", action="store_true", help="let Casemate play the games set aside, once it is frozen")
    add("--ablation", action="store_true", help="also play without each of the default learner's methods")
    options = parser.parse_args(arguments)
    allowed = GAMES.values() if options.set_aside or OURS not in options.learners else DEVELOPMENT
    options.games = [GAMES[name] for name in options.games] if options.games else list(allowed)
    if refused := [entry.name for entry in options.games if entry not in allowed]:
        parser.error(f"set aside until the learner is frozen: {', '.join(refused)}. Then add --set-aside")
    return options


def collect(runner: Runner, options: argparse.Namespace, learners: list[str]) -> tables.Runs:
    """Seed by seed, so that an interrupted command leaves every game with as many."""
    runs: tables.Runs = {entry.name: {} for entry in options.games}
    trials = [
        (who, game, seed) for seed in range(options.seeds) for game in options.games for who in learners
    ]
    for learner, entry, seed in progress(trials, "Playing"):
        if run := run_of(runner, learner, entry, seed):
            runs[entry.name].setdefault(learner, []).append(run)
    return runs


def main(arguments: list[str] | None = None) -> None:
    options = read_options(arguments)
    runner = Runner(options, RESULTS, __package__)
    runs = collect(runner, options, LEARNERS)
    tables.show_scores(runs)
    tables.show_ratios(runs)
    tables.show_gaps(runs)
    if options.curves:
        report.plot(tables.curves(runs), options.curves)
    if options.ablation and OURS in runner.playing:
        from casemate_server.learning.default import METHODS

        lacking = {}
        for method in METHODS:
            runner.default = options.default | {"methods": [other for other in METHODS if other != method]}
            lacking[method] = collect(runner, options, [OURS])
        tables.show_ablation(runs, lacking)


if __name__ == "__main__":
    main()
