"""A deep feature is computed only when it could change something."""

import asyncio
import random
from contextlib import closing

import pytest
from tree_support import NUMBER, Game, act, case_base, plan

import casemate
import casemate_server
from casemate_server.formats import files
from casemate_server.service.service import Service

DEEP = {"type": "boolean", "deep": True}
# Near the enemy, the way decides. Far off, waiting is best whatever it is. The weather never matters.
SEEDED = {
    "name": "deep",
    "features": {"distance": NUMBER | {"weight": 10}, "way": DEEP, "weather": DEEP},
    "plans": {"rush": plan("Win"), "wait": plan("Win")},
    "cases": [
        {"plan": name, "situation": {"distance": far, "way": way, "weather": weather}, "certainty": value}
        for far in (0, 20)
        for way in (False, True)
        for weather in (False, True)
        for name, value in (("rush", 0.9 if way and not far else -0.9), ("wait", 0.1))
    ],
    "learning": {"preset": "sarsa", "exploration": 0},
}


class Costly(dict):
    """Callbacks that note their calls."""

    def __init__(self, **values):
        self.calls = []
        super().__init__({name: lambda name=name: self.calls.append(name) or values[name] for name in values})


@pytest.mark.parametrize(
    ("distance", "way", "chosen", "calls"),
    [(1, True, "rush", ["way"]), (1, False, "wait", ["way"]), (19, True, "wait", [])],
)
def test_only_a_feature_that_could_change_the_choice_is_computed(distance, way, chosen, calls):
    deep = Costly(way=way, weather=True)
    match = casemate_server.embed(SEEDED).episode(frozen=True)
    assert match.retrieve("Win", {"distance": distance}, deep=deep).plan.id == chosen
    assert deep.calls == calls


@pytest.mark.parametrize("preset", ["adaptive", "sarsa"])
def test_seeded_cases_without_certainties_are_told_apart(preset):
    cases = [{"plan": "rush", "situation": {"way": True}}, {"plan": "wait", "situation": {"way": False}}]
    match = casemate_server.embed(SEEDED | {"cases": cases, "learning": {"preset": preset}}).episode(
        frozen=True
    )
    assert [match.retrieve("Win", deep=Costly(way=way)).plan.id for way in (True, False)] == ["rush", "wait"]


def gated(**certainties):
    plans = {"rush": plan("Win", requires={"way": True, "men": {"min": 5}}), "wait": plan("Win")}
    source = case_base({name: plans[name] for name in certainties}, "men", features={"way": DEEP})
    source["cases"] = [{"plan": name, "certainty": value} for name, value in certainties.items()]
    return casemate_server.embed(source).episode(frozen=True)


@pytest.mark.parametrize(
    ("rush", "men", "chosen", "calls"),
    [(0.5, 9, "rush", ["way"]), (0.5, 1, "wait", []), (-0.5, 9, "wait", [])],
)
def test_a_condition_is_computed_only_for_a_plan_that_could_win(rush, men, chosen, calls):
    deep = Costly(way=True)
    assert gated(rush=rush, wait=0).retrieve("Win", {"men": men}, deep=deep).plan.id == chosen
    assert deep.calls == calls


def test_no_plan_applies_only_once_its_deep_conditions_are_known():
    assert gated(rush=0).retrieve("Win", {"men": 9}, deep=Costly(way=True)).plan.id == "rush"
    with pytest.raises(casemate.FailedPrecondition, match="way must be true, but is missing"):
        gated(rush=0).retrieve("Win", {"men": 9}, deep=Costly(way=None))


def test_asking_changes_nothing_and_every_round_is_the_same_request():
    planner = casemate_server.embed(SEEDED)
    request = {"episode_id": "e", "goal": "Win", "request_id": "1", "deferred": ["way"]}
    before = planner.snapshot()
    assert planner.call("RetrieveCase", request) == planner.call("Advance", request) == {"needs": ["way"]}
    assert planner.snapshot() == before
    answer = planner.call("RetrieveCase", request | {"computed": {"way": True}})
    assert answer["decision_id"] and planner.call("RetrieveCase", request) == answer


def test_a_client_that_defers_nothing_is_never_asked():
    assert casemate_server.embed(SEEDED).episode().retrieve("Win", {"distance": 0}).id


