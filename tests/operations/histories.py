"""Clients that record what they were told, and a simple model that the record must fit.

The model is one copy of each case base, on which each call acts once, at some moment between its
first sending and its answer.
"""

import bisect
import itertools
import json
import random
import threading
import time
from collections import Counter, defaultdict
from types import SimpleNamespace
from typing import NamedTuple

import pytest

import casemate
from casemate.errors import DeadlineExceeded, Unavailable
from casemate_server.cli.managing import download
from casemate_server.log.portable import Packed

RATE = 0.125
_GAME = {
    "features": {"x": {"type": "number", "range": [0, 1]}, "map": {"type": "symbol"}},
    "plans": {plan: {"goal": "win"} for plan in ("rush", "turtle", "expand")},
}
_TEXTBOOK = {"preset": "sarsa", "learning_rate": RATE, "trace_decay": 0, "exploration": 0.5, "seed": 1}
CASE_BASES = {
    "default": _GAME | {"name": "default", "learning": {"seed": 1}},
    "textbook": _GAME | {"name": "textbook", "learning": _TEXTBOOK},
}


def case_base_files(folder):
    for name, document in CASE_BASES.items():
        (folder / f"{name}.json").write_text(json.dumps(document))
    return [folder / f"{name}.json" for name in CASE_BASES]


class Call(NamedTuple):
    method: str
    request: dict
    response: dict
    sent: float
    answered: float
    attempts: int


def matches(player, case_base):
    """Yields (method, request) for ever, and is sent each response. Between two matches it yields None."""
    chance = random.Random(player)
    for number in itertools.count():
        match = {"case_base": case_base, "episode_id": f"{player}/{number}"}
        situation = {"x": chance.random(), "map": chance.choice("abc")}
        decision = yield "RetrieveCase", match | {"goal": "win", "situation": situation, "request_id": "ask"}
        report = {"case_base": case_base, "decision_id": decision["decision_id"]}
        report |= {"outcome": "OUTCOME_SUCCEEDED", "case_reward": chance.uniform(-1, 1)}
        if chance.random() < 0.5:
            yield "ReportOutcome", report | {"end_episode": True}
        else:
            yield "ReportOutcome", report
            yield "EndEpisode", match | {"request_id": "end"}
        if chance.random() < 0.3:
            yield "GetCaseBase", {"case_base": case_base}
        yield None


def resending(call, method, request, seconds=180):
    sent = time.monotonic()
    for attempts in itertools.count(1):
        try:
            response = call(method, dict(request))
            return Call(method, request, response, sent, time.monotonic(), attempts)
        except (Unavailable, DeadlineExceeded):
            if time.monotonic() - sent > seconds:
                raise
            time.sleep(0.01)
    raise AssertionError


class Players:
    """Threads that play without pause. `address()` says where to send each attempt."""

    def __init__(self, address, count=4, timeout=2.0):
        self.history, self._address, self._timeout = [], address, timeout
        self._stop, self._faults = threading.Event(), []
        names = itertools.cycle(CASE_BASES)
        self._threads = [
            threading.Thread(target=self._play, args=(number, next(names)), daemon=True)
            for number in range(count)
        ]

    def _play(self, player, case_base):
        planners = {}

        def call(method, request):
            address = self._address()
            if address not in planners:
                if len(planners) > 3:
                    planners.pop(next(iter(planners))).close()
                planners[address] = casemate.connect(address, timeout=self._timeout)
            return planners[address].call(method, request)

        script, response = matches(player, case_base), None
        try:
            while (step := script.send(response)) or not self._stop.is_set():
                response = None
                if step:
                    self.history.append(done := resending(call, *step))
                    response = done.response
        except BaseException as fault:
            self._faults.append(fault)
        finally:
            for planner in planners.values():
                planner.close()

    def progress(self, calls=10):
        """Returns once each case base has answered this many calls that were sent from now on."""
        start, now = len(self.history), time.monotonic()
        while not self._faults:
            counts = Counter(each.request["case_base"] for each in self.history[start:] if each.sent > now)
            if min(counts[name] for name in CASE_BASES) >= calls:
                return
            time.sleep(0.005)
        raise self._faults[0]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, failed, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join(0 if failed else None)
        if self._faults and not failed:
            raise self._faults[0]


