import pytest

import casemate
from casemate_games.microrts.arena import Arena, Game
from casemate_server import acquisition
from casemate_server.acquisition.domain import Domain
from casemate_server.acquisition.lines import Trace
from casemate_server.formats import files

pytestmark = pytest.mark.usefixtures("bot_class_path")


def test_a_recorded_script_is_learned_and_wins_again_through_advance(host, tmp_path):
    game, trace = Game("basesWorkers16x16A", "RangedRush", 0), tmp_path / "light.jsonl"
    steps = [{"action": "script", "args": {"name": "LightRush"}}]
    with Arena() as arena:
        recorded = arena.request(game, steps=steps, trace=str(trace))
        assert recorded == arena.follow(game, steps)
    assert recorded.score == 1

    domain = files.read(files.bundled("microrts").parent / "domains" / "microrts.yaml", Domain)
    document = acquisition.learn(domain, [Trace.file(trace)]).document
    assert {plan["goal"] for plan in document["plans"].values()} == set(domain.goals)

    server = host(document)
    with Arena(server.address, document["name"]) as arena:
        assert arena.request(game, tree=True).score == 1
    with casemate.connect(server.address, timeout=60) as planner:
        assert sum(case.visits for case in planner.snapshot().cases) > len(document["cases"])
