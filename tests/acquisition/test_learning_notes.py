import random
import unicodedata

import pytest
from demonstrations import act, learn, moments, names, plans

from casemate.errors import InvalidArgument
from casemate_server.formats import files

NAME = "siège long"
SLIPS = [unicodedata.normalize("NFD", NAME), f"{NAME} ", "siège\xa0long", "siège  long", f"\u200b{NAME}"]


def match(action=NAME, arg=NAME, place=NAME, result=1):
    return moments([act(action, on=arg)], {}, start={"place": place}, result=result)


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.parametrize("where", ["action", "arg", "place"])
def test_text_that_looks_the_same_gives_the_same_plan(slip, where):
    clean = learn(match(), match(result=0), domain=None)
    found = learn(match(), match(**{where: slip}, result=0), domain=None)
    assert found.document == clean.document and not clean.notes
    assert found.notes == [f"{slip!a} was read as {NAME!a}"]


@pytest.mark.parametrize("slip", SLIPS)
def test_the_domain_decides_the_spelling(slip):
    domain = {"features": {"place": {"type": "symbol"}}, "actions": {slip: None}}
    [plan] = plans(learn(match(), match(action=slip, result=0), domain=domain), "Win")
    assert names(plan) == [slip]


def test_keys_that_look_the_same_are_refused():
    with pytest.raises(InvalidArgument, match=r"0.jsonl:1: 'a' is given twice"):
        learn('{"time": 0, "situation": {"a": 1, "a ": 2}}', domain=None)


def test_an_action_in_two_spellings_is_refused_unless_both_are_declared():
    both = match(action="rush"), match(action="Rush")
    with pytest.raises(InvalidArgument, match=r"1.jsonl:1: .*'Rush' is spelt 'rush' elsewhere"):
        learn(*both, domain=None)
    domain = {"features": {"place": {"type": "symbol"}}, "actions": {"rush": None, "Rush": None}}
    assert len(plans(learn(*both, domain=domain), "Win")) == 2


def test_a_name_alone_is_an_action():
    [plan] = plans(learn('{"time": 0, "actions": ["Probe", "Pylon"], "result": 1}', domain=None), "Win")
    assert names(plan) == ["Probe", "Pylon"]


@pytest.mark.parametrize("scripts", [3, 200])
def test_reactive_play_is_told_apart_from_a_few_scripts(scripts):
    def fight(number):
        moves = random.Random(number % scripts).choices(["slam", "jab", "guard"], k=12)
        return moments(*(step for move in moves for step in ([act(move)], {})), start={"health": number})

    notes = learn(*map(fight, range(200)), domain=None).notes
    assert ["fixed script" in note and "casemate import" in note for note in notes] == [True] * (scripts > 3)


def test_the_command_takes_the_encoding_that_it_suggests(cli, tmp_path):
    (tmp_path / "t.jsonl").write_bytes('{"time": 0, "actions": ["Атака"], "result": 1}'.encode("cp1251"))
    assert "--encoding windows-1251" in cli("learn", "t.jsonl").stderr
    assert cli("learn", "t.jsonl", "--encoding", "windows-1251").returncode == 0
    assert [plan.steps[0].action for plan in files.load(tmp_path / "learned.yaml").plans.values()] == [
        "Атака"
    ]
