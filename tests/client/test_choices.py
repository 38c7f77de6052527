"""Options, baselines, watched choices and profiles, with a server and while it is away."""

import asyncio

import pytest

import casemate
import casemate_server

GAME = {
    "name": "duel",
    "features": {"target_hp": {"type": "number", "range": [0, 40]}, "stance": {"type": "symbol"}},
    "plans": {"stab": {"goal": "Attack"}, "slam": {"goal": "Attack"}},
}
OPTIONS = [
    {"id": "orc-7", "plan": "stab", "features": {"target_hp": 12}},
    {"id": 9, "plan": "slam", "features": {"target_hp": 40}},
    {"id": "orc-3", "plan": "slam", "features": {"target_hp": 5}},
]


class StandIn:
    def choose(self, goal, situation, plan_ids=None):
        return plan_ids[-1] if plan_ids else f"{goal}:{situation['stance']}"


class Weakest:
    option_id = None

    def choose(self, goal, situation, plan_ids=None, options=None):
        option = min(options, key=lambda each: each["features"]["target_hp"])
        self.option_id = option["id"]
        return option["plan"]


@pytest.fixture(params=["embedded", "remote"])
def planner(request, host):
    if request.param == "embedded":
        planner = casemate_server.embed(GAME)
    else:
        planner = casemate.connect(host(GAME).address, timeout=60)
    with planner:
        yield planner


@pytest.fixture(scope="module")
def away(nobody):
    with casemate.connect(nobody, timeout=0.2) as planner:
        yield planner


@pytest.mark.parametrize("offer", [{"plan_ids": []}, {"plan_ids": iter(())}, {"options": []}])
def test_with_an_empty_list_no_plan_applies(planner, offer):
    with pytest.raises(casemate.FailedPrecondition):
        planner.episode().retrieve("Attack", baseline="stab", **offer)


def test_a_match_with_options_a_baseline_and_the_opponents_action(planner):
    with planner.episode(profile="ann", win_rate=0.55, variant="B") as match:
        decision = match.retrieve("Attack", options=OPTIONS, plan_ids=["stab"], baseline="orc-7")
        assert decision.succeeded(opponent_action="dodge").waiting
        assert not match.end(1).truncated
    assert (decision.option_id, decision.plan.id, decision.probability) == ("orc-7", "stab", 1)


def test_watched_choices_go_in_a_batch_and_are_learned(planner):
    with planner.episode() as match, planner.batch() as batch:
        known = batch.add(match.observe, "Attack", {}, "slam", probability=0.8)
        unknown = batch.add(match.observe, "Attack", {}, 9, options=OPTIONS, agent_id="ally")
        batch.add(match.end, 1)
    assert (known.result().probability, unknown.result().probability) == (0.8, None)
    assert unknown.result().option_id == "9"
    assert {case.plan_id for case in planner.snapshot().cases if case.certainty > 0} == {"slam"}


def test_a_profile_moves_to_another_planner(planner):
    with casemate_server.embed(GAME) as first:
        with first.episode(profile="ann") as match:
            match.retrieve("Attack").succeeded(case_reward=0.5)
        exported = first.export_profile("ann")
    assert planner.import_profile(exported).name == "ann"
    assert planner.import_profile(exported.data, "bea").name == "bea"
    assert [profile.name for profile in planner.profiles()] == ["ann", "bea"]


def test_an_async_end_waits_for_a_retrieval_and_cancels_its_plan(host):
    async def play():
        async with casemate.connect_async(server.address, timeout=60) as planner:
            match = planner.episode()
            await (await match.retrieve("Attack", plan_ids=["stab"])).succeeded()
            _, ending = await asyncio.gather(match.retrieve("Attack", plan_ids=["slam"]), match.end(1))
            assert not ending.truncated
            return (await planner.snapshot()).cases

    server = host(GAME)
    assert [(case.plan_id, case.certainty > 0) for case in asyncio.run(play()) if case.visits] == [
        ("stab", True)
    ]


@pytest.mark.parametrize(
    ("question", "plan", "option"),
    [
        ({"baseline": "slam"}, "slam", ""),
        ({"baseline": "slam", "fallback": "stab"}, "stab", ""),
        ({"baseline": 9, "options": OPTIONS}, "slam", "9"),
        ({"fallback": StandIn()}, "Attack:low", ""),
        ({"fallback": StandIn().choose, "plan_ids": ["slam", "stab"]}, "stab", ""),
        ({"fallback": StandIn(), "options": OPTIONS}, "slam", "9"),
        ({"fallback": StandIn(), "options": OPTIONS, "baseline": "orc-3"}, "slam", "orc-3"),
        ({"fallback": StandIn(), "options": OPTIONS, "plan_ids": ["stab"]}, "stab", "orc-7"),
        ({"fallback": Weakest(), "options": OPTIONS}, "slam", "orc-3"),
    ],
)
def test_a_whole_match_is_played_without_the_server(away, question, plan, option):
    with away.episode() as match:
        decision = match.retrieve("Attack", {"stance": "low"}, **question)
        assert not decision.succeeded().lost
        assert match.observe("Attack", {}, "stab").plan.id == "stab"
        assert match.end(1).lost
    assert (decision.is_fallback, decision.plan.id, decision.option_id) == (True, plan, option)


@pytest.mark.parametrize(
    "question",
    [
        {"baseline": "slam", "plan_ids": ["stab"]},
        {"baseline": 9, "options": OPTIONS, "plan_ids": ["stab"]},
        {"fallback": "slam", "plan_ids": []},
    ],
)
def test_what_is_not_on_offer_is_no_fallback(away, question):
    with pytest.raises((casemate.Unavailable, casemate.DeadlineExceeded)):
        away.episode().retrieve("Attack", **question)
