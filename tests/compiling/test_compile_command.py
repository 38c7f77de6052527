import json
import runpy
from dataclasses import dataclass

import pytest
from typer.testing import CliRunner

import casemate
from casemate_server import plugins
from casemate_server.cli import build_app

BASE = {
    "features": {"foe": {"type": "symbol"}, "bag": {"type": "set"}, "words": {"type": "vector", "size": 2}},
    "plans": {"ram": {"goal": "Act"}, "bow": {"goal": "Act"}},
}


@pytest.fixture
def compile_(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def compile_(*words, **changes):
        (tmp_path / "base.json").write_text(json.dumps(BASE | changes))
        return CliRunner().invoke(build_app(), ["compile", *words], catch_exceptions=False).output

    return compile_


@pytest.mark.slow
def test_a_server_and_its_export_give_the_same_opponent(compile_, host, tmp_path):
    (tmp_path / "siege.json").write_text(json.dumps(BASE | {"learning": {"seed": 1}}))
    server = host(tmp_path / "siege.json")
    with casemate.connect(server.address, timeout=120) as planner:
        for foe in ("wall", "wolf") * 110:
            match = planner.episode()
            decision = match.retrieve("Act", {"foe": foe})
            decision.succeeded()
            match.end(final_reward=1 if (decision.plan.id == "ram") == (foe == "wall") else -1)
    said = compile_("--address", server.address, "--output", "live.py")
    assert said.splitlines()[1].split()[:5] == ["Act", "2", "100.0%", "0", "100.0%"] and "held-out" in said
    CliRunner().invoke(
        build_app(), ["export", "trained.yaml", "--address", server.address], catch_exceptions=False
    )
    compile_("trained.yaml", "--to", "python", "--output", "exported.py")
    assert (tmp_path / "live.py").read_text() == (tmp_path / "exported.py").read_text()
    opponent = runpy.run_path("live.py")["Opponent"](seed=1)
    assert [opponent.choose("Act", {"foe": foe}) for foe in ("wall", "wolf")] == ["ram", "bow"]


def test_it_replaces_only_its_own_files(compile_, tmp_path):
    for _ in range(2):
        assert "nothing that was learned tells the plans of 'Act' apart" in compile_(
            "base.json", "-o", "boss.gd"
        )
    (tmp_path / "boss.gd").write_text("mine")
    with pytest.raises(casemate.AlreadyExists):
        compile_("base.json", "-o", "boss.gd")
    with pytest.raises(casemate.InvalidArgument, match="is the case base"):
        compile_("base.json", "-o", "base.json", "--to", "cpp", "--force")
    assert (tmp_path / "boss.gd").read_text() == "mine"


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"steps": [{"goal": "Act"}]}, "plan 'odd' cannot be compiled: it has the subgoal 'Act'"),
        ({"alive": {"foe": "wolf"}}, "plan 'odd' cannot be compiled: it has `alive`"),
        ({"steps": [{"action": "go", "achieves": {"foe": "wolf"}}]}, "an action with `achieves`, 'go'"),
        ({"requires": {"bag": "$foe"}}, "plan 'odd' cannot be compiled: to look for 'foe' in a set, declare"),
        ({"requires": {"words": [[0, 1]]}}, "it asks for an exact vector, 'words'"),
    ],
)
def test_what_cannot_be_compiled_is_refused_by_name(compile_, tmp_path, plan, message):
    with pytest.raises(casemate.InvalidArgument, match=message):
        compile_("base.json", "-o", "boss.cs", plans=BASE["plans"] | {"odd": {"goal": "Other"} | plan})
    assert not (tmp_path / "boss.cs").exists()


def test_a_plug_in_measure_is_refused_by_name(compile_, monkeypatch):
    @dataclass
    class Colour:
        def parse(self, value):
            return str(value)

    find = plugins.find
    monkeypatch.setattr(plugins, "find", lambda kind, name: Colour if name == "colour" else find(kind, name))
    with pytest.raises(
        casemate.InvalidArgument, match="'flag' cannot be compiled: its type 'colour' is a plug-in"
    ):
        compile_("base.json", "-o", "boss.ts", features={"flag": {"type": "colour"}})


@pytest.mark.parametrize(
    ("to", "message"), [([], "name one of csharp"), (["--to", "pyhton"], "did you mean 'python'")]
)
def test_the_language_must_be_known(compile_, to, message):
    with pytest.raises(casemate.InvalidArgument, match=message):
        compile_("base.json", "-o", "boss.txt", *to)
