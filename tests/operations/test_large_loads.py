from contextlib import closing

from casemate_server.formats import files
from casemate_server.planner import durable
from casemate_server.service.service import Service
from casemate_server.storage import open_store


def test_every_store_takes_a_large_load_and_a_large_edit_as_checkpoints(new_location, monkeypatch):
    monkeypatch.setattr(durable, "CHECKPOINT_BYTES", 20_000)
    location, features = new_location(), {"x": {"type": "number", "range": [0, 1]}}
    for count in (500, 1500):
        cases = [{"plan": "p", "situation": {"x": number}} for number in range(count)]
        document = {"name": "large", "features": features, "plans": {"p": {"goal": "G"}}, "cases": cases}
        with closing(Service(open_store(location))) as service:
            service.define(files.load(document))
        with closing(open_store(location)) as store:
            assert sum(len(entry) for is_part, entry in store.claim("large").read() if not is_part) < 100
        with closing(Service(open_store(location))) as service:
            assert service.call("GetCaseBase", {"case_base": "large"})["summary"]["cases"] == count
