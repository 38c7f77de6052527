"""From play to rules, and what the compiled Python file then does."""

import random
import types
from dataclasses import replace

import compiled_scenarios as scenarios
import numpy as np
import pytest
from compiled_scenarios import core_of

import casemate_server
from casemate_games.boss import heroes, player
from casemate_games.boss.rules import Duel
from casemate_server import limits
from casemate_server.compiling import description as d
from casemate_server.compiling import trees
from casemate_server.compiling.distilling import Examples, distill
from casemate_server.compiling.examples import examples_of
from casemate_server.compiling.rules import Evidence, in_words
from casemate_server.compiling.source import source
from casemate_server.compiling.splits import round_number_between, telling_directions
from casemate_server.compiling.subset import OutsideSubset, Runtime
from casemate_server.formats import files

HP = {"hp": {"type": "number", "range": [0, 100]}}


def imported(opponent):
    module = types.ModuleType("compiled")
    exec(source(opponent, "python"), module.__dict__)
    return module


def examples(situations, values):
    count, values = len(situations), np.array(values, float)
    rows = np.arange(count)
    return Examples(
        situations, values, np.ones(values.shape, bool), rows, rows // 4, rows * 0 - 1, rows * 0.0, rows < 0
    )


def played(definition, situation, reward, decisions=600, **asked):
    planner, chance = casemate_server.embed(definition, seed=1), random.Random(1)
    for _ in range(decisions):
        match, seen = planner.episode(), situation(chance)
        more = {name: make(chance) for name, make in asked.items()}
        decision = match.retrieve("Act", seen, **more)
        decision.succeeded(case_reward=reward(seen, decision, **more))
        match.end()
    return planner


@pytest.mark.parametrize(
    ("low", "high", "between"),
    [(35.0, 36.0, 35), (0.0, 10.0, 5), (0.1234, 0.1391, 0.13), (-1e308, 1e308, 0), (1.0, 1 + 2e-16, 1)],
)
def test_thresholds_are_round(low, high, between):
    assert round_number_between(low, high) == between


def test_a_path_of_tests_reads_as_plain_conditions():
    features = {"act": d.Feature("act", d.Kind.SYMBOL), "hp": d.Feature("hp", d.Kind.NUMBER)}
    failed = [(d.OneOf("act", (each,)), False) for each in ("cast", "hit")]
    bounds = [(d.Compare(d.Quantity("hp"), ">", limit), limit < 50) for limit in (20.0, 80.0)]
    assert in_words(failed[:1], features) == ["act is not cast"]
    assert in_words(failed + bounds, features) == [
        "act is neither cast nor hit",
        "hp is above 20 and at most 80",
    ]


def test_a_direction_is_where_the_target_changes():
    vectors = np.random.default_rng(0).normal(size=(400, 3))
    [direction] = telling_directions(vectors, vectors @ [[2.0], [-1.0], [0.0]])
    assert np.abs(direction) == pytest.approx([99, 50, 0], abs=1)


def test_pruning_keeps_a_split_that_pays_its_price():
    leaves = (trees.Node(np.array([0])), trees.Node(np.array([1])))
    root = trees.Node(np.array([0, 1]), children=leaves)
    cost = {root: 5.0, leaves[0]: 1.0, leaves[1]: 2.0}.get
    assert trees.prune(root, cost, 1.5) == (6.0, list(leaves))
    assert trees.prune(root, cost, 2.5) == (7.5, [root])


@pytest.mark.parametrize(
    "first_is_best",
    [
        lambda seen: seen.get("hp", 100) > 20,
        lambda seen: seen.get("zone") in ("forest", "5"),
        lambda seen: seen.get("size", 0) >= 1 and seen.get("flying") == 1,
        lambda seen: "bows" in seen.get("upgrades", ()),
        lambda seen: seen.get("unit") in ("footman", "archer") or "weapon" not in seen,
        lambda seen: seen.get("at", (0, 0))[1] > 10,
        lambda seen: seen.get("words", (0, 0, 0))[0] > 0.5,
    ],
)
def test_the_file_chooses_as_the_values_say_for_every_type(first_is_best):
    opponent, chance = scenarios.opponent(), random.Random(0)
    with casemate_server.embed(scenarios.CASE_BASE) as planner:
        read = core_of(planner).run(lambda core: core.case_base.definition.reader.read)
    sent = [scenarios.random_situation(chance) for _ in range(900)]
    seen = list(map(read, sent[:700]))
    found = distill(opponent.features, examples(seen, [[first_is_best(each), 0.5] for each in seen]), 16, 0)
    assert found.fidelity[:2] == (1, 0) and found.fidelity.held_out
    goal = d.Goal("Act", (d.Plan("first"), d.Plan("second")), found.tree, 0.5, 0.25, 0)
    compiled = imported(replace(opponent, goals=(goal,))).Opponent()
    for each in sent[700:]:
        assert (compiled.choose("Act", each) == "first") == first_is_best(read(each))


