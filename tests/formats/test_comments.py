import io
from pathlib import Path

import pytest

from casemate_server.formats import comments, files, writing, yaml_text

ROOT = Path(__file__).parents[2]
TEXT = """\
# The camp.
description: |
  Line #1
  # not a comment
features:
  # Mined.
  gold:  # in coins
    type: number
    range: &span [0, 9]  # at most
  "é # x": {type: number, range: *span}  # odd
  gone: {type: symbol}  # unused
plans:
  rush:
    goal: Win
    steps:
      # First.
      - {action: a#b}
# The end.
"""
REWRITTEN = """\
# The camp.
description: "Line #1\\n# not a comment\\n"
features:  # unused
  # Mined.
  # in coins
  gold: {type: number, range: [0, 9]}  # at most
  'é # x': {type: number, range: [0, 9]}  # odd
plans:
  rush:
    goal: Win
    steps:
    # First.
    - {action: a#b}
  wait: {goal: Win}
# The end.
"""


def rewritten(document, text):
    writing.dump(file := io.BytesIO(), document, comments=comments.found_in(text))
    return file.getvalue().decode()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_each_comment_stays_with_its_entry(line_end):
    document = yaml_text.parse(TEXT)
    del document["features"]["gone"]
    document["plans"]["wait"] = {"goal": "Win"}
    assert rewritten(document, TEXT.replace("\n", line_end)) == REWRITTEN
    assert rewritten(document, REWRITTEN) == REWRITTEN


@pytest.mark.parametrize("path", sorted(ROOT.glob("casebases/**/*.yaml")), ids=lambda path: path.stem)
def test_a_bundled_file_keeps_its_content_and_every_comment(path):
    text = files.read_text(path)
    document = yaml_text.parse(text)
    again = rewritten(document, text)
    assert yaml_text.parse(again) == document
    assert again.count("#") == text.count("#")
