import csv
import io
import json
import random

import openpyxl
import pytest

import casemate_server
from casemate.errors import InvalidArgument
from casemate_server.tables import importing

ROWS = [
    ["goal", "plan", "id", "certainty", "gold", "terrain", "walled"],
    ["Attack", "rush", "early", 0.5, 1250.5, "forêt", "no"],
    ["Attack", "siege", "", "", 12, "hills, high", "yes"],
    ["Defend", "wall", "", -0.25, "", "=1+1", "no"],
]
EXPECTED = {
    "features": {
        "gold": {"type": "number", "range": [12, 1250.5]},
        "terrain": {"type": "symbol"},
        "walled": {"type": "boolean"},
    },
    "plans": {"rush": {"goal": "Attack"}, "siege": {"goal": "Attack"}, "wall": {"goal": "Defend"}},
    "cases": [
        {
            "id": "early",
            "plan": "rush",
            "situation": {"gold": 1250.5, "terrain": "forêt", "walled": False},
            "certainty": 0.5,
        },
        {"plan": "siege", "situation": {"gold": 12, "terrain": "hills, high", "walled": True}},
        {"plan": "wall", "situation": {"terrain": "=1+1", "walled": False}, "certainty": -0.25},
    ],
}


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def read(path, **layout):
    document = importing.case_base(path, importing.Layout(**layout)).document
    return document | {"cases": list(document["cases"])}


@pytest.fixture
def imported(tmp_path):
    def run(content, **layout):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read(tmp_path / "t.csv", **layout)

    return run


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_ways_to_save_a_table_gives_the_same_case_base(imported, seed):
    chance = random.Random(seed)
    delimiter, mark, pad = chance.choice(",;\t"), chance.choice(".,"), chance.choice(["", " ", "\xa0"])
    rows = [
        [pad + (str(cell).replace(".", mark) if isinstance(cell, float) else str(cell)) + pad for cell in row]
        for row in ROWS
    ]
    rows[0][:4] = map(chance.choice([str, str.upper, str.title]), rows[0][:4])
    rows.insert(2, chance.choice([[], [""] * 7]))
    rows = chance.choice([[], [["My plans, 2nd draft"], []]]) + [
        row + chance.choice([[], [""]]) for row in rows
    ]
    text = as_csv(rows, delimiter=delimiter, lineterminator=chance.choice(["\n", "\r\n", "\r"]))
    assert imported(text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))) == EXPECTED


def test_a_workbook_gives_the_same_and_asks_which_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Plans")
    for row in [["Title"], [], *ROWS]:
        sheet.append([None, *row])
    sheet.merge_cells("B4:B5")
    sheet["G6"].data_type = "s"
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == EXPECTED
    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InvalidArgument, match="--sheet"):
        importing.case_base(tmp_path / "t.xlsx", importing.Layout())
    assert read(tmp_path / "t.xlsx", sheet="Plans") == EXPECTED


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "7"], [1234.5, 7]),
        (["1.234,5", "1.000"], [1234.5, 1000]),
        (["1 234", "−3", "(4)", "$5", "1e3", ".5"], [1234, -3, -4, 5, 1000, 0.5]),
        (["7%", "12,5 %"], [0.07, 0.125]),
        (["1", "N/A", "-"], [1, None, None]),
        (["007", "12", "13", "14", "15"], ["007", "12", "13", "14", "15"]),
        (["none", "walls", "3"], ["none", "walls", "3"]),
        (["'=1+1", "'a"], ["=1+1", "'a"]),
    ],
)
def test_cells(imported, cells, values):
    text = as_csv([["plan", "x"], *([f"p{row}", cell] for row, cell in enumerate(cells))], delimiter=";")
    assert [case["situation"].get("x") for case in imported(text, goal="G")["cases"]] == values


