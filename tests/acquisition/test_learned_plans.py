import random

import pytest
from demonstrations import DOMAIN, START, act, learn, moments, names, one_by_one, plans, play, rush

import casemate_server
from casemate.errors import InvalidArgument

FLAT = DOMAIN | {"goals": {"Win": DOMAIN["goals"]["Win"]}}


def cases(learned, goal):
    document = learned.document
    return [case for case in document["cases"] if document["plans"][case["plan"]]["goal"] == goal]


def test_idle_actions_are_dropped_and_independent_ones_run_in_parallel():
    [plan] = plans(learn(rush(), domain=FLAT), "Win")
    assert plan["steps"] == [
        {"id": "mine", "action": "mine", "args": {"until": 2}},
        {"id": "scout", "action": "scout", "after": []},
        {"action": "build", "after": ["mine"]},
        {"id": "train", "action": "train", "args": {"unit": "footman", "until": 3}},
        {"action": "attack", "args": {"unit": "footman", "with": 3}, "after": ["scout", "train"]},
    ]


def test_sub_plans_become_their_goals():
    learned = learn(rush())
    [win] = plans(learned, "Win")
    assert sorted(names(win)) == ["HaveUnits", "attack", "scout"]
    assert [step["args"] for step in win["steps"] if "goal" in step] == [{"unit": "footman", "count": 3}]
    assert sorted(map(names, plans(learned, "HaveUnits"))) == [["HaveBarracks", "train"], ["train"]]
    assert [names(plan) for plan in plans(learned, "HaveBarracks")] == [["mine", "build"]]


def test_a_plan_fits_parameters_that_were_never_shown():
    with casemate_server.embed(learn(rush("footman", 2)).document) as planner:
        situation, done = play(planner, "HaveUnits", {"unit": "archer", "count": 7})
    assert (situation["archer"], done) == (7, ["mine", "build", "train"])


def test_a_subgoal_makes_no_step_wait_longer_than_it_did():
    # The attack leaves with the first footman, so it must not wait for all three.
    lines = moments(
        [act("train", unit="footman", until=1)],
        {"footman": 1},
        [act("attack", unit="footman", **{"with": 1}), act("train", unit="footman", until=2)],
        {"footman": 2},
        [act("train", unit="footman", until=3)],
        {"footman": 3},
        {"enemy": 0},
        start=START | {"barracks": 1, "scouted": True},
    )
    [win] = plans(learn(lines), "Win")
    assert [(step.get("goal"), step["args"].get("count")) for step in win["steps"]] == [
        ("HaveUnits", 1),
        (None, None),
        ("HaveUnits", 3),
    ]
    assert win["steps"][2]["after"] == [win["steps"][0]["id"]]


def test_an_action_that_undoes_a_requirement_stays_after_its_user():
    domain = {
        "features": {"door": {"type": "symbol"}, "inside": {"type": "boolean"}},
        "goals": {"Hide": {"success": {"inside": True, "door": "shut"}}},
        "actions": {
            "open": {"achieves": {"door": "open"}},
            "enter": {"requires": {"door": "open"}, "achieves": {"inside": True}},
            "shut": {"achieves": {"door": "shut"}},
        },
    }
    steps = [act("open")], {"door": "open"}, [act("enter")], {"inside": True}, [act("shut")], {"door": "shut"}
    learned = learn(moments(*steps, start={"door": "shut", "inside": False}), domain=domain)
    assert plans(learned, "Hide")[0]["steps"] == [{"action": name} for name in ("open", "enter", "shut")]


def test_a_goal_that_is_lost_and_regained_gives_a_plan_each_time():
    steps = [act("mine", until=2)], {"gold": 2}, [act("build")], {"barracks": 1}, {"barracks": 0}
    learned = learn(moments(*steps, [act("build")], {"barracks": 1}))
    assert sorted(map(names, plans(learned, "HaveBarracks"))) == [["build"], ["mine", "build"]]


def test_an_order_that_is_repeated_or_changes_nothing_is_idle():
    mine = act("mine", until=2)
    lines = moments([mine], {"gold": 1}, [mine], {"gold": 2}, [mine, act("build")], {"barracks": 1})
    assert [names(plan) for plan in plans(learn(lines), "HaveBarracks")] == [["mine", "build"]]


def test_undeclared_actions_keep_their_order_where_nothing_else_explains_the_goal():
    lines = moments(
        [act("dig"), act("dance")], {"gold": 1}, [act("raise")], {"barracks": 1}, [act("rest")], {}
    )
    learned = learn(lines)
    assert plans(learned, "HaveBarracks")[0]["steps"] == [
        {"action": name} for name in ("dig", "dance", "raise")
    ]
    assert sum("nothing is declared" in note for note in learned.notes) == 4
    explained = learn(one_by_one(act("dance"), act("mine", until=2), act("build")))
    assert [names(plan) for plan in plans(explained, "HaveBarracks")] == [["mine", "build"]]


