"""One contract for every way in: embedded, blocking gRPC, asyncio and JSON."""

import asyncio
import http.client
import json
import math
import re
from contextlib import ExitStack

import numpy as np
import pytest

import casemate
import casemate_server
from casemate import errors, wire
from casemate_server import protojson
from casemate_server.formats import files

SARSA = {"preset": "sarsa", "learning_rate": 0.5, "discount": 0.8, "trace_decay": 0.5, "exploration": 0}
STEPS = [{"action": "train", "args": {"unit": "knight", "count": 6}}]
GAME = {
    "name": "game",
    "features": {
        "enemy": {"type": "symbol"},
        "knights": {"type": "number", "range": [0, 10]},
        "night": {"type": "boolean"},
    },
    "plans": {
        "build": {"goal": "Build", "steps": STEPS},
        "raid": {"goal": "Attack"},
        "charge": {"goal": "Attack", "requires": {"knights": {"min": 6}}},
    },
    "cases": [
        {"id": "Build1", "plan": "build", "situation": {"enemy": "towers", "knights": 0}},
        {"id": "Raid1", "plan": "raid", "situation": {"knights": 6}},
        {"id": "Charge1", "plan": "charge", "situation": {"knights": 6}},
    ],
    "learning": SARSA | {"seed": 1},
}
AT_START = {"enemy": "towers", "knights": 0}
ARMED = {"knights": 6}


class JsonTransport:
    def __init__(self, port):
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)

    def call(self, name, request):
        method = wire.method(name)
        body = json.dumps(request, default=lambda value: value.tolist())
        self._connection.request("POST", method.path, body.encode(), {"Content-Type": "application/json"})
        response = self._connection.getresponse()
        if response.status != 200:
            error = json.load(response)
            raise errors.from_code(error["code"].upper(), error["message"])
        return method.decode_response(protojson.reader(method.descriptor.output_type)(response.read()))

    def close(self):
        self._connection.close()


class Waited:
    """An asyncio client object, with each of its coroutines run to its end."""

    KINDS = (casemate.AsyncEpisode, casemate.AsyncDecision, casemate.AsyncBatch, casemate.Pending)

    def __init__(self, target, run):
        self._target, self._wait = target, run

    def _finish(self, value):
        value = self._wait(value) if asyncio.iscoroutine(value) else value
        return Waited(value, self._wait) if isinstance(value, self.KINDS) else value

    def __getattr__(self, name):
        member = getattr(self._target, name)
        if not callable(member):
            return member

        def call(*args, **kwargs):
            return self._finish(member(*(getattr(arg, "member", arg) for arg in args), **kwargs))

        call.member = member
        return call

    def __enter__(self):
        return self._finish(self._target.__aenter__())

    def __exit__(self, *error):
        return self._finish(self._target.__aexit__(*error))


@pytest.fixture(params=["embed", "grpc", "asyncio", "json"])
def open_planner(request, host):
    with ExitStack() as cleanup:

        def open_planner(case_base):
            if request.param == "embed":
                return cleanup.enter_context(casemate_server.embed(case_base))
            server = host(case_base)
            if request.param == "json":
                return cleanup.enter_context(casemate.Planner(JsonTransport(server.http_port)))
            if request.param == "grpc":
                return cleanup.enter_context(casemate.connect(server.address, timeout=120))
            loop = cleanup.enter_context(asyncio.Runner())
            planner = Waited(casemate.connect_async(server.address, timeout=120), loop.run)
            cleanup.callback(planner.close)
            return planner

        yield open_planner


@pytest.fixture
def planner(open_planner):
    return open_planner(GAME)


def certainties(planner):
    return {case.id: case.certainty for case in planner.snapshot().cases}


def test_a_decision_carries_its_plan_and_case(planner):
    decision = planner.episode().retrieve("Build", {"enemy": "towers", "knights": 1, "night": None})
    assert decision.id
    assert (decision.plan.id, decision.plan.goal, decision.plan.steps) == ("build", "Build", STEPS)
    assert type(decision.plan.steps[0]["args"]["count"]) is int
    assert (decision.case.id, decision.case.situation, decision.case.seeded) == ("Build1", AT_START, True)
    assert decision.similarity == pytest.approx(0.95)
    assert decision.explanation is None
    assert len({decision.plan, decision.plan, decision.case}) == 2


