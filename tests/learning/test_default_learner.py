import random

import pytest
from learning_support import NUMBER, SYMBOL, certainties, document, frozen, game, play, wins

from casemate_server import embed
from casemate_server.learning import sample


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("same_episode", [True, False])
def test_when_one_of_two_tied_plans_fails_the_other_is_offered(seed, same_episode):
    planner = game("ab", {"x": NUMBER}, seed=seed)
    match = planner.episode()
    first = match.retrieve("G", {"x": 0.5})
    first.failed()
    assert (match if same_episode else planner.episode()).retrieve("G", {"x": 0.5}).plan.id != first.plan.id


def test_one_deciding_symbol_among_sixteen_features_is_found():
    chance = random.Random(0)
    features = {f"s{i}": SYMBOL for i in range(8)} | {f"x{i}": NUMBER for i in range(8)}
    planner = game(features=features)

    def draw():
        return {name: chance.choice("abcd") if name[0] == "s" else chance.random() for name in features}

    for _ in range(600):
        situation = draw()
        play(planner, wins(situation["s5"], chance), situation)
    unseen = [draw() for _ in range(100)]
    assert sum(frozen(planner, situation).plan.id == situation["s5"] for situation in unseen) >= 95


def test_a_new_best_plan_is_found_soon_after_a_change():
    chosen = []
    for seed in range(2):
        chance, planner = random.Random(seed), game(seed=seed)
        for _ in range(1000):
            play(planner, wins("a", chance))
        chosen += [play(planner, wins("c", chance)) for _ in range(100)][50:]
    assert chosen.count("c") >= 0.75 * len(chosen)


def test_an_effect_that_no_later_situation_shows_is_credited():
    planner = game("ab", {"turn": SYMBOL})
    for _ in range(60):
        with planner.episode() as match:
            plans = []
            for turn in range(3):
                decision = match.retrieve("G", {"turn": turn})
                decision.succeeded()
                plans.append(decision.plan.id)
            match.end(final_reward=wins("b")(plans[0]))
    assert frozen(planner, {"turn": 0}).plan.id == "b"


def walk(planner, episodes, feature, length=8, scale=1.0):
    """A corridor with a prize at its far end. Returns the steps that each episode took."""
    taken = []
    for _ in range(episodes):
        with planner.episode() as match:
            place = steps = 0
            while place < length and steps < 100:
                decision = match.retrieve("G", {"x": feature(place)})
                place, steps = max(0, place + (1 if decision.plan.id == "ab"[place % 2] else -1)), steps + 1
                decision.succeeded()
            match.end(final_reward=scale * (place == length), truncated=place < length)
        taken.append(steps)
    return taken


@pytest.mark.parametrize("kind, feature", [(SYMBOL, str), (NUMBER, lambda place: place / 100)])
def test_a_corridor_is_solved_and_its_values_are_exact(kind, feature):
    planner = game("ab", {"x": kind}, discount=0.9)
    assert walk(planner, 30, feature)[-5:] == [8] * 5
    assert frozen(planner, {"x": feature(0)}).expected_reward == pytest.approx(0.9**7, abs=0.02)


@pytest.mark.parametrize("scale", [2.0**-20, 2.0**30])
@pytest.mark.parametrize("declared", [1, 64])
def test_behaviour_does_not_depend_on_the_scale_of_rewards(scale, declared):
    def choices(scale, declared):
        chance, limit = random.Random(0), scale * declared
        planner = game(features={"x": NUMBER}, reward_range=[-limit, limit])
        plans = []
        for _ in range(150):
            pays = wins("a" if (x := chance.random()) < 0.5 else "b", chance)
            plans.append(play(planner, lambda plan, pays=pays: scale * pays(plan), {"x": x}))
        return plans, walk(game("ab", {"x": SYMBOL}, reward_range=[-limit, limit]), 8, str, scale=scale)

    assert choices(scale, declared) == choices(1.0, 1)


@pytest.mark.parametrize("discount, bound", [(0.9, 10.5), (1.0, 1.1e4)])
@pytest.mark.parametrize("places", [1, 5, 97 * 3])
def test_a_loop_of_positive_reward_stays_bounded(discount, bound, places):
    planner = game("ab", {"x": NUMBER}, discount=discount)
    match = planner.episode()
    for step in range(500):
        match.retrieve("G", {"x": step % places / places}).succeeded(case_reward=1)
    assert 1 < max(certainties(planner).values()) <= bound


def test_an_endless_episode_is_learned():
    chance, planner, right = random.Random(0), game(features={"x": NUMBER}), []
    match = planner.episode()
    for _ in range(1000):
        best = "a" if (x := chance.random()) < 0.5 else "b"
        decision = match.retrieve("G", {"x": x})
        decision.succeeded(case_reward=wins(best, chance)(decision.plan.id))
        right.append(decision.plan.id == best)
    assert sum(right[-300:]) > 0.85 * 300


