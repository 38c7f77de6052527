import numpy as np
import pytest

from casemate_server.definition.settings import PRESETS
from casemate_server.learning.protocol import Scores
from casemate_server.testing import check_learner


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_keeps_the_contract(preset):
    check_learner(preset=preset)


def test_the_default_reviser_keeps_it_beside_another_estimator():
    check_learner(estimator="nearest")


def test_a_learner_that_learns_nothing_is_told_so():
    class Idle:
        def fit(self, play):
            return self

        def score(self, goal, points, plans, seed=None):
            return Scores(*np.zeros((3, len(points), len(plans))))

        def observe(self, *_):
            pass

        finish = observe

    with pytest.raises(AssertionError, match="learns which plan wins"):
        check_learner(Idle())