def test_a_game_that_edits_an_answer_does_not_edit_the_case_base(planner):
    planner.episode().retrieve("Build", AT_START).plan.steps[0]["args"].clear()
    planner.snapshot().cases[0].situation.clear()
    decision = planner.episode().retrieve("Build", AT_START)
    assert (decision.plan.steps, decision.case.situation) == (STEPS, AT_START)


def test_a_match_teaches_what_sarsa_gives_on_paper(planner):
    with planner.episode() as match:
        assert match.retrieve("Build", AT_START).succeeded(global_reward=0.25, case_reward=0.15).waiting
        attack = match.retrieve("Attack", ARMED, plan_ids=["charge"])
        assert attack.revisions == [casemate.Revision({"case_id": "Build1", "before": 0, "after": 0.2})]
        attack.succeeded()
        assert {revision.case_id for revision in match.end(1.0).revisions} == {"Build1", "Charge1"}
    assert certainties(planner) == pytest.approx({"Build1": 0.2 + 0.5 * 0.4, "Raid1": 0, "Charge1": 0.5})


@pytest.mark.parametrize(
    ("outcome", "certainty", "visits"),
    [("succeeded", 0.1, 1), ("interrupted", 0.1, 1), ("failed", -0.5, 1), ("cancelled", 0, 0)],
)
def test_leaving_the_block_learns_from_each_outcome(planner, outcome, certainty, visits):
    with planner.episode() as match:
        getattr(match.retrieve("Build", AT_START), outcome)(case_reward=0.2)
    [case] = planner.snapshot("Build").cases
    assert (case.certainty, case.visits) == (pytest.approx(certainty), visits)


def test_an_exception_truncates_the_match(planner):
    with pytest.raises(KeyError), planner.episode() as match:
        decision = match.retrieve("Build", AT_START)
        raise KeyError
    with pytest.raises(casemate.NotFound):
        match.end()
    assert decision.case.visits == planner.snapshot("Build").cases[0].visits == 0


def test_an_outcome_can_end_the_match(planner):
    with planner.episode() as match:
        assert not match.retrieve("Build", AT_START).succeeded(case_reward=1, end_episode=True).waiting
    assert certainties(planner)["Build1"] == 0.5


def test_a_match_without_decisions_ends_quietly(planner):
    with planner.episode() as match:
        assert match.end(1.0).revisions == []
    with pytest.raises(casemate.NotFound, match="never-began"):
        planner.episode("never-began").end()


def test_power_pays_the_change_in_the_ratio(planner):
    with planner.episode() as match:
        match.retrieve("Build", AT_START, power=(1, 3)).succeeded(power=(2, 2))
    assert certainties(planner)["Build1"] == pytest.approx(0.5 * 0.5)


def test_every_agent_gets_the_final_reward(planner):
    with planner.episode() as match:
        for plan in ("raid", "charge"):
            match.retrieve("Attack", ARMED, plan_ids=[plan], agent_id=plan).succeeded()
        match.end(1)
    assert certainties(planner) == {"Build1": 0, "Raid1": 0.5, "Charge1": 0.5}


def test_explain_shows_the_candidates_and_the_excluded(planner):
    explanation = planner.episode(frozen=True).retrieve("Attack", {"knights": 1}, explain=True).explanation
    [candidate], [excluded] = explanation.candidates, explanation.excluded
    assert (candidate.plan_id, candidate.chosen, candidate.nearest_case.id) == ("raid", True, "Raid1")
    assert candidate.feature_similarities == pytest.approx({"knights": 0.5})
    assert excluded.plan_id == "charge" and "knights" in excluded.reason


