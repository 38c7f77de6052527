"""Expansion, failure and retry."""

import pytest
from tree_support import Game, act, case_base, plan, sub

import casemate
from casemate_server import limits


def test_steps_run_in_sequence_and_in_parallel():
    steps = act("a", id="a"), act("b"), act("c", id="c", after=[]), act("d", after=["a", "c"])
    game = Game(case_base({"p": plan("Win", *steps)}))
    assert game.tick() == ["a", "c"]
    assert game.tick() == []
    assert game.tick("a") == ["b"]
    assert game.tick("c") == ["d"]
    assert game.tick("d") == [] and not game.last.outcome
    assert game.tick("b") == [] and game.last.outcome == "succeeded"


def test_a_subgoal_is_retrieved_in_the_situation_of_its_start():
    plans = {
        "p": plan("Win", act("scout"), sub("Attack")),
        "by_land": plan("Attack", act("march"), requires={"water": 0}),
        "by_sea": plan("Attack", act("sail"), requires={"water": {"min": 1}}),
    }
    game = Game(case_base(plans, "water"), situation={"water": 0})
    assert game.tick() == ["scout"]
    assert game.node("Attack").state == "pending"
    assert game.tick("scout", sees={"water": 5}) == ["sail"]


def test_a_plan_without_steps_is_one_action():
    game = Game(case_base({"p": plan("Win", sub("Rush", args={"lane": 2})), "zerg": plan("Rush")}))
    assert game.tick() == ["zerg"] and game.running["zerg"].args == {"lane": 2}
    assert game.tick("zerg") == [] and game.last.outcome == "succeeded"


def test_a_failure_stops_its_plan_and_retries_while_other_branches_go_on():
    plans = {
        "p": plan("Win", sub("Army"), act("harvest", after=[])),
        "first": plan("Army", act("train"), act("escort", after=[])),
        "second": plan("Army", act("hire")),
        "last_stand": plan("Win", act("defend")),
    }
    game = Game(case_base(plans))
    assert game.tick() == ["train", "escort", "harvest"]
    assert game.tick(failed=["train"]) == ["hire"] and game.stopped == ["escort"]
    assert game.tick(failed=["hire"]) == ["defend"] and game.stopped == ["harvest"]
    assert "hire failed" in game.node("p").reason
    assert game.tick(failed=["defend"]) == []
    assert game.last.outcome == "failed" and "no plan is left" in game.last.reason


def test_an_action_reported_in_the_failing_tick_is_not_stopped_and_a_late_report_is_ignored():
    plans = {"p": plan("Win", act("a"), act("b", after=[]), act("c", after=[])), "q": plan("Win", act("d"))}
    game = Game(case_base(plans))
    game.tick()
    late = game.running["c"].succeeded(1)
    assert game.tick("b", failed=["a"]) == ["d"] and game.stopped == ["c"]
    assert game.tick(finished=[late]) == [] and game.node("c").state == "interrupted"


def test_nothing_starts_under_a_plan_that_fails_later_in_the_same_tick():
    plans = {
        "p": plan("Win", sub("Two"), sub("Side", after=[])),
        "two": plan("Two", act("a"), sub("Next")),
        "next": plan("Next", act("b")),
        "side": plan("Side", act("c")),
    }
    game = Game(case_base(plans))
    game.tick()
    assert game.tick("a", failed=["c"]) == [] and game.stopped == []
    assert game.node("next").state == game.node("b").state == "cancelled"
    game.match.end()
    assert "next" not in game.certainties()


@pytest.mark.parametrize(("outcome", "certainty"), [("interrupted", {"p": 0}), ("cancelled", {})])
def test_an_action_that_is_set_aside_retries_without_blame(outcome, certainty):
    game = Game(case_base({"p": plan("Win", act("a")), "q": plan("Win", act("b"))}))
    game.tick()
    assert game.tick(finished=[casemate.finished(game.running.pop("a").id, outcome)]) == ["b"]
    assert game.certainties() == certainty


