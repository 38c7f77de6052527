"""Each rule of revision on small numbers: α = 0.1, γ = 0.8, λ = 0.5."""

import pytest
from core_support import certainties, eligibilities, one_plan_each, planner_of
from pytest import approx

import casemate_server
from casemate.errors import FailedPrecondition, InvalidArgument, NotFound
from casemate_server.formats import files
from casemate_server.planner.requests import Context
from casemate_server.service.play import play
from casemate_server.service.service import Service

TEXTBOOK = [{"preset": "sarsa"}, {"preset": "paper"}, {"preset": "sarsa", "reviser": "q-learning"}]


def test_an_outcome_waits_for_the_next_retrieval():
    planner = planner_of(certainties={"B": 0.5})
    match = planner.episode()
    report = match.retrieve("A").succeeded(global_reward=0.2, case_reward=0.1)
    assert report.waiting and not report.revisions
    [revision] = match.retrieve("B").revisions
    assert (revision.case_id, revision.before) == ("A", 0)
    assert revision.after == approx(0.1 * (0.3 + 0.8 * 0.5))
    assert eligibilities(planner, match) == approx({"A": 0.4})


def test_sarsa_passes_the_final_reward_down_the_traces():
    planner = planner_of()
    match = planner.episode()
    for goal in "ABC":
        match.retrieve(goal).succeeded()
    match.end(1.0)
    assert certainties(planner) == approx({"C": 0.1, "B": 0.04, "A": 0.016})


def test_traces_accumulate():
    planner = planner_of()
    match = planner.episode()
    match.retrieve("A").succeeded()
    match.retrieve("A").succeeded()
    match.end(1.0)
    assert certainties(planner) == approx({"A": 0.1 * 1.4})


def test_paper_credits_the_retrieved_case_and_never_decays_a_case_without_rivals():
    planner = planner_of("paper")
    match = planner.episode()
    match.retrieve("A").succeeded(global_reward=0.2, case_reward=0.1)
    match.retrieve("B").succeeded(global_reward=0.5)
    assert certainties(planner) == approx({"A": 0.03, "B": 0.03})
    match.retrieve("A")
    error = 0.5 + 0.8 * 0.03 - 0.03
    assert certainties(planner) == approx({"A": 0.03 + 0.2 * error, "B": 0.03 + 0.1 * error})
    assert eligibilities(planner, match) == {"A": 2, "B": 1}


def test_paper_decays_only_rivals_in_a_similar_situation():
    definition = files.load(files.bundled("wargus")).with_learning(preset="paper")
    planner = casemate_server.embed(definition.document() | {"cases": definition.cases})
    match, towers = planner.episode(), {"enemy_defense": "towers"}
    match.retrieve("BuildArmy", towers, plan_ids=["light_army"]).succeeded()
    match.retrieve("Attack", towers | {"footmen": 15, "archers": 5}).succeeded()
    match.retrieve("BuildArmy", towers, plan_ids=["heavy_army"]).succeeded()
    match.retrieve("Attack", towers | {"ballistas": 2, "knights": 6})
    assert eligibilities(planner, match) == approx(
        {"BuildArmy1": 0.4, "BuildArmy2": 1, "Attack1": 1, "Attack2": 1}
    )


@pytest.mark.parametrize(("reviser", "follows"), [("q-learning", 0.9), ("sarsa", 0.2)])
def test_q_learning_follows_the_best_candidate_and_sarsa_the_chosen_one(reviser, follows):
    class Worst:
        def choose(self, estimates, settings, chance):
            return int(estimates.value.argmin())

    case_base = one_plan_each(certainties={"B": 0.2}, reviser=reviser)
    case_base["plans"]["better"] = {"goal": "B"}
    case_base["cases"].append({"plan": "better", "certainty": 0.9})
    planner = casemate_server.embed(case_base, policy=Worst())
    match = planner.episode()
    match.retrieve("A").succeeded()
    assert match.retrieve("B").explored
    assert certainties(planner)["A"] == approx(0.1 * 0.8 * follows)