def test_truncation_does_not_teach_that_the_future_is_worthless():
    planner = game("a", {"turn": SYMBOL}, discount=0.9)
    for round_ in range(60):
        with planner.episode() as match:
            match.retrieve("G", {"turn": 0}).succeeded(case_reward=0.25)
            if round_ < 20:
                match.retrieve("G", {"turn": 1}).succeeded()
            match.end(final_reward=float(round_ < 20), truncated=round_ >= 20)
    assert frozen(planner, {"turn": 0}).expected_reward == pytest.approx(1.15, abs=0.05)


def test_a_cancelled_decision_leaves_no_mark():
    def run(cancelling):
        planner = game("ab", {"turn": SYMBOL})
        for round_ in range(20):
            with planner.episode() as match:
                for turn in range(2):
                    match.retrieve("G", {"turn": turn}, plan_ids=["ab"[round_ % 2]]).succeeded()
                    if cancelling:
                        match.retrieve("G", {"turn": 0}).cancelled()
                match.end(final_reward=round_ % 2)
        return certainties(planner)

    assert run(True) == pytest.approx(run(False))


def test_plans_that_ran_side_by_side_all_learn_from_the_result():
    planner = game("ab", {"side": SYMBOL})
    for _ in range(60):
        with planner.episode() as match:
            left, right = (match.retrieve("G", {"side": side}) for side in ("left", "right"))
            left.succeeded(), right.succeeded()
            match.end(final_reward=(wins("a")(left.plan.id) + wins("b")(right.plan.id)) / 2)
    assert [frozen(planner, {"side": side}).plan.id for side in ("left", "right")] == ["a", "b"]


def test_two_hundred_features_with_gaps():
    chance, planner = random.Random(0), game("ab", {f"x{i}": NUMBER for i in range(200)})

    def draw():
        return {f"x{i}": chance.random() for i in range(200) if i == 77 or chance.random() < 0.8}

    for _ in range(200):
        situation = draw()
        play(planner, wins("ab"[situation["x77"] > 0.5]), situation)
    assert [frozen(planner, draw() | {"x77": x}).plan.id for x in (0.1, 0.9) * 5] == ["a", "b"] * 5


def test_a_missing_feature_can_decide():
    planner = game("ab", {"x": NUMBER, "y": NUMBER})
    for match in range(80):
        play(planner, wins("ab"[match % 2]), {"y": match / 80} | ({"x": 0.5} if match % 2 else {}))
    assert [frozen(planner, each).plan.id for each in ({"y": 5}, {"x": 0.5, "y": -1e300})] == ["a", "b"]


def test_a_thousand_plans():
    planner = game([f"p{i}" for i in range(1000)], {"x": NUMBER})
    chosen = [play(planner, lambda plan: float(int(plan[1:]) % 50 == 7), {"x": 0.5}) for _ in range(400)]
    assert int(frozen(planner, {"x": 0.5}).plan.id[1:]) % 50 == 7
    assert sum(int(plan[1:]) % 50 == 7 for plan in chosen[-100:]) > 50


def test_similar_symbols_share_what_is_learned():
    table = {"type": "table", "similarities": {"knight": {"paladin": 0.8}, "archer": {"ranger": 0.8}}}
    planner = game("ab", {"foe": table})
    for _ in range(30):
        play(planner, wins("a"), {"foe": "knight"})
        play(planner, wins("b"), {"foe": "archer"})
    paladin, ranger = (frozen(planner, {"foe": foe}) for foe in ("paladin", "ranger"))
    assert (paladin.plan.id, ranger.plan.id) == ("a", "b")
    assert min(paladin.expected_reward, ranger.expected_reward) > 0.5


SEEDS = [{"plan": plan, "situation": {"x": x}} for plan, x in (("a", 0.1), ("b", 0.5), ("c", 0.9))]


def test_before_play_the_most_similar_seeded_case_decides():
    planner = game(features={"x": NUMBER}, cases=SEEDS)
    assert [frozen(planner, {"x": x}).plan.id for x in (0, 0.29, 0.31, 0.69, 1)] == list("aabbc")


def test_resembling_plans_come_first_and_others_only_when_they_disappoint():
    planner = game(features={"x": NUMBER}, cases=SEEDS)
    assert [play(planner, lambda plan: 1, {"x": x}) for x in (0.15, 0.85) * 15] == ["a", "c"] * 15
    planner = game(features={"x": NUMBER}, cases=SEEDS)
    chosen = [play(planner, wins("d"), {"x": 0.5}) for _ in range(30)]
    assert chosen[0] == "b" and chosen[-10:] == ["d"] * 10


def test_seeded_certainties_stand_until_play_outweighs_their_visits():
    cases = [{"plan": "a", "certainty": 0.61, "visits": 200}, {"plan": "b", "certainty": 0.6, "visits": 200}]
    planner = game("ab", cases=cases)
    assert (frozen(planner).plan.id, frozen(planner).expected_reward) == ("a", 0.61)
    play(planner, lambda plan: -1, plan_ids=["a"])
    assert 0.58 < min(certainties(planner).values()) < 0.61
    for _ in range(100):
        play(planner, wins("b"))
    assert frozen(planner).plan.id == "b"


