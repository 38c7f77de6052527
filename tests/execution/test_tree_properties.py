"""Random case bases under random play."""

import random
from contextlib import closing

import pytest
from tree_support import NUMBER

import casemate
from casemate_server import limits
from casemate_server.execution.trees import Quiescent
from casemate_server.formats import files
from casemate_server.service.service import Service
from casemate_server.storage import open_store

FEATURES = "wxyz"
LIVE = ("pending", "waiting", "running")


def random_case_base(chance):
    def sometimes(share, key):
        return (
            {key: {chance.choice(FEATURES): {"min": chance.randint(1, 3)}}} if chance.random() < share else {}
        )

    def step(level, position):
        # Now and then a goal leads back up.
        below = range(0 if chance.random() < 0.1 else level + 1, 4)
        what = {"goal": f"G{chance.choice(below)}"} if below and chance.random() < 0.5 else {"action": "a"}
        after = [f"s{each}" for each in range(position) if chance.random() < 0.4]
        timeout = {"timeout": chance.randint(2, 9)} if chance.random() < 0.15 else {}
        conditions = sometimes(0.2, "requires") | sometimes(0.2, "achieves")
        return what | {"id": f"s{position}", "after": after} | timeout | conditions

    plans = {
        f"p{level}{n}": {
            "goal": f"G{level}",
            "steps": [step(level, at) for at in range(chance.randint(0, 3))],
        }
        | sometimes(0.15, "alive")
        | sometimes(0.15 * bool(n), "requires")
        for level in range(4)
        for n in range(chance.randint(1, 3))
    }
    return {
        "features": dict.fromkeys(FEATURES, NUMBER),
        "goals": {f"G{level}": sometimes(0.5, "success") for level in range(1, 4)},
        "plans": plans,
        "learning": {"seed": 1, "preset": chance.choice(["adaptive", "sarsa", "retaliate"])},
    }


def check(tree, running, outcome, open_decisions, root_plans):
    nodes = {node.id: node for node in tree.nodes}
    assert {node.id for node in tree.nodes if (node.kind, node.state) == ("action", "running")} == running
    if outcome:
        # The game sends power, so the last root plan may stay open for what comes before the next tree.
        assert open_decisions <= set(root_plans[-1:])
    else:
        plans = {node.decision_id for node in tree.nodes if (node.kind, node.state) == ("plan", "running")}
        assert plans == open_decisions
    assert bool(outcome) == (tree.nodes[0].state not in LIVE)
    tried = [(node.parent_id, node.name) for node in tree.nodes if node.kind == "plan"]
    assert len(set(tried)) == len(tried)
    for node in tree.nodes[1:]:
        assert node.reason
        assert node.state not in LIVE or nodes[node.parent_id].state in ("running", "waiting")
    # It never sits idle, unless a step is waiting out its timeout.
    assert outcome or running or any(node.state == "waiting" for node in tree.nodes)


def play(seed, folder=None):
    """Returns every answer. With a folder, the service restarts as it goes."""
    chance = random.Random(seed)
    definition = files.load(random_case_base(chance))
    answers, running, ever, situation = [], set(), set(), dict.fromkeys(FEATURES, 2)
    service, root_plans = None, []
    for turn in range(60):
        if service is None or (folder and turn % 13 == 0):
            service and service.close()
            (service := Service(open_store(folder))).define(definition)
            match = casemate.Planner(service).episode("e")
        if chance.random() < 0.3:
            situation[chance.choice(FEATURES)] = chance.randint(0, 4)
        ends = ["succeeded"] * 9 + ["failed", "interrupted", "cancelled"]
        done = [each for each in sorted(running) if chance.random() < 0.25]
        reports = [casemate.finished(each, chance.choice(ends), chance.uniform(-1, 1)) for each in done]
        try:
            tick = match.advance("G0", situation, finished=reports, power=(chance.randint(1, 2), 1))
        except casemate.FailedPrecondition as error:
            assert not running and "loop" in str(error)
            continue
        started = {action.id for action in tick.start}
        assert set(tick.stop) <= running - set(done) and started.isdisjoint(ever)
        running, ever = running - {*done, *tick.stop} | started, ever | started
        tree, still_open = match.tree(), service.planner("").run(lambda it: set(it.episodes.open))
        root_plans += [node.decision_id for node in tree.nodes if node.parent_id == tree.nodes[0].id]
        check(tree, running, tick.outcome, still_open, root_plans)
        answers.append(tick)
    with closing(service):
        if answers:
            answers.append(match.end(final_reward=1))
        assert not service.planner("").run(
            lambda it: it.episodes.open or it.state.records("tree nodes", object)
        )
    return answers


@pytest.mark.parametrize("seed", range(60))
def test_a_tree_and_its_game_always_agree(seed, monkeypatch):
    monkeypatch.setattr(limits, "TREE_DEPTH", 6)
    monkeypatch.setattr(limits, "TREE_NODES", 60 if seed % 2 else 1000)
    answers = play(seed)
    # The shortcut for a tick in which nothing has changed makes no difference.
    monkeypatch.setattr(Quiescent, "lasts", lambda *_: False)
    assert play(seed) == answers


@pytest.mark.parametrize("seed", range(8))
def test_restarts_make_no_difference(seed, tmp_path):
    assert play(seed, tmp_path) == play(seed)
