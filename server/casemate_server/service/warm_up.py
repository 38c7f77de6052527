"""Loads or compiles the kernels by playing a throwaway case base, so that no call waits for that."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import numpy as np

from casemate_server import heap
from casemate_server.definition.definition import define
from casemate_server.definition.settings import Settings
from casemate_server.learning.players.maximin import maximin
from casemate_server.planner.requests import Message

if TYPE_CHECKING:
    from casemate_server.service.service import Service

log = logging.getLogger(__name__)

# An estimator, a policy and a reviser.
Learner = tuple[str, str, str]

# Enough to load every kernel from the cache. Compiling them takes many times as long.
_LOADING_SECONDS = 2.0


def learner_of(settings: Settings) -> Learner:
    return settings.estimator, settings.policy, settings.reviser


def play(scratch: "Service", learner: Learner, stopped: Callable[[], bool]) -> None:
    """Plain decisions come first, since every game needs their kernels."""
    document = {
        "features": {"x": {"type": "number", "range": [0, 1]}},
        "plans": {"a": {"goal": "g"}, "b": {"goal": "g"}},
        "cases": [{"plan": "a"}, {"plan": "b", "certainty": 0.1}],
        "learning": dict(zip(("estimator", "policy", "reviser"), learner, strict=True)),
    }
    for name, turns in (("plain", 8), ("players", 48)):
        scratch.define(define(document, name))
        for turn in range(turns):
            if stopped():
                return
            _turn(scratch, name, turn)
    # Short play is never exploited, and so never needs this one.
    maximin(np.eye(2), np.ones(2, np.bool_))


def _turn(scratch: "Service", name: str, turn: int) -> None:
    asked: Message = {"case_base": name, "episode_id": "e", "goal": "g", "situation": {"x": turn % 3 / 2}}
    report: Message = {"outcome": "OUTCOME_SUCCEEDED", "case_reward": turn % 2, "end_episode": turn % 4 == 3}
    if name == "players":
        asked |= {"explain": True, "profile": ("", "p", "", "q")[turn % 4], "win_rate": 0.5}
        asked["baseline"], report["opponent_action"] = "a" * (turn % 8 == 7), "ab"[turn % 3 % 2]
        scratch.call("RetrieveCase", asked | {"frozen": True})
    decision = scratch.call("RetrieveCase", asked)["decision_id"]
    scratch.call("ReportOutcome", report | {"case_base": name, "decision_id": decision})


@contextmanager
def while_serving(service: "Service") -> Iterator[None]:
    """Warms up before the block if the kernels are cached. If not, the block begins while they compile.

    A call that needs a kernel meanwhile waits for that one only.
    """
    stop = threading.Event()

    def work() -> None:
        service.warm_up(every_preset=True, stopped=stop.is_set)
        heap.settle()

    with ThreadPoolExecutor(1, "casemate-warm-up") as worker:
        done = worker.submit(work)
        try:
            with suppress(TimeoutError):
                done.result(_LOADING_SECONDS)
            done.add_done_callback(_log_failure)
            yield
        finally:
            stop.set()


def _log_failure(done: Future[None]) -> None:
    if error := done.exception():
        log.error("Compiling the inner loops failed", exc_info=error)
