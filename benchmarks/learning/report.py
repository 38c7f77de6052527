"""Ratios of regret, and learning curves."""

from pathlib import Path

import numpy as np
import plotly.graph_objects as go
from benchmarks.reporting import margin
from plotly.subplots import make_subplots

# By task and learner: the regret of each episode, one row a seed.
Results = dict[str, dict[str, np.ndarray]]
OURS = "Casemate"
_COLOURS = {
    OURS: "0,114,178",
    "sarsa preset": "150,150,150",
    "LinUCB": "0,158,115",
    "Vowpal Wabbit": "213,94,0",
    "tabular": "230,159,0",
}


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
    listed = set()
    for place, learners in enumerate(results.values()):
        where = {"row": place // 3 + 1, "col": place % 3 + 1}
        for name, episodes in learners.items():
            totals = episodes.cumsum(axis=1)
            x = np.linspace(0, totals.shape[1] - 1, 60).astype(int)
            mean, half = totals.mean(axis=0)[x], margin(totals)[x]
            colour = _COLOURS.get(name, "204,121,167")
            band = {
                "x": np.r_[x, x[::-1]] + 1,
                "y": np.r_[mean + half, (mean - half)[::-1]],
                "fill": "toself",
            }
            quiet = {"mode": "none", "showlegend": False, "hoverinfo": "skip", "legendgroup": name}
            figure.add_trace(go.Scatter(**band, **quiet, fillcolor=f"rgba({colour},0.2)"), **where)
            line = {"line_color": f"rgb({colour})", "legendgroup": name, "showlegend": name not in listed}
            figure.add_trace(go.Scatter(x=x + 1, y=mean, name=name, **line), **where)
            listed.add(name)
    title = "Total regret by episode, with 95% intervals. Lower is better."
    figure.update_layout(title=title, template="plotly_white", height=280 * rows + 150)
    figure.write_html(path)
