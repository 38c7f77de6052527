"""Ratios of regret, and learning curves."""

from pathlib import Path

import numpy as np
import plotly.graph_objects as go
from benchmarks.learning.runner import OURS
from benchmarks.reporting import margin
from plotly.colors import qualitative
from plotly.subplots import make_subplots

# By task and learner: the regret in each tenth of a run, one row a seed.
Results = dict[str, dict[str, np.ndarray]]


def ratio(pairs: list[tuple[np.ndarray, np.ndarray]]) -> str:
    """The geometric mean over tasks of one mean regret over another, with a bootstrap's 95% interval."""
    rng, logs = np.random.default_rng(0), []
    for theirs, ours in pairs:
        seeds = min(len(theirs), len(ours))
        drawn = np.vstack([np.arange(seeds), rng.integers(seeds, size=(2000, seeds))])
        logs.append(np.log(theirs.sum(axis=1)[drawn].mean(axis=1) / ours.sum(axis=1)[drawn].mean(axis=1)))
    means = np.exp(np.mean(logs, axis=0))
    return "{:.2f} ({:.2f} to {:.2f})".format(means[0], *np.quantile(means[1:], [0.025, 0.975]))


def plot(results: Results, path: Path) -> None:
    rows = -(-len(results) // 3)
    figure = make_subplots(rows, 3, subplot_titles=list(results), vertical_spacing=0.35 / rows)
    colours: dict[str, str] = {}
    for place, learners in enumerate(results.values()):
        for name, tenths in learners.items():
            is_new = name not in colours
            colours.setdefault(name, qualitative.Dark24[len(colours)])
            totals = np.pad(tenths.cumsum(axis=1), [(0, 0), (1, 0)])
            line = go.Scatter(
                x=np.linspace(0, 100, totals.shape[1]),
                y=totals.mean(axis=0),
                error_y={"array": margin(totals), "thickness": 0.5, "width": 0},
                line={"color": colours[name], "width": 4 if name == OURS else 1.5},
                mode="lines",
                name=name,
                legendgroup=name,
                showlegend=is_new,
            )
            figure.add_trace(line, row=place // 3 + 1, col=place % 3 + 1)
    title = "Total regret through a run, with 95% intervals. Lower is better."
    figure.update_xaxes(ticksuffix="%")
    figure.update_layout(title=title, template="plotly_white", height=280 * rows + 150)
    figure.write_html(path)
