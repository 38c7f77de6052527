"""Figures 7 and 8 of the paper, drawn from a run of the experiment."""

import math
from collections.abc import Mapping, Sequence
from html import escape

from plotly.subplots import make_subplots

from casemate_games.wargus import Round

FIGURES = {"Figure 7": ("BuildArmy1", "BuildArmy2"), "Figure 8": ("Attack1", "Attack2")}
ARMIES = {"light army": "#d55e00", "heavy army": "#0072b2"}


def chart(history: Sequence[Round], title: str, subtitle: str, true_values: Mapping[str, float]) -> str:
    """One HTML page, which holds its own copy of Plotly."""
    titles = [f"{name}: {' and '.join(cases)}" for name, cases in FIGURES.items()]
    figure = make_subplots(
        rows=2,
        cols=2,
        shared_xaxes=True,
        row_heights=[0.62, 0.38],
        vertical_spacing=0.06,
        column_titles=titles,
    )
    # On a plain axis, the last rounds of a run that diverges would flatten all the others.
    largest = max((abs(q) for played in history for q in played.certainties.values()), default=0)
    diverged = largest > 100
    rounds = list(range(len(history) + 1))
    for column, cases in enumerate(FIGURES.values(), start=1):
        for case, (army, colour) in zip(cases, ARMIES.items(), strict=True):
            certainty = [0.0] + [played.certainties[case] for played in history]
            eligibility = [0.0] + [played.eligibilities[case] for played in history]
            lines = [(1, f"Q({case})", certainty, "solid"), (2, f"e({case})", eligibility, "solid")]
            if case in true_values:
                lines.append((1, f"true value of {case}", [true_values[case]] * len(rounds), "dot"))
            for row, name, values, dash in lines:
                figure.add_scatter(
                    x=rounds,
                    y=[math.asinh(q) for q in values] if diverged and row == 1 else values,
                    customdata=values,
                    hovertemplate="%{customdata:.3~g}",
                    row=row,
                    col=column,
                    name=name,
                    mode="lines",
                    line={"color": colour, "dash": dash},
                    legendgroup=army,
                    legendgrouptitle_text=army,
                    showlegend=row == 1,
                )
    figure.update_yaxes(title_text="certainty Q", row=1, col=1)
    figure.update_yaxes(title_text="eligibility e", row=2, col=1)
    figure.update_yaxes(rangemode="nonnegative", row=2)
    if diverged:
        powers = range(1, int(math.log10(largest)) + 2, 2)
        ticks = [0, *(sign * 10**power for power in powers for sign in (-1, 1))]
        labels = [f"{tick:.2g}".replace("e+0", "e") for tick in ticks]
        figure.update_yaxes(tickvals=list(map(math.asinh, ticks)), ticktext=labels, row=1)
        figure.update_yaxes(title_text="certainty Q (logarithmic both ways)", row=1, col=1)
    figure.update_xaxes(title_text="round", row=2)
    figure.update_layout(
        template="plotly_white",
        title={"text": escape(title), "subtitle": {"text": escape(subtitle)}},
        hovermode="x unified",
        margin={"t": 120},
    )
    page: str = figure.to_html(include_plotlyjs=True, config={"displaylogo": False})
    return page
