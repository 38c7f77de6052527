import pytest
import yaml

from casemate.errors import InvalidArgument
from casemate_server.evaluation.rules import check
from casemate_server.formats import files
from casemate_server.planner import edits
from casemate_server.planner.planner import Planner
from casemate_server.state.state import State

# It heals whenever it may, and otherwise parries a lunge and slams the rest.
BOSS = yaml.safe_load("""
features:
  hp: {type: number, range: [0, 100]}
  foe_hp: {type: number, range: [0, 100]}
  move: {type: symbol}
  range: {type: levels, values: [near, middle, far]}
  armed: {type: boolean}
  buffs: {type: set, values: [rage, haste, shield]}
  place: {type: position, range: [[0, 9], [0, 9]]}
plans:
  heal: {goal: Move, requires: {any: [{hp: {below: 30}}, {hp: {min: 71.25, max: 71.5}, armed: true}]}}
  parry: {goal: Move, requires: {move: lunge}}
  slam: {goal: Move}
  roar: {goal: Taunt}
cases:
  - {plan: heal, certainty: 0.9, visits: 500, situation: {hp: 10, foe_hp: 50, move: lunge, range: near}}
  - {plan: parry, certainty: 0.5, visits: 500, situation: {hp: 10, foe_hp: 50, move: lunge, range: near}}
  - {plan: slam, certainty: -0.5, visits: 500, situation: {hp: 10, foe_hp: 50, move: lunge, range: near}}
  - {plan: roar, situation: {move: roll}}
learning: {preset: paper}
""")


@pytest.fixture(scope="module")
def checked(compiled):
    state, definition = State(), files.load(BOSS)
    state.atomically(edits.apply, state, definition)
    planner = Planner(state, definition, {})
    return lambda rule: check(planner, {"rules": [yaml.safe_load(rule)]}, 300, 0)[0]


@pytest.mark.parametrize(
    "rule",
    [
        "{never: heal, when: {hp: 100}}",
        "{never: [heal], when: {hp: {min: 30}, not: {armed: true}}}",
        "{prefer: parry, over: slam, when: {move: lunge, range: {max: middle}}}",
        "{prefer: [heal, parry], when: {hp: $foe_hp}}",
        "{never: parry, when: {move: roll, all: [{buffs: rage}, {buffs: haste}, {buffs: shield}]}}",
    ],
)
def test_a_rule_that_holds_passes(checked, rule):
    verdict = checked(rule)
    assert verdict.applied > 20 and not verdict.broken and verdict.example is None


def test_a_narrow_band_is_found_at_its_edge_and_the_example_is_small(checked):
    example = checked("{never: heal, when: {hp: {above: 50}}}").example
    assert (example.chosen, example.stored, example.situation["armed"]) == ("heal", False, True)
    assert example.situation.keys() == {"hp", "armed"} and 71.25 <= example.situation["hp"] <= 71.5


def test_a_stored_situation_comes_first(checked):
    example = checked("{prefer: parry, when: {move: lunge}}").example
    assert example[:2] == ({"hp": 10, "move": "lunge"}, "heal") and example.stored


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("{never: heel}", "never: unknown plan 'heel'"),
        ("{never: heal, when: {hitpoints: 5}}", "when.hitpoints: unknown feature"),
        ("{never: heal, when: {move: lunje}}", "when.move: unknown symbol 'lunje'"),
        ("{never: heal, when: {hp: {min: 101}}}", "can never apply"),
        ("{never: heal, when: {hp: {min: 60}, not: {hp: {above: 50}}}}", "can never apply"),
        ("{prefer: parry, when: {move: roll}}", "not on offer, so it can never apply"),
        ("{prefer: roar}", "can never fail"),
        ("{prefer: slam, over: roar}", "a rule has one goal"),
        ("{when: {hp: 5}}", "either `never` or `prefer`"),
        ("{never: heal, profile: ann}", "unknown profile"),
        ("{nevr: heal}", "did you mean 'never'"),
    ],
)
def test_a_rule_that_tests_nothing_is_an_error(checked, rule, message):
    with pytest.raises(InvalidArgument, match=message):
        checked(rule)


@pytest.mark.slow
def test_the_command_checks_a_file_or_a_server(cli, host, tmp_path):
    (tmp_path / "boss.yaml").write_text(yaml.safe_dump(BOSS))
    (tmp_path / "rules.yaml").write_text("rules:\n  - {name: no waste, never: heal, when: {hp: 100}}\n")
    passed = cli("test", "rules.yaml", "--address", host(tmp_path / "boss.yaml").address, "--samples", 50)
    assert passed.returncode == 0 and "passed  no waste" in passed.stdout
    (tmp_path / "rules.yaml").write_text("rules:\n  - {never: heal, when: {hp: {max: 10}}}\n")
    failed = cli("test", "rules.yaml", "boss.yaml", "--samples", 50)
    assert failed.returncode == 1 and 'For Move in {"hp": 10}, it chooses heal.' in failed.stdout