def check_at(server, players):
    with casemate.connect(server.address) as planner:
        check(players.history, planner.call)


def check(history, call):
    """Fails unless the history, and what `call` now finds, fit the model."""

    def ask(method, request):
        return resending(call, method, request).response

    for name in {each.request["case_base"] for each in history}:
        calls = [each for each in history if each.request["case_base"] == name]
        retrievals = [each for each in calls if each.method == "RetrieveCase"]
        summary = ask("GetCaseBase", {"case_base": name})["summary"]
        page = ask("Snapshot", {"case_base": name, "page_size": 10_000})
        cases = {case["id"]: case for case in page["cases"]}
        assert summary["decisions"] == len(retrievals), "a decision was lost or doubled"
        assert not summary.get("open_episodes"), "the end of an episode was lost"
        _check_order(retrievals, [each for each in calls if each.method == "GetCaseBase"])
        visits = {case["id"]: case["visits"] for case in cases.values() if case.get("visits")}
        assert visits == Counter(each.response["case"]["id"] for each in retrievals), "visits differ"
        if name == "textbook":
            _check_certainties(calls, cases)
        else:
            _check_log(
                calls,
                cases,
                json.loads(b"".join(download(SimpleNamespace(call=ask), "ExportCaseBase", name))),
            )
        # The calls that met a fault, and the last ones, are answered as they were.
        for each in [each for each in calls if each.attempts > 1][-200:] + calls[-20:]:
            if each.method != "GetCaseBase":
                again = ask(each.method, each.request)
                assert again | {"duplicate": 0} == each.response | {"duplicate": 0}, "an answer changed"


def _check_order(retrievals, reads):
    def number(retrieval):
        return int(retrieval.response["decision_id"].partition("-")[0])

    ordered = sorted(retrievals, key=number)
    assert list(map(number, ordered)) == list(range(1, len(ordered) + 1)), "two decisions share a number"
    latest = itertools.accumulate((each.sent for each in ordered), max)
    assert all(sent < each.answered for sent, each in zip(latest, ordered, strict=True)), "out of order"
    sent, answered = sorted(each.sent for each in ordered), sorted(each.answered for each in ordered)
    for read in reads:
        seen = read.response["summary"].get("decisions", 0)
        assert seen >= bisect.bisect(answered, read.sent), "a stale read"
        assert seen <= bisect.bisect(sent, read.answered), "a read saw a decision that nobody had asked for"


def _check_log(calls, cases, export):
    """The log has each reward once, and the certainties are those that it gives when fitted afresh."""
    decisions = export["experience"][0]["log"]["decisions"]
    logged = Packed(*decisions["columns"]["case_reward"]).array(decisions["count"]).tolist()
    reported = [each.request["case_reward"] for each in calls if each.method == "ReportOutcome"]
    assert sorted(logged) == sorted(reported), "a reward was lost or doubled"
    afresh = {case["id"]: case["certainty"] for case in export["cases"]}
    assert {name: case["certainty"] for name, case in cases.items()} == pytest.approx(afresh, abs=1e-6)


def _check_certainties(calls, cases):
    """Each case's revisions form one chain, which ends at its certainty now."""
    befores, afters, rewards = defaultdict(Counter), defaultdict(Counter), {}
    for each in calls:
        episode = each.request.get("episode_id")
        if each.method == "RetrieveCase":
            rewards[each.response["decision_id"]] = episode
        elif each.method == "ReportOutcome":
            episode = rewards.pop(each.request["decision_id"])
            rewards[episode] = each.request["case_reward"]
        for revision in each.response.get("revisions", ()):
            before, after = revision.get("before", 0.0), revision.get("after", 0.0)
            befores[revision["case_id"]][before] += 1
            afters[revision["case_id"]][after] += 1
            assert after == pytest.approx(before + RATE * (rewards[episode] - before)), "a wrong update"
    assert afters, "nothing was learned"
    for name, reached in afters.items():
        ends = reached - befores[name] - Counter([cases[name].get("certainty", 0.0)])
        assert not ends, f"an update of {name} was lost or doubled"
