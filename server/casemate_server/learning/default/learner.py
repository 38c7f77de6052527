"""Fits the default learner's methods to the log."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from casemate_server.learning.default.change import ChangeConfig
from casemate_server.learning.default.effects import EffectsConfig, fit_effects
from casemate_server.learning.default.kernel import KernelConfig
from casemate_server.learning.default.linear import merge
from casemate_server.learning.default.model import Blank, ExplorationConfig, Fitted
from casemate_server.learning.default.regression import RegressionConfig
from casemate_server.learning.default.relevance import RelevanceConfig
from casemate_server.learning.default.returns import (
    decisions_by_branch,
    discounted_sums,
    endless_return,
    fruitless_share,
    stalled_share,
    without_stale_returns,
)
from casemate_server.learning.default.rows import Rows, sort_rows
from casemate_server.learning.default.screening import design_of, screen, widen, with_steps
from casemate_server.learning.default.table import TableConfig
from casemate_server.learning.default.tabulation import number_situations, tabulate
from casemate_server.learning.default.terms import TermsConfig, find_factors
from casemate_server.learning.default.values import PolicyIteration, ValuesConfig
from casemate_server.learning.protocol import Floats, Model, Play

METHODS = ("linear", "kernel", "effects", "table")


@dataclass(frozen=True)
class Default:
    """`methods` is any of `METHODS`. With none, a plan has one value for all situations."""

    methods: tuple[str, ...] = METHODS
    terms: TermsConfig = field(default_factory=TermsConfig)
    kernel: KernelConfig = field(default_factory=KernelConfig)
    relevance: RelevanceConfig = field(default_factory=RelevanceConfig)
    regression: RegressionConfig = field(default_factory=RegressionConfig)
    effects: EffectsConfig = field(default_factory=EffectsConfig)
    values: ValuesConfig = field(default_factory=ValuesConfig)
    table: TableConfig = field(default_factory=TableConfig)
    change: ChangeConfig = field(default_factory=ChangeConfig)
    exploration: ExplorationConfig = field(default_factory=ExplorationConfig)

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.methods) - set(METHODS)):
            raise ValueError(f"unknown method {unknown[0]!r}; the methods are {', '.join(METHODS)}")

    def fit(self, play: Play) -> Model:
        play = without_stale_returns(play)
        # Everything is measured in the largest reward, so that scaling the rewards changes no choice.
        scale = float(np.abs(play.reward).max(initial=0)) or max(map(abs, play.reward_range)) or 1.0
        if not play.weight.any():
            return Blank(play.initial_value, scale)
        rows = sort_rows(play, scale)
        unfinished = rows.truncated * play.gamma * endless_return(rows, play.gamma)
        returns = discounted_sums(rows, rows.reward + unfinished)
        bounds = min(returns.min(), 0.0), max(returns.max(), 0.0)

        # The effects need some function of the features to look ahead with.
        linear = "linear" in self.methods or ("effects" in self.methods and "kernel" not in self.methods)
        kernel = self.kernel if "kernel" in self.methods else None
        factors = find_factors(play.inputs if linear or kernel else (), rows.points, self.terms)
        screening = screen(rows, factors, returns, self.terms, self.relevance, self.change)
        rows = rows._replace(weight=rows.weight * screening.kept)
        if linear:
            factors = with_steps(rows, factors, screening.relevance, returns, self.terms)
        design = design_of(rows, widen(play.points, factors, screening, linear, self.terms, kernel))

        effects = fit_effects(rows, design, self.effects) if "effects" in self.methods else []
        iteration = PolicyIteration(
            rows, design, effects, bounds, self.values, self.relevance, self.regression
        )
        stalled, seeking = stalled_share(rows), _seeking(play, rows, self.exploration)
        situations = number_situations(play, rows) if "table" in self.methods else None
        values = iteration.run(
            returns, max(stalled, seeking * fruitless_share(rows)), situations.repeats if situations else 0.0
        )
        model = merge(values, design.candidates.basis, rows, play.plan_counts, play.initial_value / scale)
        table = situations and tabulate(play, rows, situations, model, values, bounds, self.table)
        lengths = decisions_by_branch(play)
        dither = _dither(rows, values.lead, lengths, self.exploration)
        dither += self.exploration.search * seeking * stalled
        # The table's own search is systematic, and chance would only disturb it.
        dither *= 1 - (table.independence if table else 0.0)
        return Fitted(model, table, scale, bounds, lengths, dither, self.exploration, self.change)


def _seeking(play: Play, rows: Rows, config: ExplorationConfig) -> float:
    """How far to believe in a gain that the rewards' range allows, while none has been seen."""
    losses = np.count_nonzero(rows.terminal & (rows.reward < 0))
    return float((play.reward_range[1] > 0 >= play.reward.max()) / (1 + losses / config.search_lasts) ** 2)


def _dither(rows: Rows, lead: Floats, lengths: Floats, config: ExplorationConfig) -> Floats:
    """By goal, the spread that does not depend on a value's uncertainty."""
    found, played = np.zeros(len(lengths)), rows.goal[rows.blocks.goal_edges[:-1]]
    found[played] = lead
    branches = np.count_nonzero(rows.discount == 0)
    found *= config.dither * lengths / (lengths + config.dither_length) / (1 + branches / config.dither_lasts)
    return found


# Each method alone, for a case base's `learner` setting.
Linear, Kernel, Effects, Table = (partial(Default, (method,)) for method in METHODS)