def test_tolerance_trades_size_for_reward_and_the_figures_are_true():
    chance = np.random.default_rng(0)
    points = chance.uniform(size=(4000, 2))
    features = [d.Feature("x", d.Kind.NUMBER, span=(0, 1)), d.Feature("y", d.Kind.NUMBER, span=(0, 2))]
    situations = [{"x": x, "y": y} for x, y in points.tolist()]
    values = np.column_stack([points.sum(1) - 1, np.zeros(4000)])
    exact, small = (
        distill(features, examples(situations[:2000], values[:2000]), 64, each) for each in (0, 0.2)
    )
    assert len(d.leaves(small.tree)) <= 5 < len(d.leaves(exact.tree)) <= 64
    for found in (exact, small):
        goal = d.Goal("Act", (d.Plan("0"), d.Plan("1")), found.tree, 0.3, 0.15, 0)
        compiled = imported(d.Description("plane", tuple(features), (goal,))).Opponent()
        chosen = [int(compiled.choose("Act", each)) for each in situations[2000:]]
        losses = values[2000:].max(1) - values[np.arange(2000, 4000), chosen]
        assert found.fidelity.loss == pytest.approx(losses.mean(), abs=0.01)
        assert found.fidelity.agreement == pytest.approx((losses == 0).mean(), abs=0.05)


@pytest.fixture(scope="module")
def trained():
    plans = {"heal": {"goal": "Act"}, "hit": {"goal": "Act"}}
    with played(
        {"features": HP, "plans": plans},
        lambda chance: {"hp": chance.randrange(0, 100, 10)},
        lambda seen, decision: float((decision.plan.id == "heal") == (seen["hp"] < 35)),
    ) as planner:
        yield planner


@pytest.mark.slow
def test_play_becomes_rules_with_their_evidence(trained):
    definition = core_of(trained).run(lambda core: core.case_base.definition)
    found = Evidence(definition, "Act", core_of(trained).run(examples_of, "Act", 1_000)).rules()
    hit, heal = found.rules
    assert (hit.conditions, hit.plan_id, hit.runner_up) == (["hp is above 35"], "hit", "heal")
    assert (heal.conditions, heal.plan_id, heal.mean_reward) == (["hp is at most 35"], "heal", 1)
    assert heal.decisions + hit.decisions == 600 and heal.followed > 0.8 * heal.decisions
    assert trained.episode(frozen=True).retrieve("Act", heal.situation).plan.id == "heal"
    assert found.agreement == 1


@pytest.mark.slow
def test_it_adapts_only_when_choices_are_reported(trained):
    module = imported(scenarios.compiled(trained).opponent)
    for reporting in (False, True):
        opponent, plans = module.Opponent(seed=1), []
        for _ in range(30):
            plans.append(opponent.choose("Act", {"hp": 80}))
            if reporting:
                opponent.report()
            opponent.end(1 if plans[-1] == "heal" else -1)
        assert plans[0] == "hit" and (plans[10:].count("heal") >= 16 if reporting else "heal" not in plans)


@pytest.mark.slow
@pytest.mark.parametrize("count", [4, limits.OPTIONS_LOGGED_WHOLE + 1])
def test_what_is_learned_of_options_carries_over(count):
    def targets(chance):
        return [{"id": str(each), "features": {"hp": chance.uniform(0, 100)}} for each in range(count)]

    def reward(seen, decision, options):
        return 1 - options[int(decision.option_id)]["features"]["hp"] / 50

    with played(
        {"features": HP, "plans": {"stab": {"goal": "Act"}}}, lambda _: {}, reward, 250, options=targets
    ) as planner:
        opponent = imported(scenarios.compiled(planner).opponent).Opponent()
    for _ in range(10):
        opponent.choose("Act", options=[{"id": str(hp), "features": {"hp": hp}} for hp in (90, 1, 50)])
        assert opponent.option_id == "1"


@pytest.mark.parametrize("advice", [{}, {"certainty": 0.8}])
def test_seeded_cases_are_enough(advice):
    cases = [{"plan": plan, "situation": {"hp": hp}, **advice} for plan, hp in (("heal", 10), ("hit", 90))]
    plans = {"hit": {"goal": "Act"}, "heal": {"goal": "Act"}}
    with casemate_server.embed({"features": HP, "plans": plans, "cases": cases}) as planner:
        opponent, fidelity = scenarios.compiled(planner)
    assert [imported(opponent).Opponent().choose("Act", {"hp": hp}) for hp in (5, 95)] == ["heal", "hit"]
    assert not fidelity["Act"].held_out


