import random
import time
from contextlib import closing
from operator import itemgetter

import pytest
import yaml
from dashboard_support import duel, play_duels, play_skirmish, play_wargus
from hypothesis import given, settings
from hypothesis import strategies as st

import casemate
from casemate_server import embed, limits
from casemate_server.access.callers import Caller, Role
from casemate_server.formats import files
from casemate_server.history.courses import Courses
from casemate_server.history.series import Point, Series
from casemate_server.service.service import Service
from casemate_server.state.state import State


def last_match(planner, **request):
    match = planner.call("ListMatches", request)["matches"][0]
    return planner.call("GetMatch", request | {key: match[key] for key in ("episode_id", "first_decision")})


def everything(planner, **request):
    answers = [planner.call(name, request) for name in ("GetLearningCurve", "GetStrategy", "ListMatches")]
    return [*answers, planner.call("GetPlanHistory", {"goal": "Win"}), last_match(planner, **request)]


@pytest.fixture
def service():
    with closing(Service(None)) as service:
        yield service


def records(service):
    state = service.planner("").run(lambda planner: planner.state)
    return {name: each for name, each in state._records.items() if name.startswith("history/")}


def decide(service, episode, goal="Win", caller=None, **request):
    answer = service.call("RetrieveCase", {"episode_id": episode, "goal": goal} | request, caller)
    report = {"decision_id": answer["decision_id"], "outcome": "OUTCOME_SUCCEEDED", "case_reward": 0.5}
    service.call("ReportOutcome", report, caller)


def test_the_curve_has_each_episodes_reward_and_exploration():
    with embed(duel(preset="sarsa", exploration=0.5)) as planner:
        rewards, explored = [], []
        for number in range(20):
            with planner.episode() as match:
                first = match.retrieve("Win", {"distance": 1})
                first.succeeded(global_reward=0.25, case_reward=number / 32)
                match.retrieve("Win", {"distance": 2}).cancelled()
                last = match.retrieve("Win", {"distance": 3})
                last.failed()
                match.end(final_reward=0.5)
            rewards.append(0.25 + number / 32 - 1 + 0.5)
            explored.append(first.explored + last.explored)
        curve = planner.call("GetLearningCurve")
    assert curve["reward"] == rewards and curve["decisions"] == [2] * 20
    assert curve["explored"] == explored and any(explored)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 3_000), st.integers(8, 128))