def test_a_failed_plan_gets_the_failure_reward_and_an_interrupted_one_does_not():
    planner = planner_of(failure_reward=-0.5)
    planner.episode().retrieve("A").failed(global_reward=0.1, case_reward=0.9, end_episode=True)
    planner.episode().retrieve("B").interrupted(global_reward=0.1, case_reward=0.9, end_episode=True)
    assert certainties(planner) == approx({"A": -0.04, "B": 0.1})


def test_parallel_plans_share_r_and_learn_their_own_errors():
    planner = planner_of(certainties={"B": 0.1, "C": 0.5})
    match = planner.episode()
    first, second = match.retrieve("A"), match.retrieve("B")
    first.succeeded(global_reward=0.2, case_reward=0.1)
    second.succeeded(global_reward=0.4, case_reward=-0.1)
    match.retrieve("C")
    assert certainties(planner) == approx({"A": 0.08, "B": 0.1 + 0.05, "C": 0.5})


def test_paper_sums_the_errors_of_parallel_plans():
    planner = planner_of("paper", {"B": 0.1, "C": 0.5})
    match = planner.episode()
    first, second = match.retrieve("A"), match.retrieve("B")
    first.succeeded(global_reward=0.2, case_reward=0.1)
    second.succeeded(global_reward=0.4, case_reward=-0.1)
    match.retrieve("C")
    step = 0.1 * (0.3 + (0.1 + 0.4 - 0) + (-0.1 + 0.4 - 0.1))
    assert certainties(planner) == approx({"A": step, "B": 0.1 + step, "C": 0.5 + step})


def test_many_parallel_uses_of_one_case_do_not_overshoot():
    planner = planner_of(discount=0)
    match = planner.episode()
    for _ in range(3):
        for decision in [match.retrieve("A") for _ in range(200)]:
            decision.succeeded(case_reward=1)
    match.end()
    assert certainties(planner)["A"] == approx(1, abs=0.01)


@pytest.mark.parametrize("learning", TEXTBOOK)
def test_every_branch_gets_the_final_reward_in_full_whether_reported_or_open(learning):
    planner = planner_of(**learning)
    match = planner.episode()
    match.retrieve("A", agent_id="red").succeeded()
    match.retrieve("B", agent_id="blue")
    match.retrieve("C", agent_id="green").succeeded()
    match.retrieve("D", agent_id="green").cancelled()
    match.end(1.0)
    assert certainties(planner) == approx({"A": 0.1, "B": 0.1, "C": 0.1})


def test_no_credit_crosses_between_branches():
    planner = planner_of(certainties={"B": 1})
    match = planner.episode()
    match.retrieve("A", agent_id="red").succeeded()
    assert not match.retrieve("B", agent_id="blue").revisions


def test_a_game_that_never_reports_still_teaches_its_first_decision():
    planner = planner_of()
    for _ in range(2):
        match = planner.episode()
        match.retrieve("A")
        match.retrieve("B")
        match.end(1.0)
    assert certainties(planner) == approx({"A": 0.1 * 0.8 * 0.1, "B": 0.19})


@pytest.mark.parametrize("learning", TEXTBOOK)
def test_a_truncated_end_keeps_the_known_future(learning):
    planner = planner_of(certainties={"A": 0.5, "B": -0.9}, **learning)
    match = planner.episode()
    match.retrieve("A").succeeded()
    match.retrieve("B")
    match.end(truncated=True)
    assert certainties(planner) == approx({"A": 0.5, "B": -0.9})
    assert [case.visits for case in planner.snapshot().cases] == [1, 0, 0, 0]


def test_truncated_ends_learn_the_reward_once_and_no_more():
    planner = planner_of(certainties={"A": 0.5})
    for _ in range(200):
        match = planner.episode()
        match.retrieve("A").succeeded(case_reward=0.2)
        match.end(truncated=True)
    assert certainties(planner) == approx({"A": 0.7})


@pytest.mark.parametrize("learning", TEXTBOOK)
def test_a_cancelled_decision_leaves_no_mark(learning):
    def play(cancelling):
        planner = planner_of(certainties={"B": 0.9, "C": -0.3}, **learning)
        match = planner.episode()
        match.retrieve("D").succeeded(case_reward=0.3)
        match.retrieve("A").succeeded(case_reward=0.2)
        if cancelling:
            assert match.retrieve("B").cancelled().waiting
        match.retrieve("C").succeeded()
        match.end(1.0)
        return planner.snapshot().cases

    assert play(True) == play(False)


