"""One plug-in of each kind, from a package that pip builds and installs apart from Casemate."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import casemate_server

PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "extras"
version = "1"

[project.entry-points]
"casemate.measures".initial = "extras:Initial"
"casemate.estimators".doubled = "extras:Doubled"
"casemate.policies".worst = "extras:Worst"
"casemate.revisers".last = "extras:Last"
"casemate.learners".averages = "extras:Averages"
"casemate.stores".listed = "extras:Listed"
"""

PACKAGE = """
from dataclasses import dataclass

from casemate_server.retrieval.estimators import Nearest


@dataclass(frozen=True)
class Initial:
    share: float

    def parse(self, value):
        return str(value)

    def compare(self, query, column):
        return [1 if each == query else self.share * (each[0] == query[0]) for each in column]


class Doubled(Nearest):
    def estimate(self, query):
        estimates = super().estimate(query)
        estimates.value *= 2
        return estimates


class Worst:
    def choose(self, estimates, settings, chance):
        return int(estimates.value.argmin())


class Last:
    def revise(self, step):
        for used in step.used:
            step.certainty[used.case] = used.reward


class Listed:
    entries = []

    def __init__(self, url):
        pass

    def claim(self, name):
        return self

    def read(self):
        return [(False, entry) for entry in self.entries]

    def append(self, entry):
        self.entries.append(entry)
        return len(self.entries)

    def close(self):
        pass
"""

GAME = """
import json, casemate_server

case_base = {
    "features": {"foe": {"type": "initial", "share": 0.95}},
    "plans": {"good": {"goal": "G"}, "bad": {"goal": "G"}},
    "cases": [
        {"plan": "good", "situation": {"foe": "orc"}, "certainty": 0.4},
        {"plan": "bad", "situation": {"foe": "orc"}, "certainty": -0.2},
    ],
    "learning": {"estimator": "doubled", "policy": "worst", "reviser": "last"},
}
with casemate_server.embed(case_base, data="listed://") as planner:
    decision = planner.episode().retrieve("G", {"foe": "ogre"})
    decision.succeeded(case_reward=0.7, end_episode=True)
with casemate_server.embed(case_base, data="listed://") as planner:
    kept = [case.certainty for case in planner.snapshot().cases]
print(json.dumps([decision.similarity, decision.expected_reward, decision.plan.id, kept]))
"""


def manuals_learner():
    page = (Path(__file__).parents[2] / "docs/plugins.md").read_text("utf-8")
    return page.split("```python\n")[1].split("```")[0]


WHOLE_LEARNER = """
import casemate_server

with casemate_server.embed({"plans": {"a": {"goal": "G"}}, "learning": {"learner": "averages"}}) as planner:
    for reward in (0.2, 0.6):
        planner.episode().retrieve("G").succeeded(case_reward=reward, end_episode=True)
    print(planner.snapshot().cases[0].certainty)
"""


def test_a_separate_package_supplies_every_kind(tmp_path):
    (tmp_path / "source/extras").mkdir(parents=True)
    (tmp_path / "source/pyproject.toml").write_text(PROJECT)
    (tmp_path / "source/extras/__init__.py").write_text(PACKAGE + manuals_learner())
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-build-isolation",
        "--no-deps",
        "--no-index",
    ]
    subprocess.run([*install, "--target", tmp_path / "site", tmp_path / "source"], check=True)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output([sys.executable, "-c", GAME], env=environment)
    assert json.loads(printed) == [pytest.approx(0.95), -0.4, "bad", [0.4, 0.7]]
    printed = subprocess.check_output([sys.executable, "-c", WHOLE_LEARNER], env=environment)
    assert float(printed) == pytest.approx(0.4)


def test_a_reviser_that_breaks_changes_nothing():
    class Broken:
        def revise(self, step):
            step.certainty[step.used[0].case] = 1 / 0

    planner = casemate_server.embed({"plans": {"a": {"goal": "A"}, "b": {"goal": "B"}}}, reviser=Broken())
    match = planner.episode()
    match.retrieve("A").succeeded()
    before = planner.snapshot()
    with pytest.raises(ZeroDivisionError):
        match.retrieve("B")
    assert planner.snapshot() == before
