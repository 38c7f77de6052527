import json

import pytest
from typer.testing import CliRunner

from casemate import AlreadyExists, InvalidArgument
from casemate_server import embed
from casemate_server.cli import build_app

BRIDGE = """
goal: Cross
discount: 0.9
states:
  bank:
    bridge:
      - {to: town, probability: 3/4, reward: 10}
      - {to: river, probability: 0.25, reward: -2}
    ferry: {to: town, reward: 6}
  river:
    swim: {to: {bank: 0.5, river: 0.5}, reward: -1}
  town:
"""


@pytest.fixture
def solve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, model=None):
        if model:
            (tmp_path / arguments[0]).write_text(model, encoding="utf-8")
        return CliRunner().invoke(build_app(), ["solve", *arguments], catch_exceptions=False).stdout

    return run


@pytest.mark.parametrize("output", ["solved.yaml", "solved.json"])
def test_the_case_base_serves_exact_certainties(solve, output):
    states = json.loads(solve("bridge.yaml", "--json", "-o", output, model=BRIDGE))
    # V(river) = (0.45 V(bank) - 1) / 0.55, and V(bank) = 7 + 0.225 V(river).
    bank = (7 * 0.55 - 0.225) / (0.55 - 0.225 * 0.45)
    assert states["bank"] == {"value": pytest.approx(bank), "action": "bridge"}
    assert states["town"] == {"value": 0, "action": None}
    with embed(output) as planner, planner.episode() as match:
        decision = match.retrieve("Cross", {"state": "bank"})
        assert (decision.plan.id, decision.case.certainty) == ("bridge", pytest.approx(bank))
        assert match.retrieve("Cross", {"state": "river"}).plan.id == "swim"


def test_the_case_base_goes_on_learning_where_the_model_is_wrong(solve):
    solve("bridge.yaml", model=BRIDGE)
    chosen = []
    with embed("bridge-solved.yaml") as planner:
        for _ in range(10):
            with planner.episode() as match:
                decision = match.retrieve("Cross", {"state": "bank"})
                decision.succeeded(case_reward=6 if decision.plan.id == "ferry" else -2)
                chosen.append(decision.plan.id)
    assert (chosen[0], chosen[-1]) == ("bridge", "ferry")


def test_play_that_follows_the_model_moves_nothing(solve):
    assert "56 cases" in solve("maze")
    with embed("maze-solved.yaml") as planner:
        before = {case.id: case.certainty for case in planner.snapshot().cases}
        with planner.episode() as match:
            for state in ("c1", "b1"):
                decision = match.retrieve("Escape", {"state": state})
                assert decision.plan.id == "west"
                decision.succeeded(case_reward=-1)
        assert {case.id: case.certainty for case in planner.snapshot().cases} == pytest.approx(before)


def test_names_stay_text(solve):
    names = ["007", "1e5", "null", "a: b # c", "[red]x", "Ünï 🏰", "true"]
    states = {name: {name: {"to": "end", "reward": n}} for n, name in enumerate(names)} | {"end": {}}
    printed = solve("odd.json", "-o", "odd.yaml", model=json.dumps({"discount": 1, "states": states}))
    assert "[red]x" in printed
    with embed("odd.yaml") as planner:
        cases = planner.snapshot().cases
    assert {(c.plan_id, c.situation["state"], c.certainty) for c in cases} == {
        (name, name, n) for n, name in enumerate(names)
    }


def test_no_file_is_lost(solve, tmp_path):
    solve("bridge.yaml", model=BRIDGE)
    solve("bridge.yaml")
    (tmp_path / "bridge-solved.yaml").write_text("edited")
    with pytest.raises(AlreadyExists, match="--force"):
        solve("bridge.yaml")
    assert (tmp_path / "bridge-solved.yaml").read_text() == "edited"
    with pytest.raises(InvalidArgument, match="the model itself"):
        solve("bridge.yaml", "-o", "bridge.yaml", "--force")
    assert "3 cases" in solve("bridge.yaml", "--force")


def test_pages_are_ranked(solve):
    ranks = json.loads(solve("pages", "--json"))
    assert next(iter(ranks)) == "home"
    assert sum(page["share"] for page in ranks.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("river: 0.5}", "river: 0.4}", r"bridge.yaml:11: states.river.swim: the probabilities sum to 0.9,"),
        ("0.25", "0.24", r"states.bank.bridge: the probabilities sum to 0.99, not 1"),
        ("3/4", "3/0", r"states.bank.bridge: probability: expected a number"),
        ("{bank: 0.5, river: 0.5}", "{bank: 1.5, river: -0.5}", "from 0 to 1"),
        ("{bank: 0.5, river: 0.5}", "[]", "sum to 0,"),
        ("to: town, reward: 6", "to: twon", "unknown state 'twon'; did you mean 'town'"),
        ("reward: 6", "rewrad: 6", "did you mean 'reward'"),
        ("reward: 6", "reward: .nan", "reward: expected a number"),
        ("reward: 6", "reward: true", "reward: expected a number"),
        ("discount: 0.9", "", "discount: this is required"),
        ("discount: 0.9", "discount: 90", "discount: expected a number from 0 to 1"),
        ("states:", "state:", "did you mean 'states'"),
        ("  town:", "  town: 3", "states.town: expected its actions"),
        ("ferry:", "f" * 300 + ":", "longer than"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(solve, tmp_path, right, wrong, message):
    with pytest.raises(InvalidArgument, match=message):
        solve("bridge.yaml", model=BRIDGE.replace(right, wrong))
    assert [path.name for path in tmp_path.iterdir()] == ["bridge.yaml"]


def test_undiscounted_play_does_not_circle_when_moves_are_free(solve):
    states = {"out": {}, "0": {"back": {"to": "0"}, "on": {"to": "1"}}}
    states["1"] = {"back": {"to": "0"}, "on": {"to": "out", "reward": 1}}
    solve("free.json", model=json.dumps({"discount": 1, "states": states}))
    with embed("free-solved.json") as planner, planner.episode(frozen=True) as match:
        assert [match.retrieve("Act", {"state": state}).plan.id for state in "01"] == ["on", "on"]
