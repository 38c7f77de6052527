"""The log's small parts, on literal numbers."""

from itertools import pairwise

import msgspec
import numpy as np
import pytest
from log_support import GAME, bound, opened, script, watch

import casemate
from casemate_server import limits
from casemate_server.learning import schedule
from casemate_server.learning.priors import prior_share
from casemate_server.log.ageing import add_to_summaries
from casemate_server.log.branches import discounted_returns, rank_from_end
from casemate_server.log.log import offer_bits
from casemate_server.retrieval.policies import chances_of_highest
from casemate_server.state.columns import RecordTable
from casemate_server.state.state import State


def test_returns_add_up_within_a_branch():
    rewards, last = np.array([1.0, 2, 4, 8]), np.array([False, False, True, True])
    assert discounted_returns(rewards, np.full(4, 0.5), last).tolist() == [3, 4, 4, 8]


def test_ranks_bits_and_summaries():
    assert rank_from_end(np.array([7, 3, 7, 7, 3])).tolist() == [2, 1, 1, 0, 0]
    assert offer_bits([0, 2, 9]) == b"\x05\x02"
    summed = add_to_summaries(np.array([[2.0, 1.0]]), np.array([0, 1, -1]), np.ones(3), np.array([4.0, 5, 9]))
    assert summed.tolist() == [[3, 2], [1, 5]]


def test_a_prior_gives_way_to_its_own_outcomes_and_to_the_model_further_off():
    shares = [
        prior_share(1.0, played, 4.0, far) for played, far in [(0.0, 0.0), (3.0, 0.0), (0.0, 0.1), (0.0, 0.3)]
    ]
    assert shares == pytest.approx([1, 1 / 4, 1 / 5, 1 / (19 + 2 * 3**0.5)])


@pytest.mark.parametrize(
    ("centre", "spread", "chances"),
    [
        # Φ(1/√2) is 0.760.
        ([1, 0], [1, 1], [0.760, 0.240]),
        ([0, 0, 0], [1, 0, 0], [0.5, 0.25, 0.25]),
        ([2, 2, 1], [0, 0, 0], [0.5, 0.5, 0]),
        ([0, 1e-6, -9], [1e-9, 1e-9, 1], [0, 1, 0]),
        ([0] * 2000, [0] * 2000, [1 / 2000] * 2000),
    ],
)
def test_the_chance_that_a_draw_is_the_highest(centre, spread, chances):
    found = chances_of_highest(np.array(centre, float), np.array(spread, float), 24, 3.5)
    assert found == pytest.approx(chances, rel=0.1, abs=1e-4) and found.sum() == pytest.approx(1)


def test_a_small_fit_takes_effect_at_once_and_a_large_one_at_a_fixed_tick():
    assert [schedule.cut_in_effect(tick) for tick in range(20)] == list(range(20))
    cuts = [schedule.cut_in_effect(tick) for tick in range(100_000)]
    assert all(before <= after for before, after in pairwise(cuts))
    assert all(0 <= tick - cut <= min(tick / 8, 4_096) for tick, cut in enumerate(cuts))
    assert all(tick > cut for tick, cut in enumerate(cuts) if cut > schedule.SMALL)


def test_rows_of_an_older_schema_are_converted_by_name():
    class Before(msgspec.Struct):
        serial: int
        reward: float

    class After(msgspec.Struct):
        serial: int
        won: bool = True
        reward: float = 0.0

    state = State()
    RecordTable(state, "t", Before).append(Before(1, 0.5))
    assert RecordTable(state, "t", After)[0] == After(1, True, 0.5)
    with pytest.raises(casemate.FailedPrecondition, match="column won of a newer release"):
        RecordTable(state, "t", Before)


def test_the_log_levels_off_and_keeps_what_is_waiting_and_each_players_latest(monkeypatch):
    monkeypatch.setattr(limits, "LOGGED_DECISIONS", 160)
    monkeypatch.setattr(limits, "PROFILE_DECISIONS", 10)
    planner, service = opened(GAME)
    waiting = planner.episode()
    waiting.retrieve("A", {"x": 0.123}).succeeded()
    for player in (planner, bound(service, "bob")):
        for _ in range(10):
            player.episode(profile="ann" * (player is planner)).retrieve("B").failed(end_episode=True)
    watch(planner, script(1, 250))
    for _ in range(600):
        bound(service, "mallory").episode().retrieve("A").failed(end_episode=True)
    log = service.planner("").run(lambda it: it.log)
    assert len(log.decisions) < 300 and 0.123 in log.points.rows
    for name in ("ann", "bob"):
        assert len(list(log.chain(log.profiles[name].last_decision, "previous_in_profile"))) == 10
    shared = (~log.decisions.rows["private"]).sum()
    assert shared + log.summaries.rows[:, 0].sum() == sum(case.visits for case in planner.snapshot().cases)


def test_one_player_gets_only_a_share_of_each_cap(monkeypatch):
    monkeypatch.setattr(limits, "OPEN_EPISODES", 300)
    monkeypatch.setattr(limits, "OPEN_DECISIONS", 1_000)
    monkeypatch.setattr(limits, "NODES", 1_000)
    monkeypatch.setattr(limits, "ANSWER_BYTES", 200_000)
    _, service = opened(GAME)
    mallory, ann = bound(service, "mallory"), bound(service, "ann")
    asked = {"episode_id": "e", "goal": "A", "request_id": "1"}
    first = ann.call("RetrieveCase", asked)
    floods = {
        "3 open episodes": lambda match, number: mallory.episode(str(number)).retrieve("A"),
        "10 branches and open decisions": lambda match, number: match.retrieve("A"),
        "10 nodes": lambda match, number: mallory.call(
            "Advance", {"episode_id": match.id, "goal": "A", "agent_id": str(number), "frozen": True}
        ),
    }
    for message, flood in floods.items():
        with pytest.raises(casemate.ResourceExhausted, match=f"one player may have {message}"):
            for number in range(20):
                flood(mallory.episode("0"), number)
        for name in "012" if "episodes" in message else "0":
            mallory.call("EndEpisode", {"episode_id": name})
    for _ in range(400):
        mallory.episode().retrieve("A").failed(end_episode=True)
    assert ann.call("RetrieveCase", asked) == first
