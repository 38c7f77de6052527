import json
import runpy
from pathlib import Path

import jsonschema
import pytest

from casemate_server.definition.schema import schema
from casemate_server.formats import files

PUBLISHED = json.loads((Path(__file__).parents[2] / "docs/casebase.schema.json").read_text())


def test_the_published_schema_is_current():
    assert schema() == PUBLISHED, (
        "run: python -m casemate_server.definition.schema > docs/casebase.schema.json"
    )


def test_it_accepts_a_case_base_and_knows_each_measures_options():
    document = files.read(files.bundled("wargus"), dict)
    jsonschema.validate(document, PUBLISHED)
    del document["features"]["knights"]["range"]
    with pytest.raises(jsonschema.ValidationError, match="'range' is a required"):
        jsonschema.validate(document, PUBLISHED)


def test_the_typed_messages_follow_the_protos():
    generator = runpy.run_path(Path(__file__).parents[2] / "protos/generate_messages.py")
    assert generator["TARGET"].read_text("utf-8") == generator["generate"](), (
        "run: python protos/generate_messages.py"
    )
