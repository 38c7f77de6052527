"""Bindings among the request's objects, and plans that a call restricts."""

import pytest
from tree_support import Game, act, case_base, plan, sub

import casemate
import casemate_server

UNITS = [
    {"id": 1, "type": "worker", "hp": 10, "at": [0, 0], "target": None},
    {"id": 2, "type": "knight", "hp": 3, "at": [9, 9], "target": None},
]


def taking(name, among="units", **keys):
    step = {key: keys.pop(key) for key in ["timeout"] if key in keys}
    return act(name, after=[], bind={"unit": {"among": among, "take": "id"} | keys}, **step)


def units_of(game):
    return {name: action.args["unit"] for name, action in game.running.items()}


@pytest.mark.parametrize(
    ("binding", "objects", "message"),
    [
        ({}, {"unit": UNITS}, "unknown list 'units'.*'unit'"),
        ({}, None, "unknown list 'units'"),
        ({"take": "uid"}, {"units": UNITS}, "`take` has an unknown attribute 'uid'"),
        ({"where": {"kind": "worker"}}, {"units": UNITS}, "`where` has an unknown attribute 'kind'"),
        ({"where": {"not": {"hpp": 3}}}, {"units": UNITS}, "unknown attribute 'hpp'"),
        ({"like": {"pos": [1, 1]}}, {"units": UNITS}, "`like` has an unknown attribute 'pos'"),
        ({"where": {"id": "1"}}, {"units": UNITS}, "'id' is a number, but a step's `where` has text"),
        ({"where": {"type": {"min": 1}}}, {"units": UNITS}, "'type' is text"),
        ({"like": {"at": [1, 1, 1]}}, {"units": UNITS}, "'at' is 2 numbers, but .* 3 numbers"),
        ({"take": None, "exclusive": True}, {"units": [{"hp": 1}]}, "needs an `id`"),
    ],
)
def test_a_slip_in_objects_is_refused_and_teaches_nothing(binding, objects, message):
    game = Game(case_base({"p": plan("Win", act("first"), taking("a", **binding) | {"after": None})}))
    game.tick()
    report = game.running["first"].succeeded()
    with pytest.raises(casemate.InvalidArgument, match=message):
        game.tick(finished=[report], objects=objects)
    assert game.certainties() == {} and game.node("first").state == "running"


def test_a_slip_is_refused_when_a_condition_is_what_reads_the_argument():
    step = taking("a") | {"requires": {"gold": {"min": "$unit"}}}
    with pytest.raises(casemate.InvalidArgument, match="unknown list"):
        Game(case_base({"p": plan("Win", step)}, "gold")).tick(objects={"unit": UNITS})


@pytest.mark.parametrize(
    ("step", "success"), [(act("a", bind={"count": "$n"}), {}), (act("a"), {"gold": {"min": "$n"}})]
)
def test_a_root_without_a_parameter_that_it_uses_is_refused(step, success):
    goals = {"Win": {"params": ["n"], "success": success}}
    game = Game(case_base({"p": plan("Win", step)}, "gold n", goals=goals))
    with pytest.raises(casemate.InvalidArgument, match="args: goal 'Win' needs its parameter 'n'"):
        game.tick()
    assert game.certainties() == {} and game.tick(args={"n": 1}) == ["a"]


def test_a_member_that_a_goal_cannot_take_as_its_parameter_is_refused():
    plans = {"p": plan("Win", sub("Use", bind={"n": {"among": "units", "take": "type"}})), "q": plan("Use")}
    with pytest.raises(casemate.InvalidArgument, match=r"objects\.units: as 'n' of Use, expected a number"):
        Game(case_base(plans, "n", goals={"Use": {"params": ["n"]}})).tick(objects={"units": UNITS})


@pytest.mark.parametrize(
    ("binding", "chosen"),
    [
        ({"where": {"hp": {"below": 10}}}, 2),
        ({"where": {"hp": {"above": "$gold"}}}, 1),
        ({"where": {"not": {"type": "worker"}}}, 2),
        ({"where": {"type": {"not": "worker"}, "target": None}}, 2),
        ({"where": {"any": [{"hp": {"max": 3}}, {"type": "mage"}]}}, 2),
        ({"like": {"at": {"x": 8, "y": 8}}}, 2),
    ],
)
def test_where_is_a_condition(binding, chosen):
    game = Game(case_base({"p": plan("Win", taking("a", **binding))}, "gold"), situation={"gold": 3})
    game.tick(objects={"units": UNITS})
    assert units_of(game) == {"a": chosen}


