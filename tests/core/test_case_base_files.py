import json

import pytest

from casemate.errors import InvalidArgument
from casemate_server.formats import files

CLEAN = """\
features:
  terrain: {type: symbol, values: [forêt, désert, no, 007]}
  gold: {type: number, range: [0, 1e3]}
plans:
  rush:
    goal: Win
    requires: {gold: {min: 5}}
    steps:
      - {id: train, action: train, args: {count: 15}}
      - {action: attack, after: [train]}
cases:
  - {plan: rush, situation: {terrain: forêt}}
learning:
  discount: 0.9
"""


def load(tmp_path, content, name="game.yaml"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return files.load(tmp_path / name)


def test_yaml_1_2_keeps_words_and_codes_as_text(tmp_path):
    definition = load(tmp_path, CLEAN)
    assert definition.name == "game"
    assert definition.document()["features"]["terrain"]["values"] == ["forêt", "désert", "no", "007"]
    assert definition.features["gold"].measure.range == (0, 1000)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["game.yaml", "game.json"])
def test_a_file_as_windows_saves_it_reads_the_same(tmp_path, encoding, name):
    clean = load(tmp_path, CLEAN)
    as_json = json.dumps(clean.document() | {"cases": list(clean.cases)}, ensure_ascii=False, indent="\t")
    found = load(
        tmp_path, (CLEAN if name.endswith("yaml") else as_json).replace("\n", "\r\n").encode(encoding), name
    )
    assert (found.document(), list(found.cases)) == (clean.document(), list(clean.cases))


@pytest.mark.parametrize("name", ["α→γ ±", "naïve™", "騎士"])
def test_a_short_utf_8_file_is_never_taken_for_another_encoding(tmp_path, name):
    assert list(load(tmp_path, f"plans:\n  {name}: {{goal: G}}\n").plans) == [name]


def test_anchors_merges_and_empty_blocks(tmp_path):
    text = "---\nfeatures:\n  a: &n {type: number, range: [0, 1]}\n  b: {<<: *n, weight: 2}\nplans:\n  1: {goal: G}\ncases:\nlearning:\n"  # noqa: E501
    definition = load(tmp_path, text)
    assert (definition.features["b"].weight, list(definition.plans)) == (2, ["1"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("discount", "discont", "14: learning.discont: unknown key 'discont'; did you mean 'discount'"),
        ("0.9", "0,9", "14: learning.discount: input should be a valid number.*'0,9'"),
        ("0.9", ".nan", "14: learning.discount: input should be a finite number"),
        ("discount: 0.9", "preset: sarsaa", "14: learning.preset: .*did you mean 'sarsa'"),
        ("discount: 0.9", "reviser: os.system", "14: learning.reviser: unknown reviser"),
        ("discount: 0.9", "reward_range: [1, 2]", "14: learning.reward_range: .*contain 0"),
        ("plans:", "plan:", "4: plan: .*did you mean 'plans'"),
        ("type: number", "type: numbr", "3: features.gold.type: .*did you mean 'number'"),
        ("range:", "rang:", "3: features.gold.rang: .*did you mean 'range'"),
        (", range: [0, 1e3]", "", "3: features.gold.range: this is required"),
        ("[0, 1e3]", "[5, 5]", "3: features.gold: .*low to high"),
        ("{gold: {min", "{glod: {min", "7: plans.rush.requires.glod: .*did you mean 'gold'"),
        ("min: 5", "mni: 5", "7: plans.rush.requires.gold.mni: .*did you mean 'min'"),
        ("gold: {min: 5}", "terrain: {min: 5}", "7: plans.rush.requires.terrain: min and max need a number"),
        ("after: [train]", "after: [trian]", r"10: plans.rush.steps\[1\].after: .*did you mean 'train'"),
        ("action: attack", "acton: attack", r"10: plans.rush.steps\[1\].acton: .*did you mean 'action'"),
        ("action: attack", "goal: Wn", r"10: plans.rush.steps\[1\].goal: .*did you mean 'Win'"),
        ("args:", "after: [train], args:", "8: plans.rush.steps: these steps wait for each other"),
        ("count: 15", "count: 9007199254740993", r"9: plans.rush.steps\[0\].args: .*2\^53"),
        ("plan: rush", "plan: rash", r"12: cases\[0\].plan: .*did you mean 'rush'"),
        ("situation:", "situaton:", r"12: cases\[0\].situaton: .*did you mean 'situation'"),
        ("terrain: forêt}", "terrain: foret}", r"12: cases\[0\].situation.terrain: .*did you mean 'forêt'"),
        ("cases:", "  rush: {goal: Win}\ncases:", "11:3: 'rush' is given twice"),
        ("    goal: Win", "\tgoal: Win", "6:1: .*tab"),
        ("{min: 5}}", "{min: 5}", r"\d+:\d+: .*from line 7"),
        ("Win", "!!python/name:os.system", "6:11: tags"),
        ("learning:", "---\nlearning:", "14:1: a second document"),
        (CLEAN, "", " a case base is a mapping.*found nothing"),
    ],
)
def test_a_fault_names_the_file_the_place_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(InvalidArgument, match=f"game.yaml:{message}"):
        load(tmp_path, CLEAN.replace(old, new))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", "[" * 40 + "]" * 40, "nested more than 32"),
        ("a.yaml", "[" * 100_000, "nest"),
        ("a.json", "[" * 100_000, "nested more than 32"),
        ("a.yaml", "a: &a [*a]", "no finished anchor"),
        (
            "a.yaml",
            "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20)),
            "aliases expand",
        ),
        ("a.json", '{"plans": {"p": {"goal": "G"}, "p": {"goal": "H"}}}', "'p' is given twice"),
        ("a.json", '{"plans": {\n"p": }}', "a.json:2:6"),
        ("a.yaml", bytes(range(256)), "a.yaml"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_files_are_refused(tmp_path, name, content, message):
    with pytest.raises(InvalidArgument, match=message):
        load(tmp_path, content, name)
