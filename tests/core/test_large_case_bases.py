"""The ways of reading, storing and showing cases in bulk agree with doing so one by one."""

import json
import os
import random
import subprocess
import sys
from contextlib import closing

import msgspec
import numpy as np
import pytest

from casemate.errors import Aborted, InvalidArgument, Unavailable
from casemate_server.casebase.showing import show_all
from casemate_server.definition import case_list
from casemate_server.definition.case_list import case_id
from casemate_server.formats import files, json_text
from casemate_server.planner import durable, seeds
from casemate_server.retrieval.similarity import Index, Subset, similarity
from casemate_server.service.service import Service
from casemate_server.storage import open_store, rows

FEATURES = {
    "x": {"type": "number", "range": [0, 1]},
    "gold": {"type": "number", "range": [0, 9], "default": 3},
    "map": {"type": "symbol"},
    "wall": {"type": "boolean", "default": False},
    "rank": {"type": "levels", "values": ["low", "high"]},
    "units": {"type": "set"},
    "at": {"type": "position", "range": [[0, 9], [0, 9]]},
}
VALUES = {
    "x": [0.25, 1, -0.0, 1e20, 1 << 60],
    "gold": [0, 2.5, 7],
    "map": [5, "5", 5.5, "isles", True],
    "wall": [True, 0, "yes"],
    "rank": ["low", "high"],
    "units": [[], ["a", 1], "a"],
    "at": [[1, 2.5], {"x": 1, "y": 0}],
}


def varied(seed, count=300):
    chance = random.Random(seed)
    cases = []
    for number in range(count):
        # Early cases use few values, so that columns appear late and change their kind.
        known = {name: each[: 1 + number // 40] for name, each in list(VALUES.items())[: 1 + number // 20]}
        situation = {name: chance.choice(each) for name, each in known.items() if chance.random() < 0.7}
        given = chance.choice([{}, {"certainty": 0.5}, {"certainty": -1.0, "visits": 3}])
        cases.append({"id": f"c{number}", "plan": chance.choice("abc"), "situation": situation} | given)
    plans = {"a": {"goal": "G"}, "b": {"goal": "H"}, "c": {"goal": "G"}}
    return {"name": "varied", "features": FEATURES, "plans": plans, "cases": cases}


def stored(document, store=None):
    service = Service(store)
    service.define(files.load(document))
    return service, service.planner("").run(lambda planner: planner.case_base)


@pytest.mark.parametrize("seed", range(4))
def test_cases_by_column_are_stored_as_each_would_be(seed, monkeypatch):
    monkeypatch.setattr(case_list, "_AT_ONCE", 7)
    if seed % 2:
        monkeypatch.setattr(seeds, "_hashes", lambda points: np.nan_to_num(points[:, 1]).astype(np.uint64))
    document = varied(seed)
    definition, (_, case_base) = files.load(document), stored(document)
    assert list(definition.cases) == document["cases"]
    cases, by_id = case_base.in_use(), {each["id"]: each for each in document["cases"]}
    shown = show_all(case_base, cases, *case_base.learned.data[cases, :2].T)
    one_by_one = [case_base.show(case, case_base.certainty(case)) for case in cases]
    assert shown == msgspec.to_builtins(one_by_one) and len(shown) == len(by_id)
    for case, each in zip(cases, shown, strict=True):
        given = by_id[each["id"]]
        assert case_base.columns.values(case_base.point(case)) == definition.reader.read(given["situation"])
        wanted = given["plan"], given.get("certainty", 0), given.get("visits", 0)
        assert (each["plan_id"], each["certainty"], each["visits"]) == wanted
    for goal in case_base.goals.values():
        assert len({row.tobytes() for row in goal.situations.rows}) == goal.situations.size

    unnamed = [{key: each[key] for key in ("plan", "situation")} for each in document["cases"][-9:]]
    names = [case_id(each["plan"], definition.reader.read(each["situation"])) for each in unnamed]
    assert files.load(document | {"cases": unnamed * 2}).cases.ids.tolist() == list(dict.fromkeys(names))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"plan": "a", "visits": -1}, r"cases\[1500\].visits"),
        ({"plan": "a", "situation": {"x": float("nan")}}, r"cases\[1500\].situation.x: nan is not"),
        ({"plan": "a", "situation": {"x": True}}, r"cases\[1500\].situation.x: expected a number"),
        ({"plan": "a", "situation": {"map": 1 << 53}}, r"cases\[1500\].situation.map: .*2\^53"),
        ({"plan": "a", "situation": {"y": 1}}, r"cases\[1500\].situation: unknown feature"),
        ({"id": "c3", "plan": "a", "certainty": 0.1}, r"cases\[1500\]: an earlier case has the id 'c3'"),
    ],
)
def test_a_late_fault_names_its_case(case, message):
    document = varied(0, 1500)
    with pytest.raises(InvalidArgument, match=message):
        files.load(document | {"cases": [*document["cases"], case]})


