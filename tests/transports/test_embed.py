import pytest

import casemate
import casemate_server
from casemate_server.formats import files

WARGUS = files.bundled("wargus")
TOWERS = {"enemy_defense": "towers"}


def first_choices(planner):
    return [planner.episode().retrieve("BuildArmy", TOWERS).plan.id for _ in range(40)]


def test_the_seed_decides_the_ties():
    runs = []
    for seed in (1, 1, 2):
        with casemate_server.embed(str(WARGUS), seed=seed) as planner:
            runs.append(first_choices(planner))
    assert runs[0] == runs[1] != runs[2]


def test_a_data_folder_keeps_what_was_learned_and_is_released_on_closing(tmp_path):
    with casemate_server.embed(WARGUS, data=tmp_path) as planner:
        planner.episode().retrieve("BuildArmy", TOWERS).failed(end_episode=True)
        learned = planner.snapshot().cases
        with pytest.raises(casemate.CasemateError, match=tmp_path.name):
            casemate_server.embed(WARGUS, data=tmp_path)
    with pytest.raises(casemate.Unavailable):
        planner.episode().retrieve("BuildArmy", TOWERS)
    with casemate_server.embed(WARGUS, data=tmp_path) as planner:
        assert planner.snapshot().cases == learned
    assert min(case.certainty for case in learned) < 0


def test_without_a_data_folder_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with casemate_server.embed(WARGUS) as planner:
        first_choices(planner)
    assert not any(tmp_path.iterdir())


def test_a_misspelt_setting_is_named():
    case_base = {"name": "x", "features": {}, "plans": {"a": {"goal": "A"}}, "learning": {"discont": 0.5}}
    with pytest.raises(casemate.InvalidArgument, match=r"discont.*discount"):
        casemate_server.embed(case_base)
