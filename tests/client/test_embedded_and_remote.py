"""What the client does alike over an embedded planner and over a server."""

import copy
import enum
import pickle
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import casemate
import casemate_server

GAME = {
    "name": "duel",
    "features": {"hp": {"type": "number", "range": [0, 10]}, "stance": {"type": "symbol"}},
    "plans": {"slam": {"goal": "Move"}, "7": {"goal": "Move"}},
}


class Move(enum.Enum):
    SLAM = "slam"


class Stance(enum.Enum):
    low = enum.auto()


@dataclass
class Seen:
    hp: int
    stance: Stance


@pytest.fixture(params=["embedded", "remote"])
def planner(request, host):
    remote = request.param == "remote"
    with (
        casemate.connect(host(GAME).address, timeout=60) if remote else casemate_server.embed(GAME) as planner
    ):
        yield planner


@pytest.mark.parametrize(
    "situation",
    [
        {"hp": np.int64(3), "stance": np.str_("low")},
        {"hp": np.float32(3), "stance": Stance.low},
        namedtuple("Row", "hp stance")(3, "low"),
        Seen(3, Stance.low),
    ],
)
def test_a_games_own_values_are_accepted(planner, situation):
    assert planner.episode().retrieve("Move", situation).case.situation == {"hp": 3, "stance": "low"}


def test_a_pandas_row_is_accepted_with_its_missing_values(planner):
    table = pd.DataFrame({"hp": [3, np.nan], "stance": pd.array([pd.NA, "low"], dtype="string")})
    situations = table.iloc[0], table.iloc[1], {"hp": 9, "stance": pd.NA}
    stored = [
        planner.episode().retrieve("Move", each, plan_ids=["slam"]).case.situation for each in situations
    ]
    assert stored == [{"hp": 3}, {"stance": "low"}, {"hp": 9}]


def test_ids_may_be_numbers_and_enums(planner):
    with planner.episode(np.int64(12), profile=76561198000000001) as match:
        decision = match.retrieve("Move", plan_ids=[7], agent_id=0)
        decision.succeeded(case_reward=np.float32(0.5))
        assert match.retrieve("Move", plan_ids=[Move.SLAM], agent_id=np.int32(4)).plan.id == "slam"
        with pytest.raises(casemate.InvalidArgument, match="agent_id: expected text or a whole number"):
            match.retrieve("Move", agent_id=1.5)
    assert (match.id, decision.plan.id) == ("12", "7")
    assert [profile.name for profile in planner.profiles()] == ["76561198000000001"]


def test_an_embedded_case_base_may_hold_numpy_values():
    features = {"hp": {"type": "number", "range": np.array([0, 10]), "weight": np.int64(2)}}
    cases = [{"id": "c", "plan": Move.SLAM, "situation": {"hp": np.int64(3)}}]
    with casemate_server.embed(GAME | {"features": features, "cases": cases}) as planner:
        assert [case.situation for case in planner.snapshot().cases] == [{"hp": 3}]


def test_pickling_says_what_to_do_and_a_copy_shares_the_connection(planner):
    match = planner.episode()
    for each in planner, match, match.retrieve("Move"), planner.batch():
        with pytest.raises(TypeError, match=r"call casemate\.connect there"):
            pickle.dumps(each)
    assert copy.deepcopy({"planner": planner})["planner"] is planner


def test_a_refusal_that_nobody_can_read_is_raised_when_the_batch_ends(planner):
    match = planner.episode()
    with pytest.raises(casemate.InvalidArgument, match="Mvoe"), planner.batch() as batch:
        batch.add(match.retrieve, "Mvoe")
        good = batch.add(match.retrieve, "Move")
    assert good.result().plan.goal == "Move"


def test_one_that_is_kept_and_never_read_is_raised_when_the_episode_ends(planner):
    with pytest.raises(casemate.InvalidArgument, match="case_reward"), planner.episode() as match:
        with planner.batch() as batch:
            kept = [batch.add(match.retrieve("Move").succeeded, case_reward=7)]
        assert kept


def test_and_is_a_warning_where_the_episode_has_no_block(planner):
    with planner.batch() as batch:
        kept = batch.add(planner.episode().retrieve, "Mvoe")
    with pytest.warns(RuntimeWarning, match="Mvoe"):
        del kept