def test_a_plan_that_never_gets_a_result_is_a_last_resort_as_in_frozen_play():
    with casemate_server.embed({"plans": {"crash": {"goal": "Act"}, "hit": {"goal": "Act"}}}) as planner:
        for _ in range(10):
            with planner.episode() as match:
                match.retrieve("Act", plan_ids=["crash"]).cancelled()
                match.retrieve("Act", plan_ids=["hit"]).succeeded(case_reward=-0.5)
        assert planner.episode(frozen=True).retrieve("Act").plan.id == "hit"
        opponent = imported(scenarios.compiled(planner).opponent).Opponent()
    assert (opponent.choose("Act"), opponent.choose("Act", plan_ids=["crash"])) == ("hit", "crash")


def graded(plans=4, **rules):
    """Each plan is worse than the one before, and the last is absurd."""
    advantages = (*(-0.1 * each for each in range(plans - 1)), -50.0)
    described = tuple(d.Plan(str(each), **rules) for each in range(plans))
    goal = d.Goal("Act", described, d.Leaf(advantages, (0.0,) * plans, 1.0), 0.1, 0.1, 0.1)
    return d.Description("graded", (), (goal,))


@pytest.mark.parametrize("target", [0.3, 0.5, 0.7])
def test_a_win_rate_is_met_without_an_absurd_move(target):
    opponent, chance, wins = imported(graded()).Opponent(seed=3, win_rate=target), random.Random(0), []
    for _ in range(200):
        plans = [int(opponent.choose("Act")) for _ in range(10)]
        wins.append(chance.gauss(7, 3) > sum(plans))
        opponent.end(1 if wins[-1] else -1)
        assert 3 not in plans
    assert np.mean(wins[5:]) == pytest.approx(target, abs=0.03)


def test_a_save_is_small_and_only_a_whole_one_loads():
    module, chance = imported(graded(700, cooldown=20)), random.Random(0)
    opponent = module.Opponent(win_rate=0.4)
    for _ in range(300):
        opponent.choose("Act", plan_ids=map(str, chance.sample(range(700), 21)))
        opponent.report(-1)
    saved = opponent.save()
    assert len(saved) <= limits.SAVE_BYTES
    for copy in (saved, f"\ufeff{saved}\r\n", saved.encode()):
        assert module.Opponent.load(copy).save() == saved
    for damaged in (saved[:-1], saved[:900], saved.replace("-", "", 1)):
        with pytest.raises(ValueError, match="damaged"):
            module.Opponent.load(damaged)
    with pytest.raises(ValueError, match="not saved by this opponent"):
        imported(graded()).Opponent.load(saved)


@pytest.mark.parametrize(
    "line", ["x = 1.0 + 2.0", "x = 1 * 2.0", "x = 4 // 2", "x = 'a' < 'b'", "size = 1", "while True: pass"]
)
def test_the_runtime_may_not_use_what_differs_between_languages(line):
    with pytest.raises(OutsideSubset):
        Runtime().read(
            f"class A:\n def __init__(self):\n  self.size: int = 0\n def f(self) -> None:\n  {line}"
        )


@pytest.mark.slow
def test_a_watched_ai_is_followed_as_the_frozen_server_follows_it():
    plans = {"heal": {"goal": "Act"}, "hit": {"goal": "Act"}}
    with casemate_server.embed({"features": HP, "plans": plans}, seed=1) as planner:
        for hp in [10, 20, 80, 90] * 60:
            match = planner.episode()
            match.observe("Act", {"hp": hp}, "heal" if hp < 50 else "hit").succeeded(case_reward=-0.5)
            match.end()
        opponent = imported(scenarios.compiled(planner).opponent).Opponent()
        for hp in (10, 20, 80, 90):
            frozen = planner.episode(frozen=True).retrieve("Act", {"hp": hp})
            assert opponent.choose("Act", {"hp": hp}) == frozen.plan.id == ("heal" if hp < 50 else "hit")


@pytest.mark.slow
def test_the_values_are_the_frozen_servers_also_where_reports_name_the_opponents_action():
    with casemate_server.embed(files.bundled("boss"), seed=1) as planner:
        chance = random.Random(1)
        for hero in heroes.crowd(10, chance):
            player.play(planner.episode(), hero, Duel(chance), report_actions=True)
        found = core_of(planner).run(examples_of, "Move", 20)
        for situation, values in zip(found.situations, found.values, strict=True):
            frozen = planner.episode(frozen=True).retrieve("Move", situation)
            assert frozen.expected_reward == pytest.approx(values.max())