def test_a_clear_column_or_a_flag_settles_the_decimal_mark(imported):
    assert imported("goal;plan;x;y\nG;p;1,234;0,5\n")["cases"][0]["situation"]["x"] == 1.234
    assert imported("goal;plan;x\nG;p;1,234\n", decimal=".")["cases"][0]["situation"]["x"] == 1234
    assert imported("goal,plan,x\nG,p,1.234\n")["cases"][0]["situation"]["x"] == 1.234


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("goal;plan;x\nG;p;1,234\n", r":2: x is '1,234', which may be 1234 or 1\.234; give --decimal"),
        (
            "goal,plan,x\n" + "".join(f"G,p,{x}\n" for x in (1, 2, "3o", 4, 5)),
            ":4: x holds numbers, but here '3o'",
        ),
        ("goal,plan,certainty\nG,p,high\n", ":2: certainty holds numbers"),
        ("goal,plan,x\nG,p,1,5\n", ":2: 4 cells, but the header has 3"),
        ('goal,plan,x\nG,p,"a\nG,q,b\nG,r,c\n', ":2: a quote is opened"),
        ("goal,plan,x\nG,p,1\n,q,2\n", ":3: this row has no goal"),
        ("goal,plan\nG,rush\nG,Rush\n", ":3: the plan 'Rush' is spelt 'rush' above"),
        ("goal,plan,x,X\nG,p,1,2\n", ":1: two columns"),
        ("goal,plan,id,x\nG,p,a,1\nG,p,a,2\n", ":3: line 2 has the id 'a' too"),
        ("goal,plans,x\nG,p,1\n", "did you mean 'plans'.*--plan-column"),
        ("plan,x\np,1\n", "--goal gives all rows one goal"),
        ("goal,plan\n", "no rows"),
        ("", "unknown column 'plan'"),
    ],
)
def test_an_unclear_table_is_refused_with_the_line_and_the_cause(imported, text, message):
    with pytest.raises(InvalidArgument, match=message):
        imported(text)


def test_a_plan_name_under_two_goals_makes_two_plans(imported):
    assert list(imported("goal,plan\nA,rush\nB,rush\nB,wall\n")["plans"]) == ["A/rush", "B/rush", "wall"]


def test_past_matches_count_as_evidence(imported):
    matches = (
        [["rush", "open", 10]] * 9
        + [["rush", "open", -10]]
        + [["siege", "open", -10]] * 5
        + [["siege", "walls", 10]] * 5
    )
    document = imported(
        as_csv([["plan", "map", "score"], *matches, ["rush", "walls", -10]]),
        goal="Win",
        columns={"reward": "Score"},
    )
    assert document["cases"][0] == {
        "id": document["cases"][0]["id"],
        "plan": "rush",
        "situation": {"map": "open"},
        "certainty": 8,
        "visits": 10,
    }
    assert document["learning"] == {"reward_range": [-10, 10]}
    match = casemate_server.embed(document).episode(frozen=True)
    assert [match.retrieve("Win", {"map": each}).plan.id for each in ("open", "walls")] == ["rush", "siege"]


def test_a_table_is_imported_served_and_comes_back_as_csv(cli, host, tmp_path):
    (tmp_path / "t.csv").write_text(as_csv(ROWS), "utf-8")
    printed = cli("import", "t.csv", "--output", "game.yaml").stdout
    assert "12 to 1250.5" in printed and "3 cases of 3 plans for 2 goals" in printed
    options = ["--address", host(tmp_path / "game.yaml").address, "--timeout", 120]
    saved = cli("snapshot", "--csv", *options).stdout
    assert "'=1+1" in saved and ",-0.25," in saved
    (tmp_path / "again.csv").write_text(saved, "utf-8")
    again = importing.case_base(tmp_path / "again.csv", importing.Layout())[0]
    assert [case["situation"] for case in again["cases"]] == [case["situation"] for case in EXPECTED["cases"]]
    assert "--force" in cli("import", "again.csv", "--output", "game.yaml").stderr
    filtered = cli("snapshot", "--json", "--where", "walled=false", "--plan", "rush", *options).stdout
    assert [case["id"] for case in json.loads(filtered)["cases"]] == ["early"]
    assert "did you mean 'gold'" in cli("snapshot", "--where", "glod=1", *options).stderr