def test_a_broken_alive_condition_fails_the_plan():
    plans = {"p": plan("Win", act("a"), alive={"own": {"min": "$enemy"}}), "q": plan("Win", act("flee"))}
    game = Game(case_base(plans, "own enemy gold"), situation={"own": 5, "enemy": 3})
    assert game.tick() == ["a"]
    assert game.tick() == game.tick(sees={"gold": 2}) == game.tick(sees={"enemy": 5}) == game.tick() == []
    assert game.tick(sees={"enemy": 6}) == ["flee"] and game.stopped == ["a"]
    assert "own must be at least 6, but is 5" in game.node("p").reason


def test_a_plan_that_finishes_as_its_alive_condition_breaks_has_succeeded():
    plans = {"p": plan("Win", sub("Raze"), alive={"towers": {"min": 1}}), "raze": plan("Raze")}
    game = Game(case_base(plans, "towers"), situation={"towers": 1})
    game.tick()
    game.tick("raze", sees={"towers": 0})
    assert game.last.outcome == "succeeded"


@pytest.mark.parametrize("times", [(None, None, None, None), (100, 101.5, None, 103)])
def test_a_step_times_out_by_the_games_clock_or_by_calls(times):
    plans = {"p": plan("Win", act("a")), "q": plan("Win", act("b"))}
    game = Game(case_base(plans, actions={"a": {"timeout": 3}}))
    assert [game.tick(time=time) for time in times] == [["a"], [], [], ["b"]]
    assert game.stopped == ["a"] and "timed out" in game.node("a").reason


def test_a_subgoal_times_out_as_a_whole():
    plans = {"p": plan("Win", sub("Slow", timeout=10)), "slow": plan("Slow"), "slower": plan("Slow")}
    game = Game(case_base(plans))
    game.tick(time=0)
    assert game.tick(time=10) == [] and game.stopped == ["slow"] and game.last.outcome == "failed"


def test_a_goal_that_holds_is_skipped_or_ends_its_plan_early():
    plans = {"p": plan("Win", sub("Rich"), act("buy")), "mine": plan("Rich")}
    source = case_base(plans, "gold", goals={"Rich": {"success": {"gold": {"min": 10}}}})
    rich = Game(source, situation={"gold": 10})
    assert rich.tick() == ["buy"] and rich.node("Rich").state == "skipped"
    poor = Game(source, situation={"gold": 0})
    assert poor.tick() == ["mine"] and poor.tick() == []
    assert poor.tick(sees={"gold": 12}) == ["buy"] and poor.stopped == ["mine"]
    assert poor.node("Rich").state == "succeeded"
    root = Game(source, "Rich", {"gold": 10})
    assert root.tick() == [] and root.last.outcome == "succeeded"


def test_a_plan_that_finishes_short_of_its_goal_fails():
    plans = {"beg": plan("Win"), "mine": plan("Win")}
    game = Game(case_base(plans, "gold", goals={"Win": {"success": {"gold": {"min": 10}}}}))
    game.tick()
    assert game.tick("beg", sees={"gold": 1}) == ["mine"]
    assert game.certainties() == {"beg": -1}


def test_parameters_count_in_similarity():
    plans = {"p": plan("Win", sub("Have", args={"count": 1}), sub("Have", args={"count": 18}))}
    source = case_base(plans | {"few": plan("Have"), "many": plan("Have")}, "count")
    source["goals"] = {"Have": {"params": ["count"]}}
    source["learning"]["retain_below"] = 1
    source["cases"] = [
        {"plan": "few", "situation": {"count": 2}},
        {"plan": "many", "situation": {"count": 15}},
    ]
    game = Game(source)
    assert game.tick() == ["few"] and game.tick("few") == ["many"]
    asked = Game(source, "Have")
    assert asked.tick(args={"count": 16}) == ["many"] and asked.tick() == []
    assert asked.tick(args={"count": 0}) == ["few"] and asked.stopped == ["many"]


def test_the_root_can_be_changed_given_up_and_pursued_again():
    game = Game(case_base({"attack": plan("Win"), "defend": plan("Survive")}))
    game.tick()
    game.goal = "Survive"
    assert game.tick() == ["defend"] and game.stopped == ["attack"]
    first = game.running["defend"].id
    assert game.tick(interrupt=True) == [] and game.stopped == ["defend"]
    assert game.last.outcome == game.match.advance().outcome == "interrupted"
    assert game.tick() == ["defend"] and game.running["defend"].id != first
    assert game.certainties() == {"attack": 0, "defend": 0}