def test_numpy_values_are_values(planner):
    situation = {"enemy": np.str_("walls"), "knights": np.int64(7), "night": np.bool_(True)}
    with planner.episode() as match:
        decision = match.retrieve("Build", situation, power=(np.float32(1), np.int32(1)))
        decision.succeeded(case_reward=np.float32(0.5))
    assert decision.case.situation == {"enemy": "walls", "knights": 7, "night": True}
    assert certainties(planner)[decision.case.id] == 0.25


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf, "much", [1]])
def test_a_bad_number_is_refused_by_name_and_changes_nothing(planner, bad):
    match = planner.episode()
    decision = match.retrieve("Build", AT_START)
    before = planner.snapshot()
    for field, call in {
        "knights": lambda: match.retrieve("Build", {"knights": bad}),
        "power": lambda: match.retrieve("Build", power=(bad, 1)),
        "global_reward": lambda: decision.succeeded(global_reward=bad),
        "case_reward": lambda: decision.succeeded(case_reward=bad),
        "final_reward": lambda: match.end(bad),
    }.items():
        with pytest.raises(casemate.InvalidArgument, match=field):
            call()
    assert planner.snapshot() == before
    assert not decision.succeeded().duplicate


@pytest.mark.parametrize(
    ("method", "request_", "fault", "words"),
    [
        ("RetrieveCase", {"goal": "Atack"}, casemate.InvalidArgument, "Atack.*Attack"),
        ("RetrieveCase", {"goal": "Build", "situation": {"nights": 1}}, casemate.InvalidArgument, "nights"),
        ("RetrieveCase", {"goal": "Attack", "plan_ids": ["riad"]}, casemate.InvalidArgument, "riad.*raid"),
        ("RetrieveCase", {"goal": "Build", "situaton": {}}, casemate.InvalidArgument, "situaton.*situation"),
        ("RetrieveCase", {"goal": "Build", "case_base": "gmae"}, casemate.NotFound, "gmae.*game"),
        ("RetrieveCase", {"goal": "Attack", "plan_ids": ["charge"]}, casemate.FailedPrecondition, "knights"),
        ("RetrieveCase", {"goal": "Build", "episode_id": ""}, casemate.InvalidArgument, "episode_id"),
        ("ReportOutcome", {"decision_id": "x", "outcome": "OUTCOME_FAILED"}, casemate.NotFound, "x"),
        ("Snapshot", {"goal": "Biuld"}, casemate.InvalidArgument, "Biuld.*Build"),
        ("Snapshot", {"page_token": "stale"}, casemate.InvalidArgument, "page_token"),
        ("Snapshots", {}, casemate.InvalidArgument, "Snapshots.*Snapshot"),
    ],
)
def test_a_fault_has_its_exception_and_names_the_cause(planner, method, request_, fault, words):
    with pytest.raises(fault, match=words):
        planner.call(method, {"episode_id": "e"} | request_ if method == "RetrieveCase" else request_)


@pytest.mark.parametrize("number", [2**53 + 1, 2**60])
def test_a_symbol_too_large_for_a_double_is_refused(planner, number):
    with pytest.raises(casemate.InvalidArgument, match="enemy"):
        planner.episode().retrieve("Build", {"enemy": number})


@pytest.mark.parametrize("field", ["goal", "agent_id"])
@pytest.mark.parametrize("bad", [7.5, ["a"]])
def test_a_name_that_is_not_text_is_refused(planner, field, bad):
    with pytest.raises(casemate.InvalidArgument, match=field):
        planner.episode().retrieve(**{"goal": "Build", field: bad})


def test_an_error_about_a_huge_value_still_arrives(planner):
    with pytest.raises((casemate.InvalidArgument, casemate.ResourceExhausted), match="goal"):
        planner.episode().retrieve("é" * 50_000)


def test_an_outcome_counts_once(planner):
    with planner.episode() as match:
        decision = match.retrieve("Build", AT_START)
        assert [decision.succeeded(case_reward=1).duplicate for _ in range(2)] == [False, True]
        with pytest.raises(casemate.AlreadyExists):
            decision.succeeded(case_reward=0.5)
    assert decision.succeeded(case_reward=1.0).duplicate
    [case] = planner.snapshot("Build").cases
    assert (case.certainty, case.visits) == (0.5, 1)


def test_a_resend_gets_the_first_answer(planner):
    request = {"episode_id": "e", "request_id": "r", "goal": "Build", "situation": AT_START}
    first = planner.call("RetrieveCase", request)
    assert planner.call("RetrieveCase", request | {"situation": {"knights": 0.0, "enemy": "towers"}}) == first
    with pytest.raises(casemate.AlreadyExists):
        planner.call("RetrieveCase", request | {"goal": "Attack"})
    end = {"episode_id": "e", "request_id": "s", "final_reward": 1}
    assert planner.call("EndEpisode", end) == planner.call("EndEpisode", end) != {}
    assert planner.call("RetrieveCase", request) == first