def test_a_feature_that_is_not_marked_deep_is_always_computed():
    deep = Costly(distance=19)
    casemate_server.embed(SEEDED).episode(frozen=True).retrieve("Win", plan_ids="wait", deep=deep)
    assert deep.calls == ["distance"]


def test_a_misspelt_callback_is_named():
    with pytest.raises(casemate.InvalidArgument, match="did you mean 'way'"):
        casemate_server.embed(SEEDED).episode().retrieve("Win", deep=Costly(wya=True))


def test_a_tree_computes_a_feature_only_when_a_condition_comes_to_it():
    steps = act("a"), act("b", requires={"men": {"min": 1}, "way": True}, timeout=9), act("c")
    game = Game(case_base({"p": plan("Win", *steps)}, "men", features={"way": DEEP}), situation={"men": 0})
    deep = Costly(way=True)
    assert game.tick(deep=deep) == ["a"] and game.tick("a", deep=deep) == [] and not deep.calls
    assert game.tick(sees={"men": 1}, deep=deep) == ["b"]
    assert game.tick(deep=deep) == [] and game.tick("b", deep=deep) == ["c"] and deep.calls == ["way"]


def test_the_default_learner_finds_which_feature_matters_and_stops_asking_for_the_other():
    chance, wins, calls = random.Random(1), 0, []
    with casemate_server.embed(SEEDED | {"cases": [], "learning": {}}, seed=1) as planner:
        for turn in range(600):
            deep = Costly(way=(way := chance.random() < 0.5), weather=chance.random() < 0.5)
            decision = planner.episode().retrieve("Win", {"distance": chance.randint(0, 20)}, deep=deep)
            won = (decision.plan.id == "rush") == way
            decision.succeeded(case_reward=1 if won else -1, end_episode=True)
            if turn >= 400:
                wins, calls = wins + won, calls + deep.calls
    assert wins > 180 and calls.count("weather") < 70


def test_a_batch_asks_in_rounds_and_keeps_its_order(host):
    def broken():
        raise ZeroDivisionError

    with casemate.connect(host(SEEDED).address) as planner:
        match, other, near = planner.episode(), planner.episode(), {"distance": 0}
        with planner.batch() as batch:
            decision = batch.add(match.retrieve, "Win", near, deep=Costly(way=True))
            failing = batch.add(other.retrieve, "Win", near, deep={"way": broken})
            tick = batch.add(match.advance, "Win", near, agent_id="squad", deep=Costly(way=False))
            ending = batch.add(match.end, 1)
        assert decision.result().plan.id == "rush" and tick.result().start[0].action == "wait"
        assert len(ending.result().revisions) == 2
        with pytest.raises(ZeroDivisionError):
            failing.result()


def test_the_asyncio_client_takes_plain_and_async_callbacks(host):
    async def way():
        await asyncio.sleep(0)
        return True

    async def play(address):
        async with casemate.connect_async(address) as planner, planner.episode(frozen=True) as match:
            deep, near = {"way": way, "weather": lambda: False}, {"distance": 0}
            [action] = (await match.advance("Win", near, deep=deep)).start
            async with planner.batch() as batch:
                decision = batch.add(match.retrieve, "Win", near, deep=deep)
                tick = batch.add(match.advance, finished=[action.succeeded()])
            tree = await match.tree()
        with pytest.raises(casemate.NotFound):
            async with casemate.connect_async(address) as planner:
                await planner.episode(match.id).tree()
        return action.action, decision.result().plan.id, tick.result().outcome, tree.nodes[0].state

    assert asyncio.run(play(host(SEEDED).address)) == ("rush", "rush", "succeeded", "succeeded")


def test_a_plan_behind_a_deep_condition_is_explored_long_after_the_first_choices():
    source = {
        "features": {"way": DEEP},
        "plans": {"wait": plan("Win"), "hide": plan("Win")},
        "learning": {"seed": 1},
    }
    with closing(Service(None)) as service:
        service.define(files.load(source))
        planner = casemate.Planner(service)
        for _ in range(1000):
            planner.episode().retrieve("Win", {"way": True}).failed(end_episode=True)
        source["plans"]["rush"] = plan("Win", requires={"way": True})
        service.define(files.load(source))
        assert planner.episode().retrieve("Win", deep=Costly(way=True)).plan.id == "rush"
