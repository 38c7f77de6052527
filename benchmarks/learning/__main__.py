"""How much Casemate and its peers lose while they learn tasks whose optimum is known.

    pip install -e ".[bench]"
    python -m benchmarks.learning [matches] [tables] [control] [long-games] [rounds] [abilities]

Casemate plays, and the others' runs are read from results.csv. For third-party games, see
python -m benchmarks.learning.outside.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from benchmarks.learning import report
from benchmarks.learning.abilities import ABILITIES
from benchmarks.learning.gym_tasks import CONTROL, TABLES
from benchmarks.learning.long_games import LONG_GAMES
from benchmarks.learning.matches import MATCHES
from benchmarks.learning.ours import Casemate
from benchmarks.learning.peers import PEERS
from benchmarks.learning.records import Run, Settings, best_settings, timed
from benchmarks.learning.rounds import Rounds
from benchmarks.learning.runner import OURS, RELEASE, Runner, make_parser
from benchmarks.reporting import heading, interval, margin, progress, row

RESULTS = Path(__file__).with_name("results.csv")
FAMILIES: dict[str, list[Any]] = {
    "matches": MATCHES,
    "tables": TABLES,
    "control": CONTROL,
    "long-games": LONG_GAMES,
    "rounds": [Rounds()],
    "abilities": ABILITIES,
}
SARSA_PRESET = "sarsa-preset"
LEARNERS = [OURS, RELEASE, *dict.fromkeys(name for peers in PEERS.values() for name in peers), SARSA_PRESET]
# Peers choose their settings on these. Every reported figure comes from other seeds.
TUNING_SEEDS = (0, 1, 2)
FIRST_REPORT_SEED = 100


def play(task: Any, learner: str, peer: Any, settings: Settings, seed: int) -> Run:
    if peer:
        return timed(lambda: (task.play(peer(task, seed, **settings), seed), 0))
    with Casemate(task, seed, settings, **{"preset": "sarsa"} if learner == SARSA_PRESET else {}) as casemate:
        return timed(lambda: (task.play(casemate, seed), casemate.decisions))


def compare(runner: Runner, task: Any, peers: dict[str, Any], seeds: int) -> dict[str, np.ndarray]:
    found = {}
    for learner in (OURS, RELEASE, *peers, SARSA_PRESET):
        peer = peers.get(learner)

        def tune(trial: Any, grid: Any = peer.GRID if peer else ({},)) -> Settings:
            return best_settings(grid, lambda *each: trial(*each).tenths.sum(), TUNING_SEEDS, keep=1 / 2)

        runs = [
            runner.run(task.name, learner, FIRST_REPORT_SEED + seed, partial(play, task, learner, peer), tune)
            for seed in progress(range(seeds), f"{task.name}: {learner}")
        ]
        if any(runs):
            found[learner] = np.array([run.tenths for run in runs if run])
    return found


def show(family: str, results: report.Results) -> None:
    def cell(tenths: np.ndarray) -> str:
        totals = tenths.sum(axis=1)
        figure = f"{totals.mean():.0%} ± {100 * margin(totals):.0f}" if is_ability else interval(totals)
        return f"{figure} ({len(totals)})"

    is_ability = family == "abilities"
    learners = [name for name in LEARNERS if any(name in found for found in results.values())]
    figure = "how often the best plan is chosen" if is_ability else "regret"
    heading("task", *learners, title=f"{family}: {figure}, with 95% intervals (seeds)")
    for task in FAMILIES[family]:
        found = results[task.name]
        cells = (cell(found[name]) if name in found else "" for name in learners)
        row(task.scored if is_ability else task.name, *cells)
    if learners[1:] and not is_ability:
        ours, *rivals = learners
        pairs = [
            [(of[name], of[ours]) for of in results.values() if {name, ours} <= set(of)] for name in rivals
        ]
        row(f"**theirs over {ours}'s**", "", *(report.ratio(each) if each else "" for each in pairs))


def main() -> None:
    parser = make_parser(__doc__, LEARNERS, seeds=10)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(FAMILIES)}; by default all")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(FAMILIES):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    runner, curves = Runner(options, RESULTS, __package__), {}
    for family in options.parts or FAMILIES:
        peers = PEERS.get(family, {})
        results = {task.name: compare(runner, task, peers, options.seeds) for task in FAMILIES[family]}
        show(family, results)
        curves |= {} if family == "abilities" else results
    if options.curves and curves:
        report.plot(curves, options.curves)


if __name__ == "__main__":
    main()
