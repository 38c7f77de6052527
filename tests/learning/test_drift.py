"""What is learned stays true to what was played, through overlaps, edits, exports and odd play."""

import json
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from learning_support import NUMBER, SYMBOL, document, frozen, game, play, wins

import casemate
from casemate_games.boss import heroes, player, rules
from casemate_server import embed, limits
from casemate_server.formats import files
from casemate_server.learning import sample
from casemate_server.learning.adaptive import Adaptive, Blend
from casemate_server.learning.default import Default


def values(planner, situation=None, goal="G", profile=""):
    why = (
        planner.episode(frozen=True, profile=profile)
        .retrieve(goal, situation or {}, explain=True)
        .explanation
    )
    return {each.plan_id: each.value for each in why.candidates}


def update(planner, edited):
    planner.call("UpdateCaseBase", {"file": {"text": json.dumps(edited | {"name": "default"})}})


def test_a_seeded_case_is_a_local_nudge_and_its_removal_undoes_it():
    def fights(count, frozen):
        chance = random.Random(frozen)
        return [
            player.play(planner.episode(frozen=frozen), hero, rules.Duel(chance), report_actions=False)
            for hero in heroes.crowd(count, chance)
        ]

    situation = {"boss_hp": 61, "player_hp": 83, "last_action": "attack", "last_move": "slam"}
    with embed(files.bundled("boss"), seed=1) as planner:
        fights(120, False)
        before = fights(100, True)
        planner.call(
            "AddCases",
            {"cases": [{"id": "hint", "plan_id": "guard", "situation": situation, "certainty": 1}]},
        )
        assert frozen(planner, situation, goal="Move").plan.id == "guard"
        assert sum(fights(100, True)) >= sum(before) - 8
        planner.call("RetireCases", {"case_ids": ["hint"], "confirm": True})
        assert fights(100, True) == before


@pytest.mark.parametrize("count", [220, pytest.param(17_000, marks=pytest.mark.slow)])
def test_matches_that_all_report_before_any_ends_teach_their_final_rewards(count):
    with game("ab") as planner:
        matches = [(planner.episode(), "ab"[number % 2]) for number in range(count)]
        for match, plan in matches:
            match.retrieve("G", plan_ids=[plan]).succeeded()
        for match, plan in matches:
            match.end(final_reward={"a": 0.4, "b": 0.8}[plan])
        assert values(planner) == pytest.approx({"a": 0.4, "b": 0.8}, abs=0.03)


def test_matches_that_are_open_at_once_spread_over_the_plans():
    odds, lost = {"a": 0.3, "b": 0.4, "c": 0.5, "d": 0.7}, []
    for seed in range(4):
        with game(seed=seed) as planner:
            chance, chosen = random.Random(seed), Counter()
            for _ in range(5):
                matches = [(match := planner.episode(), match.retrieve("G")) for _ in range(200)]
                for match, decision in matches:
                    decision.succeeded()
                    match.end(final_reward=1 if chance.random() < odds[decision.plan.id] else -1)
                chosen.update(decision.plan.id for _, decision in matches)
            lost.append(sum(count * (0.7 - odds[plan]) for plan, count in chosen.items()))
    # Thompson sampling loses 58, of which the first 200 matches must lose 45.
    assert sum(lost) / len(lost) < 66


@pytest.mark.parametrize(
    "fault", ["crashes", "crashes after its report", "is cancelled", "is never reported"]
)
def test_play_moves_away_from_a_plan_that_gets_no_result(fault):
    chance, chosen = random.Random(1), Counter()
    with game("abc") as planner:
        for _ in range(300):
            match = planner.episode()
            decision = match.retrieve("G")
            chosen[decision.plan.id] += 1
            if decision.plan.id != "a" or fault == "crashes after its report":
                decision.succeeded()
            if decision.plan.id != "a":
                match.end(final_reward=1 if chance.random() < 0.3 else -1)
            elif fault == "is cancelled":
                decision.cancelled(end_episode=True)
            elif fault != "is never reported":
                match.end(truncated=True)
        why = planner.episode(frozen=True).retrieve("G", explain=True)
    assert chosen["a"] < 25 and why.plan.id != "a"
    assert "got no result" in why.explanation.excluded[0].reason


def test_an_export_keeps_what_was_learned_long_ago(monkeypatch):
    monkeypatch.setattr(sample, "RECENT", 512)
    monkeypatch.setattr(sample, "BOUNDARY_STEP", 256)
    monkeypatch.setattr(limits, "LOGGED_DECISIONS", 1_000)
    best = {f"map{number}": "ab"[number % 3 == 0] for number in range(100)}
    with game("ab", {"map": SYMBOL}) as planner:
        for name, plan in [*best.items()] * 4:
            for forced in "ab":
                play(planner, wins(plan), {"map": name}, plan_ids=[forced])
        for number in range(1_500):
            play(planner, wins("a"), {"map": f"other{number % 50}"})
        with embed(json.loads(planner.call("ExportCaseBase", {})["data"])) as served:
            for each in (planner, served):
                assert {name: frozen(each, {"map": name}).plan.id for name in best} == best


