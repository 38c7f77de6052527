import pytest

from casemate_server.formats import files, review, writing

PLANS = {"plans": {"a": {"goal": "G"}}}
ALL = {"learning_rate": 0.5, "trace_decay": 0.5, "exploration": 0.5}


@pytest.mark.parametrize(
    ("learning", "without_effect"),
    [
        ({"discount": 0.5}, []),
        (ALL, ["learning_rate", "trace_decay", "exploration"]),
        ({"exploration": 0}, ["exploration"]),
        (ALL | {"preset": "sarsa"}, []),
        (ALL | {"policy": "epsilon-greedy"}, ["learning_rate", "trace_decay"]),
        (ALL | {"reviser": "sarsa"}, ["exploration"]),
        (ALL | {"preset": "retaliate", "policy": "greedy"}, ["trace_decay", "exploration"]),
    ],
)
def test_a_setting_that_nothing_reads_is_named(learning, without_effect):
    found = review.warnings(files.load(PLANS | {"learning": learning}))
    assert [each.split()[0] for each in found] == [f"learning.{name}" for name in without_effect]


def test_names_that_only_look_the_same_are_named():
    plans = {"a": {"goal": "Win now", "steps": ["é"]}, "b": {"goal": "Win\xa0now", "steps": ["e\u0301"]}}
    goals, actions = review.warnings(files.load({"plans": plans}))
    assert r"goals 'Win now' and 'Win\xa0now'" in goals and r"actions '\xe9' and 'e\u0301'" in actions


def test_check_and_serve_give_the_warnings(cli, serve, tmp_path):
    writing.write(path := tmp_path / "game.yaml", PLANS | {"learning": {"exploration": 0.5}})
    checked = cli("check", path)
    assert checked.returncode == 0 and "learning.exploration has no effect" in checked.stderr
    assert "learning.exploration has no effect" in serve(path).log


def test_a_name_alone_is_a_step_with_that_action():
    plan = files.load({"plans": {"a": {"goal": "G", "steps": ["Probe", {"action": "Pylon"}]}}}).plans["a"]
    assert [step.action for step in plan.steps] == ["Probe", "Pylon"]
