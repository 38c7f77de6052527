"""Python's strings can hold half of a surrogate pair, and `embed` passes them on with no codec between."""

import numpy as np
import pytest

import casemate_server
from casemate.errors import InvalidArgument

FEATURES = {"x": {"type": "number", "range": [0, 1]}, "s": {"type": "symbol"}, "has": {"type": "set"}}
HALF = "a\ud800"
CALLS = [
    ("episode_id", lambda planner: planner.episode(HALF).retrieve("g")),
    ("profile", lambda planner: planner.episode(profile=HALF).retrieve("g")),
    ("agent_id", lambda planner: planner.episode().retrieve("g", agent_id=HALF)),
    ("goal", lambda planner: planner.episode().retrieve(HALF)),
    ("situation.s", lambda planner: planner.episode().retrieve("g", {"x": 2**70, "s": HALF})),
    ("situation.s", lambda planner: planner.episode().retrieve("g", {"s": np.str_(HALF)})),
    (r"situation.has\[1\]", lambda planner: planner.episode().retrieve("g", {"has": {"a", HALF}})),
    ("profile", lambda planner: planner.snapshot(profile=HALF)),
]


@pytest.mark.parametrize(("field", "call"), CALLS)
def test_one_is_refused_by_name_and_play_goes_on(tmp_path, field, call):
    with casemate_server.embed({"features": FEATURES, "plans": {"p": {"goal": "g"}}}, tmp_path) as planner:
        with pytest.raises(InvalidArgument, match=f"^{field}: .*lone surrogate"):
            call(planner)
        assert planner.episode().retrieve("g", {"s": "🏰"}).id.startswith("1-")
