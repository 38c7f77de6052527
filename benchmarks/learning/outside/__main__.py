"""How much Casemate and its peers lose while they learn games that others wrote.

    pip install -e ".[bench]"
    python -m benchmarks.learning.outside [--games pig leduc] [--seeds 4]

Casemate plays, and the others' runs are read from results.csv. `--learners` names who plays: a peer
plays only the runs that the file lacks, and adds them to it.
"""

import argparse
import json
from contextlib import suppress
from functools import partial
from pathlib import Path

from benchmarks.learning import release
from benchmarks.learning.outside import tables
from benchmarks.learning.outside.entry import Entry
from benchmarks.learning.outside.games import DEVELOPMENT, GAMES, SET_ASIDE
from benchmarks.learning.outside.learners import PEERS, RESULTS, peer_run, play_casemate, plays
from benchmarks.learning.outside.tables import OURS
from benchmarks.learning.records import Missing, Records, Run
from benchmarks.learning.release import RELEASE
from benchmarks.reporting import progress

LEARNERS = [OURS, RELEASE, *PEERS, "chance"]


def read_options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--games", nargs="+", choices=GAMES, metavar="GAME", help=f"of {', '.join(GAMES)}")
    add("--seeds", type=int, default=4, help="how many; by default 4")
    add("--learners", nargs="*", choices=LEARNERS, default=[OURS], help="with none, the file is only shown")
    add(
        "--set-aside",
        action="store_true",
        help="let Casemate play the games set aside: only once it is frozen",
    )
    add("--python", metavar="PATH", help="an interpreter that has the release installed")
    add(
        "--default",
        type=json.loads,
        default={},
        metavar="JSON",
        help="arguments for Casemate's default learner",
    )
    add(
        "--keep", type=Path, metavar="CSV", help="keep Casemate's runs here too, and play only those it lacks"
    )
    options = parser.parse_args(arguments)
    allowed = GAMES.values() if options.set_aside or OURS not in options.learners else DEVELOPMENT
    options.games = [GAMES[name] for name in options.games] if options.games else list(allowed)
    if refused := [entry.name for entry in SET_ASIDE if entry in options.games and entry not in allowed]:
        parser.error(f"set aside until the learner is frozen: {', '.join(refused)}. Then add --set-aside")
    if RELEASE in options.learners and not options.python:
        parser.error("the release needs --python")
    return options


def main(arguments: list[str] | None = None) -> None:
    options = read_options(arguments)
    if release.is_running():
        options.learners = [RELEASE]
    elif RELEASE in options.learners:
        release.run(options.python, __package__)
    records, own = Records(RESULTS), Records(options.keep)

    def run(learner: str, entry: Entry, seed: int) -> Run:
        may_play = learner in options.learners
        if learner not in (OURS, RELEASE):
            return peer_run(records, learner, entry, seed, may_play)
        kept, default = (own, options.default) if learner == OURS else (records, {})
        play = partial(play_casemate, entry, seed, **default) if may_play else None
        return kept.get(entry.name, learner, default, seed, play)

    runs: tables.Runs = {entry.name: {} for entry in options.games}
    trials = [
        (who, entry, seed) for seed in range(options.seeds) for entry in options.games for who in LEARNERS
    ]
    for learner, entry, seed in progress([trial for trial in trials if plays(*trial[:2])], "Playing"):
        with suppress(Missing):
            found = run(learner, entry, seed)
            runs[entry.name].setdefault(learner, []).append(found)
    if not release.is_running():
        tables.show_scores(runs)
        tables.show_ratios(runs, OURS if any(OURS in found for found in runs.values()) else RELEASE)


if __name__ == "__main__":
    main()
