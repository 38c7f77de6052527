"""Delayed adaptation of a plan's structure and of its arguments."""

import numpy as np
import pytest
from tree_support import Game, act, case_base, plan, sub

import casemate
from casemate_server.formats import files

ACTIONS = {
    "mine": {"achieves": {"gold": {"min": 10}}},
    "build": {"requires": {"gold": {"min": 10}}, "achieves": {"barracks": {"min": 1}}},
    "train": {"requires": {"barracks": {"min": 1}}},
}
BARE = {"gold": 0, "barracks": 0}


def economy(plans, situation=BARE, **blocks):
    return Game(case_base(plans, "gold barracks men", actions=ACTIONS, **blocks), situation=situation)


def test_a_fallback_plan_whose_first_step_is_already_done_skips_it():
    game = economy({"p": plan("Win", act("mine"), act("bribe")), "q": plan("Win", act("mine"), act("hire"))})
    assert game.tick() == ["mine"]
    assert game.tick("mine", sees={"gold": 10}) == ["bribe"]
    assert game.tick(failed=["bribe"]) == ["hire"]
    assert (game.node("mine").state, game.node("mine").reason) == ("skipped", "its effects already hold")


def test_steps_that_only_served_a_dropped_one_go_with_it():
    steps = act("scout"), act("mine"), act("build"), act("train")
    game = economy({"p": plan("Win", *steps)}, {"gold": 0, "barracks": 1})
    assert game.tick() == ["scout"]
    assert game.tick("scout") == ["train"]
    assert "only served build" in game.node("mine").reason


def test_a_chain_of_service_is_dropped_whole():
    steps = act("mine"), act("build"), act("train", achieves={"men": {"min": 1}}), act("attack")
    assert economy({"p": plan("Win", *steps)}, BARE | {"men": 3}).tick() == ["attack"]


def test_a_step_stays_if_another_step_or_the_goal_needs_it():
    built = {"gold": 0, "barracks": 1}
    steps = act("mine"), act("build")
    assert economy({"p": plan("Win", *steps, act("pay", requires={"gold": 10}))}, built).tick() == ["mine"]
    goals = {"Win": {"success": {"gold": {"min": 10}}}}
    assert economy({"p": plan("Win", *steps)}, built, goals=goals).tick() == ["mine"]


def test_a_step_whose_effect_is_undone_before_its_turn_runs():
    game = economy({"p": plan("Win", act("spend"), act("mine"))}, {"gold": 10})
    game.tick()
    assert game.tick("spend", sees={"gold": 0}) == ["mine"]


GOALS = {"Barracks": {"success": {"barracks": {"min": 1}}}, "Gold": {"success": {"gold": {"min": 15}}}}
PROVIDERS = {"barracks": plan("Barracks", act("build")), "gold": plan("Gold", act("dig"))}


def test_an_unmet_requirement_gets_a_subgoal_at_any_depth():
    game = economy({"p": plan("Win", act("train"))} | PROVIDERS, goals=GOALS)
    assert game.tick() == ["dig"]
    assert game.node("train").state == "waiting"
    assert game.node("Barracks").reason == "inserted because barracks must be at least 1, but is 0"
    # The step needs 10, so it does not wait for the inserted goal's 15.
    assert game.tick(sees={"gold": 10}) == ["build"] and game.stopped == ["dig"]
    assert game.tick("build", sees={"barracks": 1, "gold": 0}) == ["train"]


def test_two_branches_do_not_both_build_what_they_require():
    steps = act("train"), act("drill", after=[], requires={"barracks": {"min": 1}})
    game = economy({"p": plan("Win", *steps)} | PROVIDERS, {"gold": 10, "barracks": 0}, goals=GOALS)
    assert game.tick() == ["build"]
    assert game.tick("build", sees={"barracks": 1}) == ["train", "drill"]


def test_an_inserted_goal_gets_its_parameters_from_the_requirement():
    goals = {"Have": {"params": ["unit", "count"], "success": {"own_$unit": {"min": "$count"}}}}
    plans = {"p": plan("Win", act("charge", requires={"own_knight": {"min": 6}})), "get": plan("Have")}
    game = Game(case_base(plans, "own_knight count", features={"unit": {"type": "symbol"}}, goals=goals))
    assert game.tick() == ["get"] and game.running["get"].args == {"unit": "knight", "count": 6}


