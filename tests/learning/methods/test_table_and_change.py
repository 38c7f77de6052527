import numpy as np
import pytest

from casemate_server.learning.default import table as at
from casemate_server.learning.default.cells import find_cells
from casemate_server.learning.default.change import ChangeConfig, change_evidence, discounts
from casemate_server.learning.default.table import Table, TableConfig


def test_value_iteration_and_optimism_on_a_chain_of_two():
    table = Table(np.zeros(1, np.int64), {}, 2, 0, TableConfig())
    table.parameters[[at.PRIOR_COUNT, at.LASTS, at.CEILING, at.DOUBT, at.LOW, at.HIGH]] = (
        1e-9,
        1e-9,
        3,
        1,
        -1,
        1,
    )
    first, second = (table.add_situation(0, np.array([place]), np.zeros(2)) for place in (0.0, 1.0))
    table.cells[:, :, at.OFFERED] = 1
    table.add_outcome(first, 0, 0.0, 0.5, second)
    table.add_outcome(first, 1, 0.25, 0.5, 0)
    table.add_outcome(second, 0, 1.0, 0.5, 0)
    table.sweep(10)
    assert table.cells[1:3, :, at.VALUE] == pytest.approx(np.array([[0.5, 0.25], [1, 0]]))
    # The second situation's untried plan may be worth the ceiling, and that draws play towards it.
    assert table.cells[1:3, :, at.OPTIMISTIC] == pytest.approx(np.array([[1.5, 0.25], [1, 3]]))
    assert table.find(0, np.array([[1.0], [-0.0], [2.0]])).tolist() == [second, first, 0]


def test_the_variances_of_outcomes_cells_and_situations_are_told_apart():
    chance = np.random.default_rng(0)
    situation, plan = chance.integers(500, size=10_000), chance.integers(4, size=10_000)
    errors = chance.normal(0, 1, 10_000) + chance.normal(0, 0.5, (500, 4))[situation, plan]
    errors += chance.normal(0, 2, 500)[situation]
    assert find_cells(situation, plan, np.ones(10_000)).variances(errors) == pytest.approx(
        (1, 0.25, 4), rel=0.2
    )


def test_the_evidence_for_a_drop():
    evidence = change_evidence(np.array([1.0, 1, -1, -1]), np.zeros(4, np.int64), 1.0, False)
    # A drop of 2 with variance 1, under a prior of variance 1, in half of the plans.
    assert evidence[2] == pytest.approx(np.log((np.exp(1) / 2**0.5 + 1) / 2))


@pytest.mark.parametrize("shift, old", [(-2, 0.04), (0, 1), (2, 1)])
def test_only_a_drop_discounts_what_came_before(shift, old):
    errors = np.random.default_rng(0).normal(size=240) + shift * (np.arange(240) >= 200)
    kept = discounts(errors, np.zeros(240, np.int64), ChangeConfig())
    assert kept[:180] == pytest.approx(old, abs=0.01) and kept[210:] == pytest.approx(1, abs=0.01)