def test_a_search_among_some_cases_finds_the_nearest_of_those():
    document = varied(1)
    _, case_base = stored(document)
    goal, columns = case_base.goals["G"], case_base.columns
    some = goal.members.rows[:120:3, 0]
    index, subset = Index(case_base, goal), Subset.of(case_base, goal, some)
    for asked in document["cases"][::10]:
        values = case_base.definition.reader.read(asked["situation"])
        found = index.search(columns.point(values), values, subset=subset)
        for slot in goal.offered:
            theirs = [case for case in some if case_base.place(case)[2] == slot]
            best = max(similarity(columns, values, case_base.point(case)) for case in theirs)
            row = len(goal.plan_ids) + slot
            assert found.cases[row, 0] in theirs and found.similarity[row, 0] == pytest.approx(best)


def outcome(parse, text):
    try:
        return parse(text)
    except Exception as error:
        return type(error), getattr(error, "lineno", None), str(getattr(error, "problem_mark", ""))


def test_json_read_case_by_case_is_json():
    chance, clean = random.Random(0), json.dumps(varied(0, 3), indent=1)
    for _ in range(1500):
        at = chance.randrange(len(clean))
        text = clean[:at] + chance.choice(["", *',:[]{}" \n']) + clean[at + chance.randrange(2) :]
        found = outcome(lambda text: json_text.parse_document(text, list, float), text)
        expected = outcome(json_text.parse, text)
        assert found == expected or type(found) is type(expected) is tuple
    with pytest.raises(ValueError, match="'cases' is given twice"):
        json_text.parse_document('{"cases": [], "cases": []}', list, float)


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("before", [0, 5])
def test_a_large_load_is_stored_whole_or_not_at_all(tmp_path, monkeypatch, before, fails):
    monkeypatch.setattr(durable, "CHECKPOINT_BYTES", 20_000)
    checkpoint, sizes = rows.RowJournal.checkpoint, []

    def watched(journal, position, parts):
        def until_failure():
            yield from parts
            if fails:
                raise OSError("the disk is full")

        sizes.append(position)
        checkpoint(journal, position, until_failure())

    with closing(Service(open_store(tmp_path))) as service:
        if before:
            service.define(files.load(varied(0, before)))
        monkeypatch.setattr(rows.RowJournal, "checkpoint", watched)
        assert outcome(service.define, files.load(varied(0))) == ((Unavailable, None, "") if fails else None)
    with closing(Service(open_store(tmp_path))) as service:
        found = [len(service.call("Snapshot", {"case_base": name})["cases"]) for name in service.names()]
    assert len(sizes) == 1 and found == ([before] * bool(before) if fails else [300])


def test_a_snapshot_keeps_its_cases_while_anyone_reads_it_and_its_last_page_for_a_resend():
    service, _ = stored(varied(0))

    def page(token=""):
        return service.call("Snapshot", {"page_size": 120, "page_token": token})

    tokens = [page()["next_page_token"] for _ in range(2)]
    for token in tokens:
        last_token = page(token)["next_page_token"]
        last = page(last_token)
    assert len(last["cases"]) == 60 and page(last_token) == last
    with pytest.raises(Aborted):
        page(tokens[0])
    assert len(page()["cases"]) == 120


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_long_work_shows_progress_on_a_terminal_alone():
    script = (
        "import sys, time; from casemate_server import cli; from casemate_server.formats import files;"
        "files.define = lambda *given, define=files.define, **more: time.sleep(2) or define(*given, **more);"
        "sys.argv = ['', 'check', str(files.bundled('wargus'))]; cli.main()"
    )
    ours, theirs = os.openpty()
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as piped:
        subprocess.run([sys.executable, "-c", script], stderr=theirs, env=os.environ | {"TERM": "xterm"})
        assert piped.communicate()[1] == b""
    os.write(theirs, b"end")
    assert b"Reading wargus.yaml" in os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