def test_an_attribute_named_like_a_connective_stays_one():
    game = Game(case_base({"p": plan("Win", taking("a", where={"any": [2], "not": "x"}))}))
    game.tick(objects={"units": [{"id": 1, "any": 1, "not": "x"}, {"id": 2, "any": 2, "not": "x"}]})
    assert units_of(game) == {"a": 2}


def test_an_exclusive_step_waits_for_a_free_member():
    steps = [taking(name, exclusive=True) for name in "abc"]
    game = Game(case_base({"p": plan("Win", *steps, taking("d"), taking("heal", shared=True))}))
    game.tick(objects={"units": UNITS})
    assert units_of(game) == {"a": 1, "b": 2, "heal": 1}
    assert (game.node("c").state, game.node("d").state) == ("waiting", "waiting")
    assert game.tick(objects={"units": UNITS}) == []
    assert game.tick("b", objects={"units": UNITS}) == ["c"] and units_of(game)["c"] == 2


def test_an_exclusive_step_takes_nothing_from_an_ordinary_one_and_its_wait_times_out():
    game = Game(case_base({"p": plan("Win", taking("a"), taking("b", exclusive=True, timeout=5))}))
    assert game.tick(objects={"units": UNITS[:1]}, time=0) == ["a"]
    game.tick(objects={"units": UNITS[:1]}, time=5)
    assert "are taken, and the wait timed out" in game.last.reason


def test_a_subgoal_keeps_its_member_for_its_own_steps():
    escort = sub("Escort", after=[], bind={"unit": {"among": "units", "take": "id", "exclusive": True}})
    plans = {"p": plan("Win", escort, taking("mine")), "q": plan("Escort", taking("walk"))}
    game = Game(case_base(plans))
    assert game.tick(objects={"units": UNITS[:1]}) == ["walk"]
    assert game.tick("walk", objects={"units": UNITS[:1]}) == ["mine"]


def test_a_reservation_holds_against_other_agents_and_across_a_restart(tmp_path):
    source, request = (
        case_base({"p": plan("Win", taking("a", exclusive=True))}),
        {"objects": {"units": UNITS[:1]}},
    )
    with casemate_server.embed(source, data=tmp_path) as planner:
        [action] = planner.episode("e").advance("Win", {}, agent_id="one", **request).start
    with casemate_server.embed(source, data=tmp_path) as planner:
        match = planner.episode("e")
        waiting = match.advance("Win", {}, agent_id="two", **request)
        assert not (waiting.start or waiting.outcome)
        match.advance("Win", {}, agent_id="one", finished=[action.succeeded()], **request)
        assert [each.args for each in match.advance("Win", {}, agent_id="two", **request).start] == [
            {"unit": 1}
        ]


PLANS = {"p": plan("Win", sub("Fight")), "melee": plan("Fight"), "bow": plan("Fight"), "spell": plan("Fight")}


def advance(planner, failed=None, **request):
    finished = [{"action_id": failed["start"][0]["id"], "outcome": "OUTCOME_FAILED"}] if failed else []
    return planner.call("Advance", {"episode_id": "e", "goal": "Win", "finished": finished} | request)


def test_plan_ids_restrict_the_goals_that_they_name_plans_of():
    planner = casemate_server.embed(case_base(PLANS))
    first = advance(planner, plan_ids=["spell", "bow"])
    assert first["start"][0]["action"] == "bow" and not advance(planner, plan_ids=["melee"])
    second = advance(planner, first, plan_ids=["spell", "bow"])
    assert second["start"][0]["action"] == "spell"
    assert "no plan in plan_ids is left" in advance(planner, second, plan_ids=["spell"])["reason"]


def test_no_plans_allows_none_and_an_unknown_plan_is_refused():
    planner = casemate_server.embed(case_base(PLANS))
    with pytest.raises(casemate.FailedPrecondition, match="no plan for goal 'Win' applies"):
        advance(planner, no_plans=True)
    with pytest.raises(casemate.InvalidArgument, match="plan_ids: unknown plan 'bwo'"):
        advance(planner, plan_ids=["bwo"])
