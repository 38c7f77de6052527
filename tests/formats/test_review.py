from pathlib import Path

import pytest

from casemate.errors import InvalidArgument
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


@pytest.mark.parametrize("slip", ["WIN", "Win.", "Ｗin"])
def test_a_goal_that_is_spelt_in_two_ways_is_named(slip):
    [warning] = review.warnings(files.load({"plans": {"a": {"goal": "Win"}, "b": {"goal": slip}}}))
    assert f"'Win' and {slip!a} are two" in warning


def test_check_and_serve_give_the_warnings(cli, serve, tmp_path):
    writing.write(path := tmp_path / "game.yaml", PLANS | {"learning": {"exploration": 0.5}})
    checked = cli("check", path)
    assert checked.returncode == 0 and "learning.exploration has no effect" in checked.stderr
    assert "learning.exploration has no effect" in serve(path).log


def test_a_name_alone_is_a_step_with_that_action():
    plan = files.load({"plans": {"a": {"goal": "G", "steps": ["Probe", {"action": "Pylon"}]}}}).plans["a"]
    assert [step.action for step in plan.steps] == ["Probe", "Pylon"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", "```yaml\nplans: {}\n```\n", "line 1 is a Markdown code fence"),
        ("a.yaml", "name:\xa0a\n\n# Plans\nplans: {}\n", "line 1 has a no-break space"),
        ("a.json", '{"plans": {},\n}', "a.json:2:1: JSON allows no comma before }|trailing comma"),
        ("a.json", "// mine\n{}", "a.json:1:1: JSON has no comments"),
        ("a.json", "{“plans”: {}}", r"but found '\\u201c'"),
        ("a.yaml", "name:\xa0mine\nplans: {}", "a.yaml:2:6: .*no-break space"),
    ],
)
def test_a_slip_in_typing_is_named(name, text, message):
    with pytest.raises(InvalidArgument, match=message):
        files.parse(Path(name), text, dict)


def test_a_blank_name_is_the_files_own(tmp_path):
    (tmp_path / "mine.yaml").write_text("name:\nplans: {a: {goal: G}}")
    assert files.load(tmp_path / "mine.yaml").name == "mine"