def test_a_later_decision_takes_the_place_of_a_cancelled_one():
    planner = planner_of(certainties={"B": 0.9, "C": -0.5})
    match = planner.episode()
    match.retrieve("A").succeeded()
    cancelled, _ = match.retrieve("B"), match.retrieve("C")
    assert not cancelled.cancelled().waiting
    assert certainties(planner)["A"] == approx(0.1 * 0.8 * -0.5)


def test_cancelling_keeps_what_another_episode_taught_meanwhile():
    planner = planner_of(certainties={"B": 1})
    match = planner.episode()
    match.retrieve("A").succeeded()
    borrowed_from = match.retrieve("B")
    planner.episode().retrieve("A").succeeded(case_reward=0.58, end_episode=True)
    borrowed_from.cancelled()
    assert certainties(planner)["A"] == approx(0.05)


def test_a_case_retained_for_a_cancelled_decision_is_withdrawn_and_can_return():
    planner = casemate_server.embed({"plans": {"a": {"goal": "A"}}, "learning": {"preset": "sarsa"}})
    match = planner.episode()
    first = match.retrieve("A")
    first.cancelled()
    assert planner.snapshot().cases == []
    assert match.retrieve("A").case == first.case
    assert len(planner.snapshot().cases) == 1


@pytest.mark.parametrize(("preset", "expected"), [("sarsa", 0.0), ("paper", 0.5)])
def test_power_pays_its_change_except_under_paper(preset, expected):
    planner = planner_of(preset)
    planner.episode().retrieve("A", power=(30, 10)).succeeded(power=(3, 1), end_episode=True)
    assert certainties(planner).get("A", 0) == approx(0.1 * expected)


def test_power_starts_even_and_is_remembered_along_a_branch():
    planner = planner_of(discount=0)
    match = planner.episode()
    match.retrieve("A").succeeded(power=(3, 1))
    match.retrieve("B").succeeded(power=(0, 0))
    with pytest.raises(InvalidArgument, match=r"power\.enemy"):
        match.retrieve("C").succeeded(power=(1, -1))
    assert certainties(planner) == approx({"A": 0.05, "B": -0.05})


def test_a_parent_gets_the_discounted_reward_under_it_then_its_successor():
    service = Service(None)
    service.define(files.load(one_plan_each(certainties={"D": 0.5})))

    def retrieve(goal, branch="", parent=""):
        request, context = {"episode_id": "e", "goal": goal, "agent_id": branch}, Context(parent=parent)
        return service.planner("").run(play, "RetrieveCase", request, context, False)

    def report(decision, reward):
        outcome = {"outcome": "OUTCOME_SUCCEEDED", "case_reward": reward}
        service.call("ReportOutcome", {"decision_id": decision["decision_id"]} | outcome)

    parent = retrieve("A")
    report(retrieve("B", "first", parent["decision_id"]), 0.2)
    report(retrieve("C", "second", parent["decision_id"]), 0.5)
    report(parent, 0)
    [revision] = retrieve("D")["revisions"]
    assert revision["after"] == approx(0.1 * (0.2 + 0.8 * 0.5 + 0.64 * 0.5))


def test_an_ended_episode_is_not_found_and_its_id_starts_afresh():
    planner = planner_of()
    match = planner.episode("e")
    match.retrieve("A").succeeded()
    match.retrieve("B")
    match.end()
    with pytest.raises(NotFound):
        planner.episode("e").end()
    again = planner.episode("e")
    again.retrieve("C")
    again.end(1.0)
    assert certainties(planner) == approx({"C": 0.1})


def test_an_update_past_the_bound_is_refused_and_the_episode_can_still_end():
    planner = planner_of("paper")
    match = planner.episode()
    with pytest.raises(FailedPrecondition, match=r"diverges.*bound"):
        for turn in range(2000):
            before = planner.snapshot()
            match.retrieve("A").succeeded(case_reward=turn % 2)
    assert planner.snapshot() == before
    match.end()
    assert all(abs(certainty) <= 1e9 for certainty in certainties(planner).values())
    with pytest.raises(NotFound):
        planner.snapshot(episode_id=match.id)
