import json
import random

import pytest
from players_support import THROWS, cycling, document, payoff, throws, values

import casemate
from casemate_server import embed
from casemate_server.learning.players import starts
from casemate_server.log.records import Profile


def test_a_profile_moves_by_names_with_its_habits():
    features = {"map": {"type": "symbol"}}
    habits = {"hills": "rock", "isles": "paper"}
    with embed(document(features=features | {"gone": {"type": "number", "range": [0, 1]}})) as old:
        match = old.episode(profile="ann")
        for place in list(habits) * 25:
            decision = match.retrieve("Throw", {"map": place, "gone": 0.5})
            decision.succeeded(
                case_reward=payoff(decision.plan.id, habits[place]), opponent_action=habits[place]
            )
        exported = old.export_profile("ann")
    with embed(document(THROWS[::-1], features)) as new:
        chance = random.Random(0)
        new.episode().retrieve("Throw", {"map": "isles"}).succeeded()
        throws(new.episode(), lambda turns: chance.choice(THROWS), 60)
        others = values(new, "bob", {"map": "hills"}), new.snapshot().to_dict()["cases"]
        assert new.import_profile(exported).decisions == 50
        once = {place: values(new, "ann", {"map": place}) for place in habits}
        assert {place: max(each, key=each.get) for place, each in once.items()} == {
            "hills": "paper",
            "isles": "scissors",
        }
        new.import_profile(exported)
        assert {place: values(new, "ann", {"map": place}) for place in habits} == once
        assert (values(new, "bob", {"map": "hills"}), new.snapshot().to_dict()["cases"]) == others
        assert [each.name for each in new.profiles()] == ["ann"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-5],
        lambda data: "[]",
        lambda data: "[" * 100_000,
        lambda data: data.replace('"casemate_profile":1', '"casemate_profile":2'),
        lambda data: data.replace('"reward":', '"reward":1e300,"was":'),
        lambda data: data.replace('"step":0', '"step":-1'),
    ],
)
def test_a_bad_import_is_refused_and_loses_nothing(spoil):
    with embed(document()) as planner:
        throws(planner.episode(profile="ann"), cycling, 5)
        exported = planner.export_profile("ann")
        with pytest.raises(casemate.InvalidArgument, match="data: it is not what ExportProfile gave"):
            planner.import_profile(spoil(exported.data))
        assert planner.export_profile("ann") == exported


def test_a_starting_correction_holds_until_play_outweighs_it(served):
    server = served(document("ab", {"map": {"type": "symbol"}}))
    for _ in range(3):
        with server.client.episode() as match:
            match.retrieve("Throw", {"map": "hills"}, plan_ids=["b"]).succeeded()

    def migrate():
        server.planner.log.profiles.put("ann", Profile(server.planner.log.count("profiles"), 12))
        both = [("Throw", "b", 0.5, 8.0), ("Throw", "b", 0.25, 4.0, {"map": "hills"})]
        starts.starting_corrections(server.planner.state).put(
            "ann", [starts.StartingCorrection(*it) for it in both]
        )

    server.planner.change(migrate)
    for place, amount in (("hills", 0.75), ("isles", 0.5)):
        own, shared = (values(server.client, name, {"map": place})["b"] for name in ("ann", ""))
        assert own - shared == pytest.approx(amount)
    exported = server.client.export_profile("ann")
    assert [(each.amount, each.evidence) for each in exported.corrections] == [
        (0.5, 8),
        (pytest.approx(0.25), 4),
    ]
    assert len(json.loads(exported.data)["starting_corrections"]) == 2
    for _ in range(30):
        with server.client.episode(profile="ann") as match:
            decision = match.retrieve("Throw", {"map": "hills"})
            decision.succeeded()
            match.end(final_reward=1 if decision.plan.id == "a" else -1)
    found = values(server.client, "ann", {"map": "hills"})
    assert found["a"] > found["b"] + 0.5