def test_an_amount_becomes_what_is_missing():
    order = act("recruit", unit="footman", count=3)
    lines = moments([order], {"footman": 2}, {"footman": 3}, {"footman": 4}, start=START | {"footman": 1})
    assert plans(learn(lines), "HaveUnits")[0]["steps"] == [
        {"action": "recruit", "bind": {"count": {"missing": "$unit", "of": "$count"}, "unit": "$unit"}}
    ]


def test_a_plan_for_one_more_unit_comes_round_again():
    order = act("recruit", unit="archer")
    learned = learn(moments([order], {"archer": 1}, [order], {"archer": 2}))
    [plan] = plans(learned, "HaveUnits")
    assert names(plan) == ["recruit", "HaveUnits"]
    with casemate_server.embed(learned.document) as planner, planner.episode() as match:
        archers, finished = 0, []
        wanted = {"unit": "archer", "count": 5}
        while start := match.advance("HaveUnits", {"archer": archers}, args=wanted, finished=finished).start:
            archers, finished = archers + 1, [start[0].succeeded()]
    assert archers == 5


def test_a_plan_that_fits_one_value_requires_it():
    domain = {
        "features": {"at": {"type": "symbol"}, "place": {"type": "symbol"}},
        "goals": {"Reach": {"params": ["place"], "success": {"at": "$place"}}},
        "actions": {"move": {"requires": {"at": "$from"}, "achieves": {"at": "$to"}}},
    }
    steps = (
        [act("move", to="b", **{"from": "a"})],
        {"at": "b"},
        [act("move", to="c", **{"from": "b"})],
        {"at": "c"},
    )
    learned = learn(moments(*steps, start={"at": "a"}), domain=domain)
    assert sorted(plan["requires"]["place"] for plan in plans(learned, "Reach")) == ["b", "c"]


def test_a_condition_may_compare_two_features():
    domain = DOMAIN | {"goals": {"Outnumber": {"success": {"footman": {"min": "$enemy"}}}}}
    learned = learn(rush(start=START | {"enemy": 2}), domain=domain)
    assert plans(learned, "Outnumber")[0]["steps"][-1]["args"] == {"unit": "footman", "until": 2}


def test_the_demonstrated_unit_is_chosen_by_likeness():
    def match(worker, at):
        like = {"worker": {"among": "units", "like": {"type": "peon", "at": at}, "take": "id"}}
        return one_by_one(act("build", worker=worker) | {"bind": like}, start=START | {"gold": worker})

    [plan] = plans(learn(match(7, [1, 2]), match(9, [5, 5])), "HaveBarracks")
    assert "args" not in plan["steps"][0]
    assert plan["steps"][0]["bind"]["worker"]["like"]["type"] == "peon"


def test_annotations_cut_plans_without_any_domain():
    army, attack = act("train", "Army", unit="footman", until=1), act("charge", ["Attack"])
    learned = learn(one_by_one(army, attack, act("hire", "Army"), attack), domain=None)
    assert [names(plan) for plan in plans(learned, "Win")] == [["Army", "Attack", "Army", "Attack"]]
    assert sorted(map(names, plans(learned, "Army"))) == [["hire"], ["train"]]
    assert len(plans(learned, "Attack")) == 1
    assert learned.document["features"]["footman"] == {"type": "number", "range": [0, 1]}


def test_a_line_keeps_its_goals_open_while_actions_take_turns():
    lines = one_by_one(act("a", "Eat"), act("b", "Work"), act("c", "Eat"), act("d"))
    lines[0]["goals"] = ["Eat", "Work"]
    learned = learn(lines, domain=None)
    assert [names(plan) for plan in plans(learned, "Eat")] == [["a", "c", "d"]]
    assert [names(plan) for plan in plans(learned, "Work")] == [["b", "d"]]


def test_results_are_evidence():
    learned = learn(
        rush(count=2, result=1), rush(count=3, result=-1), rush(count=4, result=1), rush(result=None)
    )
    [case] = cases(learned, "HaveBarracks")
    assert (case["certainty"], case["visits"]) == (pytest.approx(1 / 3, abs=1e-5), 3)
    assert "certainty" not in cases(learn(rush(result=None)), "Win")[0]


