"""Fits the default learner's methods to the log."""

from dataclasses import dataclass

import numpy as np

from casemate_server.learning.default import terms
from casemate_server.learning.default.basis import Candidates, candidates, with_kernel
from casemate_server.learning.default.effects import EffectsConfig, fit_effects
from casemate_server.learning.default.kernel import KernelConfig
from casemate_server.learning.default.linear import merge
from casemate_server.learning.default.model import Blank, ExplorationConfig, Fitted
from casemate_server.learning.default.regression import RegressionConfig
from casemate_server.learning.default.relevance import Design, RelevanceConfig, find_prior
from casemate_server.learning.default.returns import discounted_sums, endless_return
from casemate_server.learning.default.rows import Rows, sort_rows
from casemate_server.learning.default.terms import TermsConfig
from casemate_server.learning.default.values import ValuesConfig, fit_values
from casemate_server.learning.protocol import Floats, Model, Play

METHODS = ("linear", "kernel", "effects", "table")


@dataclass(frozen=True)
class Default:
    methods: tuple[str, ...] = METHODS
    terms: TermsConfig = TermsConfig()
    kernel: KernelConfig = KernelConfig()
    relevance: RelevanceConfig = RelevanceConfig()
    regression: RegressionConfig = RegressionConfig()
    effects: EffectsConfig = EffectsConfig()
    values: ValuesConfig = ValuesConfig()
    exploration: ExplorationConfig = ExplorationConfig()

    def fit(self, play: Play) -> Model:
        scale = float(np.abs(play.reward).max(initial=0)) or max(map(abs, play.reward_range)) or 1.0
        if not play.weight.any():
            return Blank(play.initial_value, scale)
        rows = sort_rows(play, scale)
        returns = discounted_sums(
            rows, rows.reward + rows.truncated * play.gamma * endless_return(rows, play.gamma)
        )
        bounds = min(returns.min(), 0), max(returns.max(), 0)
        found = self._candidates(play, rows, returns)
        design = Design(found, found.basis.at(rows.points), rows.blocks, rows.weight, rows.following)
        offered = np.ascontiguousarray(play.offered[rows.order].T)
        effects = fit_effects(rows, design, self.effects) if 'effects' in self.methods else []
        values = fit_values(
            rows, design, effects, offered, returns, bounds, self.values, self.relevance, self.regression
        )
        return Fitted(merge(values, found.basis, rows, play.plan_counts), scale, bounds, self.exploration)

    def _candidates(self, play: Play, rows: Rows, returns: Floats) -> Candidates:
        factors = terms.find_factors(play.inputs, rows.points, self.terms)
        ranking = list(range(len(factors.variables)))
        found = candidates(factors, terms.single_groups(factors, ranking, self.terms))
        if not ranking or len(returns) < 12:
            return found
        design = Design(found, found.basis.at(rows.points), rows.blocks, rows.weight, rows.following)
        relevance = find_prior(design, returns, self.relevance, 1.0).relevance
        at_once = rows.reward * ~rows.terminal
        if np.ptp(at_once):
            relevance = np.maximum(relevance, find_prior(design, at_once, self.relevance, 0.0).relevance)
        ranking = np.argsort(-relevance, kind="stable").tolist()
        groups = terms.single_groups(factors, ranking, self.terms) + terms.pair_groups(
            factors, ranking, self.terms
        )
        found = candidates(factors, groups)
        if "kernel" not in self.methods:
            return found
        count = min(self.kernel.most_centres, len(returns), int(4 * len(returns) ** 0.5))
        centres = play.points[np.linspace(0, len(returns) - 1, count).astype(np.int64)]
        return with_kernel(found, centres, relevance, self.kernel)