def test_a_goal_too_weak_for_the_requirement_is_not_inserted():
    game = economy({"p": plan("Win", act("pay", requires={"gold": {"min": 16}}))} | PROVIDERS, goals=GOALS)
    assert game.tick() == [] and "nothing is running" in game.last.reason


def test_when_an_inserted_goal_fails_the_next_is_tried_and_then_the_step_fails():
    goals = GOALS | {"Loot": {"success": {"gold": 20}}}
    game = economy({"p": plan("Win", act("build")), "raid": plan("Loot")} | PROVIDERS, goals=goals)
    assert game.tick() == ["dig"]
    assert game.tick(failed=["dig"]) == ["raid"]
    assert game.tick(failed=["raid"]) == [] and "Loot failed" in game.last.reason


def test_a_step_waits_for_what_no_goal_provides_while_something_runs():
    plans = {"p": plan("Win", act("harvest"), act("build", after=[]))}
    game = economy(plans)
    assert game.tick() == ["harvest"] and game.tick() == game.tick(sees={"gold": 9}) == []
    assert game.tick(sees={"gold": 10}) == ["build"]
    stuck = economy(plans)
    stuck.tick()
    assert stuck.tick("harvest") == [] and stuck.last.outcome == "failed"


def test_a_step_with_a_timeout_waits_that_long():
    game = economy({"p": plan("Win", act("build", timeout=50))})
    assert game.tick(time=0) == game.tick(time=49) == [] and not game.last.outcome
    assert game.tick(time=50) == [] and "the wait timed out after 50" in game.last.reason


@pytest.mark.parametrize(("men", "args"), [(0, {"count": 15}), (11, {"count": 4}), (15, None), (19, None)])
def test_only_what_is_missing_is_trained(men, args):
    step = act(
        "hire", args={"count": 15}, bind={"count": {"missing": "men"}}, achieves={"men": {"min": "$count"}}
    )
    game = economy({"p": plan("Win", step)}, {"men": men})
    game.tick()
    assert [action.args for action in game.last.start] == ([args] if args else [])


def test_arguments_come_from_the_goal_and_the_situation():
    step = act(
        "go", args={"price": "$5"}, bind={"who": "$unit", "at": ["$gold", "$men"], "tag": ["$$x", "$men"]}
    )
    plans = {"p": plan("Win", sub("Move", args={"unit": "knight"})), "q": plan("Move", step)}
    source = case_base(plans, "gold men", features={"unit": {"type": "symbol"}})
    game = Game(source, situation={"gold": np.int64(3), "men": 2.5})
    game.tick()
    assert game.running["go"].args == {"price": "$5", "who": "knight", "at": [3, 2.5], "tag": ["$x", 2.5]}
    blind = Game(source)
    assert blind.tick() == [] and "at has no value: gold is missing" in blind.last.reason


UNITS = [
    {"id": 1, "type": "worker", "at": (0, 0), "hp": 10},
    {"id": 2, "type": "worker", "at": (5, 5), "hp": 10},
    {"id": 3, "type": "knight", "at": (4, 4), "hp": 10},
    {"id": 4, "type": "worker", "at": (4, 5), "hp": 1},
]


def choosing(name, **keys):
    binding = {"among": "units", "where": {"type": "worker"}, "like": {"at": [4, 4], "hp": 9}, "take": "id"}
    return act(name, after=[], bind={"unit": binding | keys})


def test_the_listed_unit_most_like_the_demonstrated_one_is_chosen_and_not_twice():
    steps = choosing("a"), choosing("b"), choosing("c", shared=True), choosing("d", where={})
    game = Game(case_base({"p": plan("Win", *steps)}))
    game.tick(objects={"units": UNITS})
    assert [action.args["unit"] for action in game.last.start] == [2, 1, 2, 3]


@pytest.mark.parametrize("units", [UNITS[2:3], []])
def test_a_step_with_nothing_to_choose_from_fails(units):
    game = Game(case_base({"p": plan("Win", choosing("a"))}))
    assert game.tick(objects={"units": units}) == [] and f"none of the {len(units)} units" in game.last.reason


def test_a_listed_object_with_nan_is_refused():
    game = Game(case_base({"p": plan("Win", choosing("a"))}))
    with pytest.raises(casemate.InvalidArgument, match=r"objects\.units: nan"):
        game.tick(objects={"units": [{"id": 1, "hp": float("nan")}]})