def test_thinning_keeps_the_bound_the_order_and_the_latest(count, limit):
    series = Series(State(), "points", Point, itemgetter(-1))
    for at in range(1, count + 1):
        series.add("a", Point(at), limit)
    kept = [point.at for point in series.read("a")]
    recent = min(count, limit // 4)
    assert len(kept) <= limit and kept == sorted(set(kept))
    assert kept[-recent:] == list(range(count - recent + 1, count + 1))
    assert max(b - a for a, b in zip([0, *kept], kept, strict=False)) <= max(1, 5 * count / limit)


def test_a_thinned_curve_keeps_its_totals():
    courses, chance = Courses(State()), random.Random(0)
    rewards = [chance.randint(-3, 3) for _ in range(20_000)]
    for reward in rewards:
        courses.add_episode("", reward, 2, 1)
    points = courses.curves.read("")
    assert len(points) <= limits.CURVE_POINTS
    assert all(each.reward == sum(rewards[each.at - each.count : each.at]) for each in points)
    assert sum(each.count for each in points) == 20_000 == sum(each.explored for each in points)


def test_it_survives_a_restart_and_goes_on(tmp_path):
    with embed(duel(), data=tmp_path) as planner:
        play_duels(planner, 30, profile="ann")
        planner.episode("open").retrieve("Win", {"distance": 3}).succeeded(case_reward=0.5)
        before = everything(planner), everything(planner, profile="ann")
    with embed(duel(), data=tmp_path) as planner:
        assert (everything(planner), everything(planner, profile="ann")) == before
        planner.episode("open").end(final_reward=0.25)
        assert planner.call("GetLearningCurve")["reward"][30:] == [0.75]
        assert len(last_match(planner)["events"]) == 3


def test_refused_frozen_and_repeated_calls_leave_no_mark(service):
    service.define(files.load(duel()))
    asked = {"episode_id": "e", "goal": "Win", "request_id": "1"}
    decision = service.call("RetrieveCase", asked)["decision_id"]
    before = {name: dict(each) for name, each in records(service).items()}
    service.call("RetrieveCase", asked)
    service.call("RetrieveCase", {"goal": "Win", "frozen": True})

    def refused(planner):
        planner.report({"decision_id": decision, "outcome": "OUTCOME_FAILED", "end_episode": True})
        raise casemate.ResourceExhausted("late")

    with pytest.raises(casemate.ResourceExhausted):
        service.planner("").run(lambda planner: planner.change(refused, planner))
    assert records(service) == before


def test_an_expired_match_lists_no_revision_of_a_refused_call(service, monkeypatch):
    service.define(files.load(duel(preset="sarsa")))
    service.call("RetrieveCase", {"episode_id": "idle", "goal": "Win"})

    def refused(planner):
        planner.case_base.revise({0: 0.5})
        raise casemate.ResourceExhausted("late")

    with pytest.raises(casemate.ResourceExhausted):
        service.planner("").run(lambda planner: planner.change(refused, planner))
    later = time.monotonic() + 2 * limits.IDLE_SECONDS
    monkeypatch.setattr(time, "monotonic", lambda: later)
    service.call("RetrieveCase", {"episode_id": "next", "goal": "Win"})
    events = service.call("GetMatch", {"episode_id": "idle"})["events"]
    assert events[-1]["kind"] == "KIND_END" and not any(event["revisions"] for event in events)


def test_a_match_lists_the_revisions_that_the_calls_answered():
    with embed(duel(preset="sarsa")) as planner, planner.episode("e") as match:
        first = match.retrieve("Win", {"distance": 1, "weather": "sun"})
        first.succeeded(case_reward=0.5)
        second = match.retrieve("Win", {"distance": 9})
        match.end(final_reward=1.0)
        events = last_match(planner)["events"]
    kinds = [event["kind"].removeprefix("KIND_") for event in events]
    assert kinds == ["DECISION", "OUTCOME", "DECISION", "OUTCOME", "END"]
    assert events[0]["situation"] == {"distance": 1, "weather": "sun"}
    assert (events[1]["reward"], events[1]["outcome"], events[4]["reward"]) == (0.5, "OUTCOME_SUCCEEDED", 1)
    assert events[2]["revisions"] == [{"case_id": first.case.id, "before": 0, "after": 0.05}]
    assert "outcome" not in events[3] and "revisions" not in events[3]
    assert {each["case_id"]: each["after"] for each in events[4]["revisions"]} == pytest.approx(
        {second.case.id: 0.1, first.case.id: 0.09}
    )


def test_a_match_is_still_read_after_an_edit(tmp_path):
    with embed(duel(), data=tmp_path) as planner:
        play_duels(planner, 20)
    edited = duel()
    edited["features"] |= {"new": {"type": "symbol"}, "weather": {"type": "symbol", "values": ["sun"]}}
    edited["plans"] = {"charge": {"goal": "Win", "renamed_from": "rush"}, "sail": {"goal": "Win"}}
    with embed(edited, data=tmp_path) as planner:
        assert "distance" in last_match(planner)["events"][0]["situation"]
        assert [plan["plan_id"] for plan in planner.call("GetStrategy")["plans"]] == ["charge"]
        assert planner.call("GetChoiceMap", {"goal": "Win", "x": "distance", "y": "new"})["plan_ids"]


def test_a_plan_tree_is_shown_live_and_after_its_match():
    with embed(files.bundled("skirmish")) as planner, planner.episode("e") as match:
        ticks = play_skirmish(match)
        tree = planner.call("GetTree", {"episode_id": "e"})["nodes"]
        assert last_match(planner)["trees"] == [{"nodes": tree}]
        match.end(final_reward=1.0)
        told = last_match(planner)
        line = planner.call("GetStrategy")["preferred_line"]
    # No plan was running yet at the first tick.
    assert told["trees"] == [{"nodes": tree}] and told["match"]["reward"] == (ticks - 1) / 8 + 1
    played = [event["plan_id"] for event in told["events"] if event["kind"] == "KIND_DECISION"]
    assert line[:2] == played[:2]


@pytest.mark.parametrize("preset", ["sarsa", "paper"])
def test_plan_history_follows_the_papers_experiment(preset):
    document = yaml.safe_load(files.bundled("wargus").read_text()) | {
        "learning": {"preset": preset, "seed": 3}
    }
    with embed(document) as planner:
        rounds = play_wargus(planner, 15, endless=True)
        lines = {
            each["plan_id"]: each for each in planner.call("GetPlanHistory", {"goal": "Attack"})["lines"]
        }
    for plan, case in {"light_attack": "Attack1", "heavy_attack": "Attack2"}.items():
        assert lines[plan]["certainty"][:-1] == pytest.approx([each.certainties[case] for each in rounds])
        # Sarsa adds the case's own 1 in the step that is about to be taken.
        due = [each.eligibilities[case] + (preset == "sarsa" and case in each.used) for each in rounds]
        assert lines[plan]["eligibility"] == pytest.approx(due)


def test_a_long_episode_keeps_its_latest_events_in_pages(service, monkeypatch):
    monkeypatch.setattr(limits, "HISTORY_EVENTS", 500)
    monkeypatch.setattr(limits, "FRAMES_PER_GOAL", 16)
    service.define(files.load(duel(preset="sarsa")))
    for _ in range(1_000):
        decide(service, "long")
    numbers, token = [], None
    while token != "":
        page = service.call("GetMatch", {"episode_id": "long", "page_token": token or ""})
        numbers, token = [event["decision"] for event in page["events"]] + numbers, page["next_page_token"]
    assert numbers == sorted([*range(751, 1_001)] * 2) and page["earlier_dropped"]
    assert len(records(service)["history/events"]) == 500 and len(records(service)["history/frames"]) <= 16


def test_many_goals_and_profiles_stay_within_the_limits(service, monkeypatch):
    small = {"HISTORY_PROFILES": 10, "TRANSITIONS": 50, "PROFILE_TRANSITIONS": 4, "HISTORY_MATCHES": 30}
    for name, limit in (small | {"FRAMES": 100, "HISTORY_EVENTS": 200}).items():
        monkeypatch.setattr(limits, name, limit)
    plans = {f"p{number}": {"goal": f"g{number}"} for number in range(20)}
    service.define(files.load({"name": "many", "plans": plans, "learning": {"preset": "sarsa"}}))
    chance = random.Random(0)
    for number in range(400):
        for _ in range(6):
            decide(service, "e", f"g{chance.randrange(20)}", profile=f"player{number}")
        service.call("EndEpisode", {"episode_id": "e"})
    sizes = {name.removeprefix("history/"): len(each) for name, each in records(service).items()}
    assert (sizes["profiles"], sizes["ended"], sizes["open"], sizes["curves"]) == (10, 30, 0, 400 + 10)
    assert sizes["transitions"] <= 50 + 10 * 4 and sizes["frames"] <= 20 * 8
    assert service.call("GetOverview", {})["profiles"][0] == "player399"


def test_deleting_a_profile_deletes_its_history(service):
    service.define(files.load(duel()))
    for profile in ("secret-ann", "bo"):
        decide(service, profile, profile=profile, agent_id=profile)
        service.call("EndEpisode", {"episode_id": profile})
    waiting = service.call("RetrieveCase", {"episode_id": "secret", "goal": "Win", "profile": "secret-ann"})
    service.call("DeleteProfile", {"profile": "secret-ann", "confirm": True})
    report = {"decision_id": waiting["decision_id"], "outcome": "OUTCOME_FAILED", "end_episode": True}
    service.call("ReportOutcome", report)
    assert "secret" not in str(records(service))
    assert [match["profile"] for match in service.call("ListMatches", {})["matches"]] == ["bo"]
    assert service.call("GetLearningCurve", {})["ended"] == [1, 2]


def test_a_bound_token_reads_its_own_history_alone(service):
    service.define(files.load(duel()))
    ann, bo = (Caller(Role.PLAY, profile=name, private=True) for name in ("ann", "bo"))
    decide(service, "match", caller=ann, situation={"weather": "sun"})
    for _ in range(150):
        decide(service, "match", caller=bo)
    decide(service, "mixed", profile="ann")
    decide(service, "mixed", profile="bo")
    service.call("EndEpisode", {"episode_id": "match"}, bo)
    [hers] = service.call("ListMatches", {}, ann)["matches"]
    assert len(service.call("GetMatch", {"episode_id": hers["episode_id"]}, ann)["events"]) == 2
    assert service.call("GetOverview", {}, ann)["profiles"] == ["ann"]
    assert not service.call("GetLearningCurve", {}, ann)["ended"]
    for episode in ("@bo/match", "mixed"):
        with pytest.raises(casemate.NotFound):
            service.call("GetMatch", {"episode_id": episode}, ann)
    his_page = service.call("GetMatch", {"episode_id": "@bo/match"}, bo)["next_page_token"]
    assert not service.call("GetMatch", {"episode_id": hers["episode_id"], "page_token": his_page}, ann)[
        "events"
    ]
