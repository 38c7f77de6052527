import os

import compiled_cache
import numba
import pytest

FILES = {
    "loops.py": "from casemate_server.kernels import concurrent\nfrom casemate_server.layout import WIDTH\n",
    "layout.py": "WIDTH = 3\n\ndef show():\n    return 1\n",
    "other.py": "LIMIT = 1\n",
}


@pytest.mark.parametrize(
    ("name", "old", "new", "changes"),
    [
        ("loops.py", "import concurrent", "import kernel", True),
        ("layout.py", "3", "4", True),
        ("layout.py", "return 1", "return 2", False),
        ("other.py", "1", "2", False),
    ],
)
def test_only_an_edit_that_a_loop_can_see_changes_the_folder(tmp_path, name, old, new, changes):
    (package := tmp_path / "server/casemate_server").mkdir(parents=True)
    for each, text in FILES.items():
        (package / each).write_text(text)
    before = compiled_cache.folder(package.parent, tmp_path / "caches")
    (package / name).write_text(FILES[name].replace(old, new))
    assert (compiled_cache.folder(package.parent, tmp_path / "caches") != before) == changes


def test_numba_uses_that_folder():
    assert os.environ["NUMBA_CACHE_DIR"] == numba.config.CACHE_DIR
    assert ".numba_cache" in numba.config.CACHE_DIR
