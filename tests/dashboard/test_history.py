import gzip
import json
import random
import time
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from dashboard_support import duel, play_duels, play_skirmish, play_wargus
from hypothesis import given, settings
from hypothesis import strategies as st

import casemate
from casemate_server import embed, limits
from casemate_server.access.callers import Caller, Role
from casemate_server.formats import files
from casemate_server.history.series import Point, Series
from casemate_server.messages import ReportOutcomeRequest
from casemate_server.planner.requests import UNBOUND
from casemate_server.service.service import Service
from casemate_server.state.state import State

RELEASED = Path(__file__).parents[1] / "operations/upgrade/0.1.0.zip"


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
    series = Series(State(), "points", Point)
    for at in range(1, count + 1):
        series.add("a", Point(at), limit)
    kept = [point.at for point in series.read("a")]
    recent = min(count, limit // 4)
    assert len(kept) <= limit and kept == sorted(set(kept))
    assert kept[-recent:] == list(range(count - recent + 1, count + 1))
    assert max(b - a for a, b in zip([0, *kept], kept, strict=False)) <= max(1, 5 * count / limit)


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
        report = ReportOutcomeRequest(decision_id=decision, outcome="OUTCOME_FAILED", end_episode=True)
        planner.reporting.report(report, UNBOUND)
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
    assert told["trees"] == [{"nodes": tree}] and told["match"]["reward"] == ticks / 8 + 1
    played = [event["plan_id"] for event in told["events"] if event["kind"] == "KIND_DECISION"]
    assert line[:2] == played[:2]
    assert sum(event.get("reward", 0) for event in told["events"]) == told["match"]["reward"]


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


def all_events(call, **request):
    events, token = [], None
    while token != "":
        page = call("GetMatch", request | {"page_token": token or ""})
        events, token = page["events"] + events, page.get("next_page_token", "")
    return events, page


def all_matches(call, **request):
    matches, token = [], None
    while token != "":
        page = call("ListMatches", request | {"page_token": token or ""})
        matches, token = matches + page.get("matches", []), page.get("next_page_token", "")
    return matches, page


def test_a_long_episode_comes_in_pages(service, monkeypatch):
    monkeypatch.setattr(limits, "HISTORY_REVISIONS", 50)
    monkeypatch.setattr(limits, "FRAMES_PER_GOAL", 16)
    service.define(files.load(duel(preset="sarsa")))
    for _ in range(450):
        decide(service, "long")
    events, page = all_events(service.call, episode_id="long")
    assert [event["decision"] for event in events] == sorted([*range(1, 451)] * 2)
    assert not page["earlier_dropped"]
    assert len(records(service)["history/revisions"]) == 50 and len(records(service)["history/frames"]) <= 16


def test_agents_that_overlap_are_told_in_order_and_by_name():
    with embed(duel()) as planner, planner.episode("e") as match:
        first, second = (match.retrieve("Win", {}, agent_id=name) for name in ("north", "south"))
        first.succeeded()
        match.retrieve("Win", {}, agent_id="north")
        second.failed()
        live = last_match(planner)["events"]
        match.end()
        events = last_match(planner)["events"]
    told = [(event["decision"], event.get("branch")) for event in live]
    assert told == [(1, "north"), (2, "south"), (1, None), (3, "north"), (2, None)] and events[:5] == live


def test_what_ages_out_stays_in_the_curves_and_is_said_to_be_gone(service, monkeypatch):
    for name, limit in {"LOGGED_DECISIONS": 200, "PROFILE_DECISIONS": 8, "CURVE_POINTS": 64}.items():
        monkeypatch.setattr(limits, name, limit)
    service.define(files.load(duel(preset="sarsa")))
    chance, rewards = random.Random(0), []
    for number in range(900):
        decide(service, f"e{number}", profile=["ann", ""][number % 3 > 0])
        rewards.append(0.5 + (final := chance.randint(-1, 1)))
        service.call("EndEpisode", {"episode_id": f"e{number}", "final_reward": final})
    for profile, own in {"": rewards, "ann": rewards[::3]}.items():
        curve = service.call("GetLearningCurve", {"profile": profile})
        spans = [
            own[int(end - size) : int(end)]
            for end, size in zip(curve["ended"], curve["episodes"], strict=True)
        ]
        assert curve["ended"][-1] == len(own) and len(spans) <= 64 and curve["reward"][:10] == own[:10]
        assert curve["reward"] == pytest.approx([sum(span) / len(span) for span in spans])
        assert sum(curve["won"]) == own.count(1.5) and sum(curve["lost"]) == own.count(-0.5)
    matches, page = all_matches(service.call)
    assert 100 < len(matches) < 300 and page["earlier_dropped"]
    assert all(match["episode_id"] == f"e{match['ended'] - 1}" for match in matches)


def test_matches_come_in_pages_and_pass_filters():
    with embed(duel(preset="sarsa")) as planner:
        for number in range(250):
            with planner.episode(f"e{number}", variant="AB"[number % 2]) as match:
                match.retrieve("Win", {}).succeeded(case_reward=1.0)
                match.end(final_reward=-0.5 if number == 7 else 1.0)
        matches, page = all_matches(planner.call)
        assert [match["ended"] for match in matches] == list(
            range(250, 0, -1)
        ) and "earlier_dropped" not in page
        [lost], _ = all_matches(planner.call, result="RESULT_LOST")
        assert (lost["episode_id"], lost["reward"], lost["final_reward"], lost["variant"]) == (
            "e7",
            0.5,
            -0.5,
            "B",
        )
        assert time.time() - 600 < lost["time"] <= time.time()
        assert len(all_matches(planner.call, variant="A", episode_contains="e1")[0]) == 55
        assert planner.call("GetMatch", {"episode_id": "e1"})["match"]["ended"] == 2


def test_deleting_a_profile_deletes_its_history(service):
    service.define(files.load(duel()))
    for profile in ("secret-ann", "bo"):
        decide(service, profile, profile=profile, agent_id=profile)
        service.call("EndEpisode", {"episode_id": profile})
    service.call("DeleteProfile", {"profile": "secret-ann", "confirm": True})
    assert "secret" not in str(records(service))
    assert [match["profile"] for match in service.call("ListMatches", {})["matches"]] == ["bo"]
    assert service.call("GetLearningCurve", {})["ended"] == [1, 2]
    with pytest.raises(casemate.NotFound):
        service.call("GetMatch", {"first_decision": 1})


def test_a_bound_token_reads_its_own_history_alone(service):
    service.define(files.load(duel()))
    ann, bo = (Caller(Role.PLAY, profile=name, private=True) for name in ("ann", "bo"))
    decide(service, "match", caller=ann, situation={"distance": 3})
    for _ in range(150):
        decide(service, "match", caller=bo)
    decide(service, "mixed", profile="ann")
    decide(service, "mixed", profile="bo")
    service.call("EndEpisode", {"episode_id": "match"}, bo)
    [hers] = service.call("ListMatches", {}, ann)["matches"]
    assert len(service.call("GetMatch", {"episode_id": hers["episode_id"]}, ann)["events"]) == 2
    assert service.call("GetOverview", {}, ann)["profiles"] == ["ann"]
    assert not service.call("GetLearningCurve", {}, ann)["ended"]
    assert service.call("ListMatches", {}, bo)["matches"][0]["ended"] == 1
    assert sum(plan["uses"] for plan in service.call("GetPreferences", {"goal": "Win"}, ann)["plans"]) == 2
    assert service.call("GetPlanHistory", {"goal": "Win"}, ann)["lines"]
    for caller, episode in ((ann, "@bo/match"), (ann, "mixed"), (None, "@bo/match"), (None, "@ann/match")):
        with pytest.raises(casemate.NotFound):
            service.call("GetMatch", {"episode_id": episode}, caller)


@pytest.mark.parametrize("learning", [{}, {"preset": "sarsa"}])
def test_private_play_changes_nobody_elses_views(learning):
    def views(private):
        chance, intruder = random.Random(0), Caller(Role.PLAY, profile="eve", private=True)
        with closing(Service(None)) as service:
            service.define(files.load(duel(**learning)))
            for number in range(30):
                for caller in [None, intruder][: 1 + private]:
                    asked = {"situation": {"distance": 9 if caller else chance.randrange(4)}}
                    for _ in range(2):
                        decide(
                            service, "e", caller=caller, profile="" if caller else "ab"[number % 2], **asked
                        )
                    service.call("EndEpisode", {"episode_id": "e", "final_reward": 1}, caller)
            found = [
                service.call("GetOverview", {})["profiles"],
                service.call("GetPlanHistory", {"goal": "Win"}),
            ]
            for asked in ({}, {"profile": "a"}):
                found += [service.call(name, asked) for name in ("GetLearningCurve", "GetStrategy")]
                found += [
                    service.call(name, asked) for name in ("GetComparison", "ListFindings", "GetPlayer")
                ]
                found += [
                    service.call(name, asked | {"goal": "Win"})
                    for name in ("GetPreferences", "ListSituations")
                ]
                listed = service.call("ListMatches", asked)["matches"]
                found += [match | {"first_decision": 0, "time": 0} for match in listed]
            return found

    assert views(private=True) == views(private=False)


def test_the_history_of_the_first_release_opens_whole(tmp_path):
    with zipfile.ZipFile(RELEASED) as archive:
        archive.extractall(tmp_path)
    # What that release itself answered.
    expected = json.loads(gzip.decompress(Path(__file__).with_name("history-0.1.0.json.gz").read_bytes()))
    with embed(tmp_path / "wargus.yaml", data=tmp_path) as planner:
        for method, request, answer in expected:
            assert within(answer, planner.call(method, request)), (method, request)
        [still_open, *ended], page = all_matches(planner.call)
        assert len(ended) == 59 and "earlier_dropped" not in page
        before = last_match(planner)
        planner.episode("match-59").retrieve("BuildArmy", {"knights": 2}).succeeded(case_reward=0.25)
        planner.episode("match-59").end(final_reward=1.0)
        after = last_match(planner)
        assert planner.call("GetLearningCurve")["ended"] == list(range(1, 61))
        assert [match["ended"] for match in all_matches(planner.call)[0]] == list(range(60, 0, -1))
    assert after["events"][:3] == before["events"] and len(after["events"]) == 7
    assert (
        after["match"]["reward"] == pytest.approx(still_open["reward"] + 1.25)
        and after["match"]["decisions"] == 3
    )
    assert sum(event.get("reward", 0) for event in after["events"]) == pytest.approx(after["match"]["reward"])


def within(old, new):
    """Whether a new answer has all that an old one had."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == pytest.approx(new)
