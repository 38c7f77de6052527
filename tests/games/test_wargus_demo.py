import random
import re

import pytest
from typer.testing import CliRunner

from casemate import InvalidArgument
from casemate_games import wargus
from casemate_server import embed
from casemate_server.cli import build_app
from casemate_server.formats import files


def demo(*arguments):
    result = CliRunner().invoke(build_app(), ["demo", "--seed", "1", *arguments], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_table_3_gives_the_true_values():
    expected = {"BuildArmy1": -0.13, "BuildArmy2": 0.87, "Attack1": -0.60, "Attack2": 0.65}
    assert wargus.true_values(0.8) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_the_default_converges_and_soon_gives_up_the_light_army(seed):
    definition = files.load(files.bundled("wargus"))
    document = definition.document() | {"cases": definition.cases, "learning": {"discount": 0.8}}
    with embed(document, seed=seed) as planner:
        history = list(wargus.experiment(planner, 100, endless=False, chance=random.Random(seed)))
    assert sum("BuildArmy1" in played.used for played in history) <= 5
    assert set(history[-1].certainties) == set(wargus.CASES)
    assert history[-1].certainties["BuildArmy2"] == pytest.approx(0.87, abs=0.05)
    assert history[-1].certainties["Attack2"] == pytest.approx(0.65, abs=0.05)


@pytest.mark.parametrize("endless", [[], ["--endless"]])
@pytest.mark.parametrize("preset", ["adaptive", "sarsa", "paper", "retaliate", "sim-td"])
def test_the_demo_runs_every_preset(preset, endless):
    printed = demo("--preset", preset, "--rounds", "12", *endless)
    assert len(re.findall(r"^ +\d+  BuildArmy\d, Attack\d", printed, re.MULTILINE)) == 12
    assert "not the Wargus engine" in printed


def test_the_demo_says_when_the_printed_rule_diverges(tmp_path):
    chart = tmp_path / "figures.html"
    printed = demo("--preset", "paper", "--endless", "--rounds", "200", "--chart", str(chart))
    assert re.search(r"diverged. In round \d+ the server refused: .*bound", printed)
    page = chart.read_text("utf-8")
    assert all(f'"name":"{kind}({case})"' in page for kind in "Qe" for case in wargus.CASES)
    assert "was refused" in page
    assert not re.search(r"<script[^>]* src=|<link ", page)


def test_a_misspelt_preset_is_named():
    with pytest.raises(InvalidArgument, match="did you mean 'sarsa'"):
        demo("--preset", "sarza")
