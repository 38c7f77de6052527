"""Runs the Python examples in README.md and docs/, each page's as one script.

The script runs in a folder that holds the bundled case bases, and each YAML block of the page whose
first line is a comment with a file name. Every connection goes to a new server of all of those.
`<!-- not run: the reason -->` on the line above a block leaves it out.
"""

import re
import runpy
import shutil
import textwrap
from pathlib import Path

import pytest

import casemate
from casemate_server.formats import files

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(<!-- not run: .*-->\s*)?^ *```(\w+)\n((?s:.*?))^ *```$", re.MULTILINE)


def blocks(page, language):
    """Each block's first line number, from 0, and its text."""
    text = page.read_text("utf-8")
    return [
        (text.count("\n", 0, found.start(3)), textwrap.dedent(found[3]))
        for found in BLOCK.finditer(text)
        if found[2] == language and not found[1]
    ]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if blocks(page, "python")]


def redirected(connect, to):
    def connect_to_ours(address=None, *args, **options):
        return connect(to, *args, **options | {"timeout": 120})

    return connect_to_ours


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_examples_run(page, host, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in (tmp_path, tmp_path / "casebases"):
        shutil.copytree(ROOT / "casebases", folder, dirs_exist_ok=True)
    for _, text in blocks(page, "yaml"):
        if named := re.match(r"# ([\w-]+\.yaml)\n", text):
            Path(named[1]).write_text(text, "utf-8")
    served = [path for path in tmp_path.glob("*.yaml") if "\nplans:" in path.read_text("utf-8")]
    server = host(files.bundled("wargus"), *sorted(served))
    for name in ("connect", "connect_async"):
        monkeypatch.setattr(casemate, name, redirected(getattr(casemate, name), server.address))

    script = ""
    for line, text in blocks(page, "python"):
        # Padded, so that a traceback gives the page's own line numbers.
        script += "\n" * (line - script.count("\n")) + text
    Path("examples.py").write_text(script, "utf-8")
    runpy.run_path("examples.py", run_name="__main__")
