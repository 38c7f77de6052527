import unicodedata

import openpyxl
import pytest

from casemate.errors import InvalidArgument
from casemate_server.formats import files
from casemate_server.tables import importing


@pytest.fixture(params=["t.csv", "t.xlsx"])
def imported(tmp_path, request):
    """Each table is given as CSV, and is also saved as a workbook."""
    path = tmp_path / request.param

    def run(*lines, **layout):
        if path.suffix == ".csv":
            path.write_text("\n".join(lines), "utf-8")
        else:
            book = openpyxl.Workbook()
            for line in lines:
                book.active.append([int(cell) if cell.isdigit() else cell for cell in line.split(",")])
            book.save(path)
        document = importing.case_base(path, importing.Layout(goal="G", **layout)).document
        return document | {"cases": list(document["cases"])}

    return run


def learned(document):
    assert list(document["features"]) == ["map"]
    return [(case["plan"], case.get("certainty"), case.get("visits")) for case in document["cases"]]


@pytest.mark.parametrize(
    ("heading", "win", "draw", "loss"),
    [
        ("result", "win", "draw", "loss"),
        ("Outcome", "Victory", "Tie", "DEFEAT"),
        ("reward", "W", "D", "L"),
        ("won", "TRUE", "0", "FALSE"),
        ("result", "1", "0", "-1"),
    ],
)
def test_a_column_of_results_is_the_reward(imported, heading, win, draw, loss):
    rows = [f"a,isles,{each}" for each in (win, win, draw, loss)] + [f"b,isles,{loss}", "c,isles,"]
    found = imported(f"plan,map,{heading}", *rows)
    assert sorted(learned(found)) == [("a", 0.25, 4), ("b", -1, 1), ("c", 0, 0)]


def test_words_count_in_a_reward_column_of_any_name(imported):
    found = imported("plan,map,end", "a,isles,win", "b,isles,loss", columns={"reward": "end"})
    assert learned(found) == [("a", 1, 1), ("b", -1, 1)]


@pytest.mark.parametrize(
    "lines",
    [
        ["plan,map,wins,losses", "a,isles,2,1", "a,isles,1,", "b,isles,0,2", "c,isles,0,0"],
        ["plan,map,Won,Games,Win rate", "a,isles,3,4,75%", "b,isles,0,2,0%", "c,isles,0,0,"],
        ["plan,map,wins,losses,draws", "a,isles,2,0,2", "b,isles,0,2,0", "c,isles,,,"],
        ["plan,map,wins,losses,visits", "a,isles,2,0,4", "b,isles,0,2,2", "c,isles,,,"],
    ],
)
def test_counts_of_wins_and_losses_are_past_matches(imported, lines):
    assert learned(imported(*lines)) == [("a", 0.5, 4), ("b", -1, 2), ("c", None, None)]


def test_beside_a_reward_they_are_features(imported):
    found = imported("plan,wins,losses,result,reward", "a,3,1,win,1", "b,2,2,loss,0")
    assert list(found["features"]) == ["wins", "losses", "result"]
    assert list(imported("plan,result", "a,win", symbols=["result"])["features"]) == ["result"]
    assert list(imported("plan,outcome", "a,ambush")["features"]) == ["outcome"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            ["plan,result", "a,win", "a,quit"],
            r":3: result holds numbers or win, loss and draw, but here 'quit'",
        ),
        (["plan,wins,games", "a,1,2", "b,3,2"], r":3: the results add up to more than games"),
        (["plan,wins,losses", "a,1,-2"], r":2: losses must be a whole number"),
        (["plan,gold", "rush,1", "rush.,2"], r":3: the plan 'rush.' is spelt 'rush' above"),
        (["plan,gold", "rush,1", "ｒｕｓｈ,2"], r":3: the plan 'ｒｕｓｈ' is spelt 'rush' above"),
        (["plan,gold", "a,1", "b,#DIV/0!"], r":3: gold holds the spreadsheet's error #DIV/0!"),
        (["plan,map", "a,isles", "b,#REF!"], r":3: map holds the spreadsheet's error #REF!"),
        (["plan,map", "#NAME?,isles"], r":2: plan holds the spreadsheet's error #NAME\?"),
    ],
)
def test_a_cell_in_doubt_is_refused_with_its_line(imported, lines, message):
    with pytest.raises(InvalidArgument, match=message):
        imported(*lines)


def test_full_width_digits_are_a_number(imported):
    assert imported("plan,gold", "a,1", "b,１２．５")["cases"][1]["situation"] == {"gold": 12.5}


def test_not_available_is_a_missing_number(imported):
    assert imported("plan,gold", "a,1", "b,#N/A")["cases"][1]["situation"] == {}


@pytest.mark.parametrize(
    "slip",
    [
        unicodedata.normalize("NFD", "siège long"),
        *(f"siège{space}long" for space in ("  ", "\xa0", "\u202f", "\u3000", "\t")),
        *(f"{mark}siège long{mark}" for mark in (" ", "\xa0", "\u200b", "\u200e", "\xad")),
    ],
)
def test_what_looks_the_same_is_the_same(imported, slip):
    found = imported("plan,map,reward", "siège long,siège long,1", f"{slip},{slip},0")
    assert learned(found) == [("siège long", 0.5, 2)]


def test_the_command_takes_the_encoding_that_it_suggests(cli, tmp_path):
    (tmp_path / "t.csv").write_bytes("goal,plan\nАтака,штурм\n".encode("cp1251"))
    refused = cli("import", "t.csv", "-o", "t.yaml")
    assert refused.returncode and "--encoding windows-1251" in refused.stderr
    assert cli("import", "t.csv", "-o", "t.yaml", "--encoding", "windows-1251").returncode == 0
    assert files.load(tmp_path / "t.yaml").plans_by_goal == {"Атака": ["штурм"]}
