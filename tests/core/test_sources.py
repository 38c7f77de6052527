import os
from contextlib import closing

import pytest

from casemate_server.formats import files
from casemate_server.service import sources
from casemate_server.service.service import Service
from casemate_server.storage import open_store


@pytest.mark.parametrize("heading", ["", "name: my duel # named here\n"])
def test_a_large_file_is_parsed_again_only_after_an_edit_of_it_or_of_its_case_base(
    tmp_path, monkeypatch, heading
):
    path, load, parsed = tmp_path / "game.yaml", files.load, []
    monkeypatch.setattr(files, "load", lambda source: parsed.append(source) or load(source))

    def start(plans, then=None):
        path.write_text(f"{heading}plans: {{{plans}}}\n" + "#\n" * sources.LARGE_BYTES)
        os.utime(path, (0, 0))
        with closing(Service(open_store(tmp_path / "data"))) as service:
            [name] = sources.serve_files(service, [path])
            plan = service.call("RetrieveCase", {"goal": "G", "frozen": True})["plan"]["id"]
            if then:
                service.define(load({"name": name, "plans": then}))
        return plan, len(parsed)

    assert start("a: {goal: G}") == ("a", 1)
    assert start("a: {goal: G}") == ("a", 1)
    assert start("b: {goal: G}", then={"c": {"goal": "G"}}) == ("b", 2)
    assert start("b: {goal: G}")[0] == "c"
    before = len(parsed)
    assert start("b: {goal: G}") == ("c", before)
    assert start("d: {goal: G}") == ("d", before + 1)