def test_what_another_preset_learned_is_taken_over(tmp_path):
    with embed(document(preset="sarsa"), data=tmp_path) as planner:
        for _ in range(100):
            play(planner, wins("c"))
        learned = frozen(planner)
    with embed(document(discount=0.8), data=tmp_path) as planner:
        assert (frozen(planner).plan.id, frozen(planner).expected_reward) == (
            "c",
            pytest.approx(learned.expected_reward, abs=1e-3),
        )


def test_edits_keep_what_was_learned_and_a_new_plan_is_tried(tmp_path):
    chance = random.Random(0)
    with embed(document("ab", {"x": NUMBER}), data=tmp_path) as planner:
        for _ in range(150):
            play(planner, wins("ab"[(x := chance.random()) > 0.5]), {"x": x})
        planner.episode("open").retrieve("G", {"x": 0.9}).succeeded()
    features = {"new": SYMBOL | {"default": "orc"}, "x": NUMBER | {"range": [-5, 5]}}
    with embed(document("abc", features, [{"plan": "a", "situation": {"x": 0}}]), data=tmp_path) as planner:
        assert [frozen(planner, {"x": x}).plan.id for x in (0.1, 0.9)] == ["a", "b"]
        planner.call("EndEpisode", {"episode_id": "open", "final_reward": 1})
        assert "c" in [play(planner, wins("ab"[x > 0.5]), {"x": x}) for x in (0.1, 0.9) * 20]


def test_a_plan_whose_steps_changed_is_judged_again(tmp_path):
    definition = document("ab")
    with embed(definition, data=tmp_path) as planner:
        for _ in range(200):
            play(planner, {"a": 0.5, "b": -1}.get)
    definition["plans"]["b"]["steps"] = [{"action": "improved"}]
    with embed(definition, data=tmp_path) as planner:
        assert [play(planner, {"a": 0.5, "b": 1}.get) for _ in range(30)][-10:] == ["b"] * 10


@pytest.mark.parametrize("kind", ["matches", "corridor", "drift"])
def test_a_restart_changes_no_answer_even_past_the_caps(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "RECENT", 128)
    monkeypatch.setattr(sample, "BOUNDARY_STEP", 64)
    definition = document("ab", {"x": NUMBER})

    def run(folder, restarts):
        chance, x, answers, planner = random.Random(0), 0.5, [], embed(definition, data=folder)
        for step in range(300):
            if step in restarts:
                planner.close()
                planner = embed(definition, data=folder)
            match = planner.episode(f"e{step // (3 if kind == 'matches' else 60)}", profile=f"p{step // 90}")
            decision = match.retrieve("G", {"x": x})
            decision.succeeded(case_reward=chance.uniform(-x, x), end_episode=step % 60 == 59)
            push = 1 if decision.plan.id == "a" else -1
            moves = {"matches": chance.random(), "corridor": 1 / 8, "drift": chance.random() / 50}
            x = (x + push * moves[kind]) % 1
            answers.append((decision.plan.id, decision.expected_reward))
        with planner:
            return answers, certainties(planner)

    assert run(tmp_path / "one", (1, 50, 151, 260)) == run(None, ())


@pytest.mark.parametrize("matches", [0, 40])
def test_cases_that_a_call_adds_advise_as_those_of_a_file_do(matches):
    planner = game(features={"x": NUMBER})
    for _ in range(matches):
        play(planner, lambda plan: 0.5, {"x": 0.5}, plan_ids=["a"])
    given = zip("abc", (0.4, -0.9, 0.9), (0, 50, 50), strict=True)
    cases = [{"plan_id": plan, "certainty": q, "visits": n, "situation": {"x": 0.51}} for plan, q, n in given]
    planner.call("AddCases", {"cases": cases})
    decision = planner.episode(frozen=True).retrieve("G", {"x": 0.5}, explain=True)
    values = {each.plan_id: each.value for each in decision.explanation.candidates}
    assert decision.plan.id == "c"
    assert [values[plan] for plan in "abc"] == pytest.approx([0.5 if matches else 0.4, -0.9, 0.9], abs=0.03)


def test_what_play_has_shown_stands_when_the_seed_that_foretold_it_is_retired():
    planner = game("a", {"x": NUMBER}, [{"id": "seed", "plan": "a", "situation": {"x": 0}, "certainty": 0.8}])
    for _ in range(40):
        play(planner, lambda plan: 0.8, {"x": 0.5})
    planner.call("RetireCases", {"case_ids": ["seed"], "confirm": True})
    assert frozen(planner, {"x": 0.5}).expected_reward == pytest.approx(0.8, abs=0.03)
