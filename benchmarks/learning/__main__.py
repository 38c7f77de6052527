"""How much Casemate and its peers lose while they learn.

    pip install -e ".[bench]"
    python -m benchmarks.learning [matches] [tables] [control] [contests] [abilities] [ablation]

Peers choose their settings on the tuning seeds. Every figure comes from other seeds.
"""

import argparse
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from benchmarks.learning import report
from benchmarks.learning.abilities import ABILITIES
from benchmarks.learning.ablations import ABLATIONS
from benchmarks.learning.contests import CONTESTS
from benchmarks.learning.gym_tasks import CONTROL, TABLES
from benchmarks.learning.matches import MATCHES
from benchmarks.learning.ours import Casemate
from benchmarks.learning.peers import PEERS
from benchmarks.learning.report import OURS, Results
from benchmarks.learning.rounds import Rounds
from benchmarks.learning.trials import FIRST_REPORT_SEED, best_settings, peer_regrets
from benchmarks.reporting import heading, interval, margin, progress, row

TASKS: dict[str, Any] = {
    task.name: task for task in (*MATCHES, *TABLES, *CONTROL, *CONTESTS, *ABILITIES, Rounds())
}
PARTS = [*PEERS, "abilities", "ablation"]
SARSA = "sarsa preset"


def over_seeds(label: str, count: int, run: Callable[[int], Any]) -> np.ndarray:
    seeds = range(FIRST_REPORT_SEED, FIRST_REPORT_SEED + count)
    return np.array([run(seed) for seed in progress(seeds, label)])


def play(name: str, seed: int, **learning: Any) -> Any:
    task = TASKS[name]
    learner = Casemate(task, seed, **learning)
    return task.share(learner, seed) if task in ABILITIES else task.play(learner, seed)


played = cache(play)


def compare(task: Any, seeds: int) -> dict[str, np.ndarray]:
    found = {OURS: over_seeds(f"{task.name}: {OURS}", seeds, lambda seed: played(task.name, seed))}
    for name, peer in PEERS[task.family].items():
        found[name] = over_seeds(
            f"{task.name}: {name}",
            seeds,
            lambda seed, peer=peer: peer_regrets(task, peer, best_settings(task, peer), seed),
        )
    # It is far behind and slow to finish its episodes, so fewer seeds do.
    found[SARSA] = over_seeds(
        f"{task.name}: {SARSA}", min(seeds, 3), lambda seed: play(task.name, seed, preset="sarsa")
    )
    return found


def show_family(family: str, seeds: int) -> Results:
    tasks = [task for task in TASKS.values() if getattr(task, "family", "") == family]
    results, rivals = {task.name: compare(task, seeds) for task in tasks}, [*PEERS[family], SARSA]
    heading(f"regret, {seeds} seeds", OURS, *rivals)
    for task in tasks:
        regrets = (interval(episodes.sum(axis=1)) for episodes in results[task.name].values())
        row(task.name + " (held out)" * task.held_out, *regrets)
    for label, held_out in (("tuning tasks", {False}), ("held-out tasks", {True}), ("all", {False, True})):
        chosen = [results[task.name] for task in tasks if task.held_out in held_out]
        ratios = [report.ratio([(each[rival], each[OURS]) for each in chosen]) for rival in rivals]
        row(f"**theirs over ours, {label}**", "", *ratios)
    return results


def percent(shares: np.ndarray) -> str:
    return f"{shares.mean():.0%} ± {100 * margin(shares):.0f}"


def show_abilities(seeds: int) -> None:
    heading(f"{seeds} seeds", "best plan chosen")
    for each in ABILITIES:
        row(
            each.scored,
            percent(over_seeds(each.name, seeds, lambda seed, each=each: played(each.name, seed))),
        )


def show_ablation(seeds: int) -> None:
    def scores(names: tuple[str, ...], run: Callable[[str, int], Any]) -> list[np.ndarray]:
        # The long tasks get half as many seeds.
        counts = [max(2, seeds // 2) if TASKS[name] in TABLES + CONTROL else seeds for name in names]
        return [
            over_seeds(name, count, lambda seed, name=name: run(name, seed))
            for name, count in zip(names, counts, strict=True)
        ]

    heading("without", "tasks", "regret over the whole learner's")
    for without, names, removal in ABLATIONS:
        whole = scores(names, played)
        with removal:
            lacking = scores(names, play)
        if TASKS[names[0]] in ABILITIES:
            effect = f"best plan chosen {percent(lacking[0])}, from {percent(whole[0])}"
        else:
            effect = report.ratio(list(zip(lacking, whole, strict=True)))
        row(without, ", ".join(names), effect)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--seeds", type=int, default=10, help="the ablation uses at most 4")
    parser.add_argument("--curves", type=Path, default=Path("learning-curves.html"))
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    results: Results = {}
    for part in options.parts or PARTS:
        if part in PEERS:
            results |= show_family(part, options.seeds)
            report.plot(results, options.curves)
        elif part == "abilities":
            show_abilities(options.seeds)
        else:
            show_ablation(min(options.seeds, 4))
    if results:
        overall = report.ratio([(each[SARSA], each[OURS]) for each in results.values()])
        print(f"\nThe sarsa preset's regret over ours, on these {len(results)} tasks: {overall}")
        print(f"Learning curves are in {options.curves}.")


if __name__ == "__main__":
    main()