def test_the_plan_that_won_is_preferred():
    learned = learn(rush("footman", result=-1), rush("archer", result=1))
    with casemate_server.embed(learned.document) as planner:
        situation, _ = play(planner, "Win")
    assert (situation["archer"], situation["footman"]) == (3, 0)


def test_a_try_that_fell_short_counts_against_its_plan_and_teaches_none():
    lost = moments([act("mine", until=2)], {"gold": 2}, [act("build")], {"walls": 1}, result=-1)
    [case] = cases(learn(rush(), lost), "HaveBarracks")
    assert (case["certainty"], case["visits"]) == (0, 2)
    with pytest.raises(InvalidArgument, match="nothing to learn"):
        learn(lost)


def test_the_same_match_twice_changes_nothing():
    once = learn(rush())
    twice = learn(rush(), rush())
    again = learn(rush(), domain=once.document)
    assert twice.document == again.document == once.document
    assert (twice.repeats, again.matches, again.new_plans, again.new_cases) == (1, 0, 0, 0)


def test_adding_to_a_file_keeps_edits_and_sums_the_evidence():
    document = learn(rush(count=2)).document
    name = next(name for name, plan in document["plans"].items() if plan["goal"] == "HaveBarracks")
    document["plans"][name]["description"] = "edited"
    added = learn(rush(count=3, result=0), domain=document)
    assert added.document["plans"][name]["description"] == "edited"
    assert [(case["certainty"], case["visits"]) for case in cases(added, "HaveBarracks")] == [(0.5, 2)]


def random_match(chance):
    unit, count = chance.choice(["footman", "archer"]), chance.randint(1, 5)
    actions = [act("mine", until=chance.randint(2, 4)), act("build")]
    actions += [act("train", unit=unit, until=each + 1) for each in range(count)]
    for extra in (act("scout"), act("wall", until=1), act("dance"))[: chance.randint(1, 3)]:
        actions.insert(chance.randint(0, len(actions)), extra)
    attack = act("attack", unit=unit, **{"with": chance.randint(1, count)})
    return one_by_one(*actions, attack, result=chance.choice([1, 0.5, None]))


@pytest.mark.parametrize("seed", range(12))
def test_any_learned_case_base_wins_legally_whatever_the_order_of_the_matches(seed):
    chance = random.Random(seed)
    matches = [random_match(chance) for _ in range(6)]
    document = learn(*matches).document
    assert learn(*chance.sample(matches, len(matches))).document == document
    with casemate_server.embed(document) as planner:
        situation, done = play(planner, "Win")
    assert situation["enemy"] == 0
    assert not {"wall", "dance"} & set(done)


def test_a_whole_match_is_a_plan_only_for_the_goal_that_is_named():
    domain = DOMAIN | {
        "goals": {"Explore": {}, "Triumph": {}, "HaveBarracks": DOMAIN["goals"]["HaveBarracks"]}
    }
    assert sum("no match shows a plan" in note for note in learn(rush(), domain=domain).notes) == 2
    learned = learn(rush(), domain=domain, goal="Triumph")
    assert not plans(learned, "Explore")
    assert {"HaveBarracks", "wall", "attack"} < set(names(plans(learned, "Triumph")[0]))
    with pytest.raises(InvalidArgument, match="did you mean 'Triumph'"):
        learn(rush(), domain=domain, goal="Trumph")


def test_conditions_that_say_the_same_with_connectives_give_the_same_plans():
    actions = DOMAIN["actions"] | {
        "build": {"requires": {"not": {"gold": {"below": 2}}}, "achieves": {"barracks": {"above": 0}}},
        "scout": {"achieves": {"scouted": {"not": False}}},
        "attack": {
            "requires": {"any": [{"$unit": {"min": "$with"}}, {"archer": 9}], "not": {"scouted": False}},
            "achieves": {"enemy": 0},
        },
    }
    domain = FLAT | {"actions": actions, "goals": {"Win": {"success": {"not": {"enemy": {"above": 0}}}}}}
    assert plans(learn(rush(), domain=domain), "Win") == plans(learn(rush(), domain=FLAT), "Win")


def test_a_goal_with_a_strict_bound_is_learned_for_amounts_that_were_never_shown():
    more = {"params": ["unit", "count"], "success": {"$unit": {"above": "$count"}}}
    actions = DOMAIN["actions"] | {"train": {"achieves": {"$unit": {"above": "$until"}}}}
    lines = moments([act("train", unit="footman", until=0)], {"footman": 1})
    [plan] = plans(learn(lines, domain=DOMAIN | {"goals": {"More": more}, "actions": actions}), "More")
    assert plan["steps"] == [{"action": "train", "bind": {"unit": "$unit", "until": "$count"}}]