@pytest.mark.parametrize(
    ("step", "blocks", "message"),
    [
        (act("a", bind={"n": "$glod"}), {}, r"bind\.n: .*did you mean 'gold'"),
        (act("a", bind={"n": "gold"}), {}, "a fixed value belongs in `args`"),
        (act("a", bind={"n": {"missing": "gold"}}), {}, r"bind\.n\.of: give a number"),
        (act("a", bind={"n": {"mising": "gold"}}), {}, "did you mean 'missing'"),
        (act("a", bind={"n": {"missing": "gold", "of": 1, "take": "id"}}), {}, "does not go with `missing`"),
        (act("a", requires={"gold": {"mn": "$gold"}}), {}, "did you mean 'min'"),
        (act("a", achieves={"gold": "lots"}), {}, "expected a number"),
        (act("a", timeout=0), {}, "timeout"),
        (act("a", args={"x": "glod"}), {"actions": {"a": {"achieves": {"$x": 1}}}}, "did you mean 'gold'"),
        (act("a"), {"actions": {"a": {"achieves": {"gold": "$until"}}}}, r"'\$until' is an unknown argument"),
        (sub("Win", args={"glod": 1}), {"goals": {"Win": {"params": ["gold"]}}}, "did you mean 'gold'"),
        (act("a"), {"goals": {"Win": {"params": ["count"]}}}, "declared under `features`"),
        (act("a"), {"goals": {"win.": None}}, "a plan writes 'Win' for this"),
        (act("trian"), {"actions": {"train": None}}, "actions.train: no plan uses this"),
        (act("a"), {"goals": {"Wni": {"success": {"gold": 1}}}}, "did you mean 'Win'"),
        (act("a"), {"features": {"d": {"type": "boolean", "deep": True, "default": False}}}, "no default"),
    ],
)
def test_a_fault_in_the_file_is_named(step, blocks, message):
    with pytest.raises(casemate.InvalidArgument, match=message):
        files.load(case_base({"p": plan("Win", step)}, "gold", **blocks))


@pytest.mark.parametrize(
    ("requires", "success", "args"),
    [
        ({"gold": {"above": 3}}, {"gold": {"min": "$n"}}, {"n": 4}),
        ({"not": {"gold": {"below": 3}}}, {"gold": {"min": "$n"}}, {"n": 3}),
        ({"any": [{"wood": 1}, {"gold": {"min": 2}}]}, {"gold": {"min": "$n"}}, {"n": 2}),
        ({"gold": {"not": 0}}, {"gold": {"above": 0}}, {}),
        ({"not": {"gold": 0}}, {"gold": {"not": [0, 1]}}, {}),
        ({"any": [{"wood": 1}, {"gold": 9}]}, {"any": [{"wood": 1}, {"gold": 9}]}, {}),
    ],
)
def test_a_goal_is_inserted_for_a_requirement_with_connectives_or_strict_bounds(requires, success, args):
    plans = {"p": plan("Win", act("buy", requires=requires)), "mine": plan("Get")}
    goals = {"Get": {"params": list(args), "success": success}}
    game = Game(case_base(plans, "gold wood n", goals=goals), situation={"gold": 0, "wood": 0})
    assert game.tick() == ["mine"] and dict(game.running["mine"].args) == args
    assert game.tick(sees={"gold": 9}) == ["buy"]


def test_a_goal_that_may_end_in_either_of_two_ways_is_not_inserted_for_one_of_them():
    plans = {"p": plan("Win", act("buy", requires={"gold": 9})), "mine": plan("Get")}
    game = Game(
        case_base(plans, "gold wood", goals={"Get": {"success": {"any": [{"wood": 1}, {"gold": 9}]}}})
    )
    assert game.tick() == [] and game.last.outcome == "failed"


def test_alive_and_achieves_take_connectives_with_templates_inside():
    achieves = {"any": [{"$what": {"above": "$wood"}}, {"wood": 9}]}
    steps = act("a", args={"what": "gold"}, achieves=achieves), act("b")
    source = case_base({"p": plan("Win", *steps, alive={"not": {"gold": {"below": "$wood"}}})}, "gold wood")
    game = Game(source, situation={"gold": 2, "wood": 1})
    assert game.tick() == ["b"] and game.tick() == []
    game.tick(sees={"wood": 3})
    assert "gold must not be below 3, but is 2" in game.last.reason
