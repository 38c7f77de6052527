"""The linear and kernel methods."""

import numpy as np
import pytest
from method_support import design, log, numbers

from casemate_server.learning.default.basis import Basis
from casemate_server.learning.default.interactions import interaction_scores
from casemate_server.learning.default.kernel import KernelConfig, nystroem
from casemate_server.learning.default.regression import Regression, RegressionConfig
from casemate_server.learning.default.relevance import Prior, RelevanceConfig, find_prior
from casemate_server.learning.default.steps import best_split
from casemate_server.learning.default.terms import TermsConfig, find_factors
from casemate_server.learning.protocol import Input


def main_terms(inputs, sample, points):
    factors = find_factors(inputs, np.array(sample, float), TermsConfig())
    return Basis(factors, factors.on_main_factors()[0]).at(np.array(points, float)).T


def test_a_number_is_centred_scaled_and_capped():
    # The variance is 1/4 and the extent 1, so the spread is the root of 1/8 + 1/24.
    found = main_terms(numbers(1), [[0], [1]], [[0.5], [1], [1e300], [np.nan]])
    assert found[:, 0] == pytest.approx([0, 0.5 * 6**0.5, 4, 0])


def test_a_set_has_a_term_for_each_member_and_one_for_being_missing():
    feature = Input("has", 0, 1.0, symbols=(("bow",), ("axe", "bow"), ()))
    found = main_terms((feature,), [[0], [1], [2], [2], [np.nan]], [[1], [7], [np.nan]])
    assert found == pytest.approx(np.array([[-0.4, 1, 1.5], [-0.4, -1, -0.5], [1.6, 0, 0]]))


def test_the_kernel_is_rational_quadratic_and_its_terms_are_orthonormal():
    centres = np.array([[-1, 0, 1]], np.float32)
    # The mean squared distance is 4/3, so at this width the length scale is 1.
    kernel, values = nystroem(centres, np.ones(1), KernelConfig(width=0.75))
    assert kernel.similarities(centres)[0] == pytest.approx([1, 1 / 4, 1 / 25])
    terms = np.empty((len(values), 3), np.float32)
    kernel.at(centres, terms)
    assert terms @ terms.T / 3 == pytest.approx(np.eye(2), abs=1e-5)
    assert values[0] == pytest.approx((1 - 1 / 25) / 3)


def test_each_plan_is_shrunk_towards_what_the_plans_share():
    rows, found = design(log([0, 0, 0, 1, 1, 1], [1, 1, 1, -1, -1, -1]))
    one = np.ones(1)
    prior = Prior(np.ones((1, 2, 1)), one, one, one, one, one)
    regression = Regression(found, prior, RegressionConfig())
    shared, own = regression.solve(rows.reward)
    # Three outcomes against a prior that is worth one.
    assert (shared.item(), *own.ravel()) == pytest.approx((0, 0.75, -0.75), abs=1e-3)
    assert regression.own_root.ravel() ** 2 == pytest.approx([0.25, 0.25], abs=1e-3)


def test_only_the_variable_that_matters_is_found_relevant():
    chance = np.random.default_rng(0)
    points, plan = chance.random((400, 6)), chance.integers(2, size=400)
    rows, found = design(
        log(plan, (points[:, 2] - 0.5) * (2 * plan - 1) + chance.normal(0, 0.3, 400), points)
    )
    prior = find_prior(found, rows.reward, RelevanceConfig(), 1.0)
    assert prior.relevance[2] > 0.99 and np.delete(prior.relevance, 2).max() < 0.5
    assert prior.noise == pytest.approx([0.09], rel=0.2)


def test_a_step_is_found_between_the_rows_on_its_two_sides():
    values, blocks = np.tile(np.arange(20.0), 2), np.repeat([0, 1], 20)
    target = np.where(values > 7, 1.0, -1.0) * (2 * blocks - 1)
    assert best_split(values, blocks, np.ones(40), target) == pytest.approx((7.5, 0), abs=0.05)
    assert best_split(values, blocks, np.ones(40), values % 2) is None


def test_a_pure_interaction_stands_out():
    values = np.array([[1, 1, -1, -1] * 8, [1, -1] * 16, [1] * 16 + [-1] * 16], np.float32)
    found = interaction_scores(values, np.arange(3), values[0] * values[1], np.array([0, 32]))
    # The statistic is 32, with one degree of freedom.
    assert found == pytest.approx(np.array([[0, 7, -1], [0, 0, -1], [0, 0, 0]]))


@pytest.mark.parametrize("spread", [0.1, 0.003, 0.0005])
def test_situations_close_together_are_told_apart_as_well_as_distant_ones(spread):
    centres = (0.9 + spread * np.array([[-1, 0, 1]])).astype(np.float32)
    kernel, _ = nystroem(centres, np.ones(1), KernelConfig(width=0.75))
    assert kernel.similarities(centres)[0] == pytest.approx([1, 1 / 4, 1 / 25], rel=0.01)


def test_one_situation_met_again_and_again_gives_no_kernel_terms():
    centres = np.repeat(np.float32([[0.3], [-0.7], [0.9]]), 8, axis=1)
    kernel, values = nystroem(centres, np.ones(3), KernelConfig())
    assert kernel.similarities(centres) == pytest.approx(np.ones((8, 8)))
    assert len(values) == 0