def test_a_fit_still_reads_how_matches_ended_long_ago(monkeypatch):
    class Watchful(Default):
        def fit(self, play):
            losses.append(int((play.reward[play.summaries :] < 0).sum()))
            return super().fit(play)

    monkeypatch.setattr(sample, "RECENT", 256)
    monkeypatch.setattr(sample, "BOUNDARY_STEP", 128)
    losses = []
    with embed(document("a"), learner=Watchful()) as planner:
        for length, lost in [(3, True)] * 10 + [(100, False)] * 8:
            with planner.episode() as match:
                for _ in range(length):
                    match.retrieve("G", {}).succeeded(case_reward=0)
                match.end(final_reward=-lost, truncated=not lost)
    assert losses[-1] == 10


def test_a_new_feature_with_a_default_keeps_what_a_profile_has_taught():
    with game("ab", {"map": SYMBOL}) as planner:
        best = {f"map{number}": "ab"[number % 2] for number in range(12)}
        for name, plan in [*best.items()] * 8:
            play(planner, wins(plan), {"map": name}, "ann")
            play(planner, wins("a"), {"map": name})
        before = {name: values(planner, {"map": name}, profile="ann") for name in best}
        update(planner, document("ab", {"map": SYMBOL, "rain": {"type": "boolean", "default": False}}))
        for name in best:
            assert values(planner, {"map": name}, profile="ann") == pytest.approx(before[name], abs=0.1)


def test_a_tiny_first_reward_is_ordinary():
    with game("ab") as planner:
        play(planner, lambda plan: 1e-170)
        assert [play(planner, wins("b")) for _ in range(30)][-5:] == ["b"] * 5


def test_what_a_reviser_object_taught_is_kept_without_it(tmp_path):
    class Wary:
        def revise(self, step):
            for used in step.used:
                step.certainty[used.case] += 0.2 * (used.reward + used.future - step.certainty[used.case])

    with embed(document("ab"), tmp_path, reviser=Wary()) as planner:
        for _ in range(40):
            play(planner, wins("b"))
    with embed(document("ab"), tmp_path) as planner:
        assert values(planner)["b"] > 0.8 and frozen(planner).plan.id == "b"
    with embed(document("ab", preset="sarsa"), tmp_path) as planner:
        assert values(planner)["b"] > 0.8


def test_objects_and_names_behave_alike():
    class Counting(Blend):
        calls = 0

        def estimate(self, query):
            self.calls += 1
            return super().estimate(query)

    def run(**plugins):
        seeded = document("abc", {"x": NUMBER}, [{"plan": "c", "situation": {"x": 0.5}, "certainty": 0.9}])
        with embed(seeded, **plugins) as planner:
            return values(planner, {"x": 0.5}), [play(planner, wins("a"), {"x": n / 30}) for n in range(30)]

    assert run() == run(estimator=Blend(), reviser=Adaptive()) == run(estimator=(counting := Counting()))
    assert counting.calls == 31 and run()[0]["c"] == 0.9


def test_a_renamed_plan_or_goal_keeps_its_own_values():
    with game("ab") as planner:
        for plan in "ab" * 10:
            play(planner, wins("b"), plan_ids=[plan])
        before = values(planner)
        update(planner, document() | {"plans": {plan: {"goal": "H"} for plan in "ab"}})
        assert values(planner, goal="H") == before
        update(planner, document() | {"plans": {"a": {"goal": "H", "renamed_from": "b"}}})
        assert values(planner, goal="H") == pytest.approx({"a": before["b"]}, abs=0.1)


@pytest.mark.parametrize("preset", ["adaptive", "sarsa"])
def test_a_narrower_reward_range_is_refused_or_play_goes_on(preset):
    with game("ab", preset=preset, reward_range=[-1e12, 1e12]) as planner:
        for _ in range(10):
            play(planner, lambda plan: 1e12)
        if preset == "sarsa":
            with pytest.raises(casemate.FailedPrecondition, match="reward_range"):
                update(planner, document("ab", preset=preset))
        else:
            update(planner, document("ab", preset=preset))
        assert all(play(planner, wins("a")) in "ab" for _ in range(10))


def test_play_goes_on_while_an_edit_is_fitted():
    class Slow:
        def fit(self, play):
            if play.gamma == 0.5:
                fitting.set()
                assert may_finish.wait(30)
            return Default().fit(play)

    fitting, may_finish = threading.Event(), threading.Event()
    with embed(document("ab"), learner=Slow()) as planner, ThreadPoolExecutor() as pool:
        for _ in range(10):
            play(planner, wins("b"))
        edit = pool.submit(update, planner, document("ab", discount=0.5))
        assert fitting.wait(30)
        assert frozen(planner).plan.id == play(planner, wins("b")) == "b" and not edit.done()
        may_finish.set()
        edit.result()
        assert frozen(planner).plan.id == "b"


def test_an_id_from_a_deleted_case_base_is_not_found():
    with game() as planner:
        asked, ids = {"case_base": "again", "episode_id": "e", "goal": "G"}, []
        for _ in range(2):
            planner.call("CreateCaseBase", {"case_base": "again", "file": {"text": json.dumps(document())}})
            ids.append(planner.call("RetrieveCase", asked)["decision_id"])
            if len(ids) == 1:
                planner.call("DeleteCaseBase", {"case_base": "again", "confirm": True})
        with pytest.raises(casemate.NotFound):
            planner.call(
                "ReportOutcome", {"case_base": "again", "decision_id": ids[0], "outcome": "OUTCOME_FAILED"}
            )
