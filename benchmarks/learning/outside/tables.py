"""The benchmark's report: scores, and ratios of regret."""

from collections.abc import Sequence

import numpy as np
from benchmarks.learning.outside.entry import Entry
from benchmarks.learning.outside.games import DEVELOPMENT, FIRST_EIGHT, GAMES, SET_ASIDE
from benchmarks.learning.outside.learners import PEERS, plays
from benchmarks.learning.records import PARTS, Run
from benchmarks.learning.report import Results
from benchmarks.learning.runner import OURS, RELEASE
from benchmarks.reporting import Estimate, geometric_mean, heading, mean_of, ratio_of, row

# By game and learner, one run for each seed.
Runs = dict[str, dict[str, list[Run]]]
_GROUPS = {
    "the first eight games": FIRST_EIGHT,
    "the development games": DEVELOPMENT,
    "the games set aside": SET_ASIDE,
    "all games": list(GAMES.values()),
}


def score(entry: Entry, runs: Sequence[Run]) -> Estimate:
    return mean_of([run.tenths.sum() / entry.matches for run in runs])


def regret(entry: Entry, runs: Sequence[Run]) -> Estimate:
    """What a match loses against the best known score, on average over the run.

    It counts as at least its standard error, or else a lucky run could make a ratio as large as any.
    """
    mean, error = score(entry, runs)
    return Estimate(np.fmax(entry.best - mean, error), error)


def show_scores(runs: Runs) -> None:
    learners = list(dict.fromkeys(name for found in runs.values() for name in found))
    title = "Mean score of a match, learning included, ± its standard error (seeds)"
    heading("game", *learners, "best known", title=title)
    for name, found in runs.items():
        entry = GAMES[name]
        style = ".3f" if abs(entry.best) < 3 else ".1f"
        cells = {who: f"{score(entry, each):{style}} ({len(each)})" for who, each in found.items()}
        row(name, *(cells.get(who, "") for who in learners), entry.best)


def curves(runs: Runs) -> Results:
    return {
        name: {
            who: GAMES[name].best * GAMES[name].matches / PARTS - np.array([run.tenths for run in each])
            for who, each in found.items()
            if who != "chance"
        }
        for name, found in runs.items()
    }


def show_ratios(runs: Runs) -> None:
    """Without runs of Casemate's, the release stands in its place."""
    ours = OURS if any(OURS in found for found in runs.values()) else RELEASE
    columns = (f"{RELEASE}'s over ours", "best peer's over ours")
    heading("game", "our regret", *columns, "best peer", "CPU ms a decision", title=f"Regret of: {ours}")
    ratios: list[dict[str, Estimate]] = [{}, {}]
    for name, found in runs.items():
        if ours in found:
            regrets = {who: regret(GAMES[name], each) for who, each in found.items()}
            peer = min(PEERS.keys() & regrets.keys(), key=regrets.__getitem__, default="")
            for column, rival in zip(ratios, (RELEASE, peer), strict=True):
                if rival in regrets and rival != ours:
                    column[name] = ratio_of(regrets[rival], regrets[ours])
            # The median, since a process's first run also compiles.
            cpu = 1000 * np.median([run.cpu_seconds / run.decisions for run in found[ours]])
            cells = (f"{column[name]:.2f}" if name in column else "" for column in ratios)
            row(name, f"{regrets[ours]:.3f}", *cells, peer, f"{cpu:.2f}")
    shown = []
    for title, entries in _GROUPS.items():
        names = [entry.name for entry in entries if ours in runs.get(entry.name, ())]
        if names and names not in shown:
            shown.append(names)
            part = f", {len(names)} of {len(entries)}" * (len(names) < len(entries))
            cells = (_summary([column[name] for name in names if name in column]) for column in ratios)
            row(f"**geometric mean: {title}{part}**", "", *cells, "", "")


def show_gaps(runs: Runs) -> None:
    """A peer that is missing would flatter Casemate."""
    for who in (RELEASE, *PEERS):
        if games := [name for name, found in runs.items() if plays(who, GAMES[name]) and who not in found]:
            print(f"\nNo runs of {who} are on file for: {', '.join(games)}. Add them with --learners {who}.")


def _summary(ratios: list[Estimate]) -> str:
    return f"**{geometric_mean(ratios):.2f}**, lowest {min(ratios).value:.2f}" if ratios else ""


def show_ablation(whole: Runs, lacking: dict[str, Runs]) -> None:
    """`lacking` has the runs without each method."""
    title = "Regret without a method, over the whole learner's. Above 1, the method pays."
    heading("game", *lacking, title=title)
    ratios = {
        name: [
            ratio_of(*(regret(GAMES[name], of[name][OURS]) for of in (runs, whole)))
            for runs in lacking.values()
        ]
        for name in whole
    }
    for name, found in ratios.items():
        row(name, *(f"{ratio:.2f}" for ratio in found))
    row("**geometric mean**", *(_summary(list(column)) for column in zip(*ratios.values(), strict=True)))