def test_each_agent_has_its_own_tree():
    game = Game(case_base({"attack": plan("Win")}))
    [left], [right] = (game.match.advance("Win", agent_id=name).start for name in ("left", "right"))
    with pytest.raises(casemate.NotFound, match="not started in this agent's tree"):
        game.match.advance(agent_id="left", finished=[right.succeeded()])
    assert game.match.advance(agent_id="left", finished=[left.succeeded()]).outcome == "succeeded"
    assert game.match.tree("right").nodes[0].state == "running"


def test_a_root_with_no_plan_that_applies_is_refused_with_the_conditions():
    game = Game(case_base({"p": plan("Win", requires={"gold": {"min": 5}})}, "gold"), situation={"gold": 1})
    with pytest.raises(casemate.FailedPrecondition, match="gold must be at least 5, but is 1"):
        game.tick()


def test_a_plan_whose_subgoal_leads_back_to_its_own_goal():
    plans = {"p": plan("Win", sub("Army")), "q": plan("Army", sub("Win"))}
    game = Game(case_base(plans))
    with pytest.raises(casemate.FailedPrecondition, match="loop: Win -> Army -> Win"):
        game.tick()
    assert game.certainties() == {}
    with_a_way_out = Game(case_base(plans | {"train": plan("Army")}))
    assert with_a_way_out.tick() == ["train"]
    assert "Win -> Army -> Win" in with_a_way_out.node("q").reason


def test_a_loop_that_acts_on_each_turn_ends_at_the_depth_limit():
    plans = {"p": plan("Win", act("a"), sub("Army")), "q": plan("Army", sub("Win"))}
    game = Game(case_base(plans | {"r": plan("Army", sub("Win"))}))
    turns, started = 0, game.tick()
    while started:
        turns, started = turns + 1, game.tick("a")
    assert turns == limits.TREE_DEPTH // 2
    assert game.last.outcome == "failed" and "Win -> Army -> Win" in game.last.reason


def test_a_loop_beside_an_action_is_found_before_anything_starts():
    with pytest.raises(casemate.FailedPrecondition, match="loop: Win -> Win"):
        Game(case_base({"p": plan("Win", act("a"), sub("Win", after=[]))})).tick()


def test_recursion_that_makes_progress_is_no_loop():
    plans = {"one_more": plan("Win", act("train"), sub("Win"))}
    game = Game(case_base(plans, "men", goals={"Win": {"success": {"men": {"min": 20}}}}))
    game.tick()
    assert all(game.tick("train", sees={"men": men}) == ["train"] for men in range(1, 20))
    assert game.tick("train", sees={"men": 20}) == [] and game.last.outcome == "succeeded"


def test_a_tree_that_outgrows_its_limit_fails_and_leaves_nothing_open(monkeypatch):
    monkeypatch.setattr(limits, "TREE_NODES", 200)
    plans = {f"p{n}": plan(f"G{n}", sub(f"G{n + 1}"), sub(f"G{n + 1}", after=[])) for n in range(30)}
    game = Game(case_base(plans | {"leaf": plan("G30")}), "G0")
    assert game.tick() == [] and "limit of 200 nodes" in game.last.reason
    assert not [node for node in game.match.tree().nodes if node.state in ("running", "pending")]


def test_a_large_tree_is_read_back_in_pages(monkeypatch):
    game = Game(case_base({"p": plan("Win", *(act(f"a{n}") for n in range(50)))}))
    game.tick()
    whole = game.match.tree()
    monkeypatch.setattr(limits, "PAGE_BYTES", 1000)
    assert game.planner.call("GetTree", {"episode_id": game.match.id})["next_page_token"]
    assert game.match.tree() == whole and len(whole.nodes) == 52
    assert str(whole).splitlines()[2] == "    action a0: running (started)"


def test_the_command_draws_a_tree(host, cli):
    server = host(case_base({"p": plan("Win", act("say", args={"text": "\x9b2J"}))}))
    with casemate.connect(server.address) as planner:
        planner.episode("e").advance("Win", agent_id="squad")
    drawn = cli("tree", "e", "--agent", "squad", "--address", server.address).stdout
    assert drawn.splitlines()[2] == '    action say {"text": "\\x9b2J"}: running (started)'
    assert "has no plan tree" in cli("tree", "e", "--address", server.address).stderr