def test_after_a_tied_plan_fails_the_default_offers_the_other(open_planner):
    planner = open_planner({key: value for key, value in GAME.items() if key != "learning"})
    with planner.episode() as match:
        first = match.retrieve("Attack", ARMED)
        first.failed()
        assert match.retrieve("Attack", ARMED).plan.id != first.plan.id


def test_no_credit_crosses_between_interleaved_episodes(open_planner):
    plans = {f"plan{n}": {"goal": "Play"} for n in range(100)}
    cases = [{"id": plan, "plan": plan, "situation": ARMED} for plan in plans]
    planner = open_planner(GAME | {"plans": plans, "cases": cases})
    matches = [planner.episode(frozen=n == 50) for n in range(100)]
    decisions = [match.retrieve("Play", ARMED, plan_ids=[f"plan{n}"]) for n, match in enumerate(matches)]
    for decision in reversed(decisions):
        decision.succeeded()
    for n, match in enumerate(matches):
        match.end(n / 100)
    assert certainties(planner) == pytest.approx({f"plan{n}": 0 if n == 50 else n / 200 for n in range(100)})


def test_a_frozen_match_runs_the_same_game_code_and_changes_nothing(planner):
    before = planner.snapshot()
    with planner.episode(frozen=True) as match:
        decision = match.retrieve("Build", {"enemy": "new"})
        decision.failed()
        match.end(-1)
    assert (decision.id, decision.plan.id) == ("", "build")
    assert planner.snapshot() == before


def test_each_call_in_a_batch_stands_by_itself(planner):
    match, situation = planner.episode(), dict(AT_START)
    with planner.batch() as batch:
        build = batch.add(match.retrieve, "Build", situation)
        situation["knights"] = 9
        misspelt = batch.add(match.retrieve, "Atack")
        mistyped = batch.add(match.end, "won")
        with pytest.raises(RuntimeError, match="not been sent"):
            build.result()
    with pytest.raises(casemate.InvalidArgument, match="final_reward"):
        mistyped.result()
    assert build.result().similarity == 1
    with pytest.raises(casemate.InvalidArgument, match="Attack"):
        misspelt.result()
    with planner.batch() as batch:
        report, ending = batch.add(build.result().succeeded), batch.add(match.end, 1.0)
    assert report.result().waiting and ending.result().revisions[0].after == 0.5


def test_a_long_batch_goes_in_several(planner):
    match = planner.episode(frozen=True)
    with planner.batch() as batch:
        goals = ["Build", "Attack", "Attack"] * 200
        pending = [batch.add(match.retrieve, goal) for goal in goals]
    assert [each.result().plan.goal for each in pending] == goals
    with pytest.raises(casemate.ResourceExhausted):
        planner.call("Batch", {"operations": [{"retrieve_case": {"goal": "Build", "frozen": True}}] * 20_000})


def test_a_snapshot_gathers_its_pages_and_shows_eligibilities(planner):
    match = planner.episode()
    match.retrieve("Build", AT_START).succeeded()
    match.retrieve("Attack", ARMED)
    assert planner.snapshot(page_size=1) == planner.snapshot()
    assert planner.snapshot().cases[0].eligibility is None
    assert planner.snapshot("Build", episode_id=match.id).cases[0].eligibility == pytest.approx(0.4)


def test_the_default_learns_the_wargus_lesson(open_planner):
    planner = open_planner(files.bundled("wargus"))
    armies = {"light_army": {"footmen": 15, "archers": 5}, "heavy_army": {"ballistas": 2, "knights": 6}}
    for _ in range(15):
        with planner.episode() as match:
            build = match.retrieve("BuildArmy", {"enemy_defense": "towers"})
            build.succeeded()
            match.retrieve("Attack", {"enemy_defense": "towers"} | armies[build.plan.id]).succeeded()
            match.end(1 if build.plan.id == "heavy_army" else -1)
    best = planner.episode(frozen=True).retrieve("BuildArmy", {"enemy_defense": "towers"})
    assert best.plan.id == "heavy_army"
    assert re.match(r"(Async)?Decision\(.*heavy_army", repr(getattr(best, "_target", best)))
