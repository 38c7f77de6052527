"""Keeps the tests from running a loop that Numba compiled before an edit.

Numba checks only the file of the function that it loads. That function holds copies of the functions that
it calls and of the constants that it reads, and those may be in other files.
"""

import ast
import hashlib
import re
import shutil
from pathlib import Path

_COMPILES = re.compile(
    r"^\s*(from|import) (casemate_server\.kernels|numba)\b|^from casemate_server import .*kernels", re.M
)
_KEPT = 3


def _imported(tree, root):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            names = [node.module or "", *(f"{node.module}.{each.name}" for each in node.names)]
        else:
            names = [each.name for each in node.names] if isinstance(node, ast.Import) else []
        for name in names:
            path = root / name.replace(".", "/")
            yield from filter(Path.is_file, [path.with_suffix(".py"), path / "__init__.py"])


def fingerprint(root):
    """Of the files that hold compiled code, and of the constants in the files that those import."""
    texts = {path: path.read_text("utf-8") for path in sorted(root.rglob("*.py"))}
    compiled = {path: text for path, text in texts.items() if _COMPILES.search(text)}
    imported = {each for text in compiled.values() for each in _imported(ast.parse(text), root)}
    digest = hashlib.sha256("\0".join(compiled.values()).encode())
    for path in sorted(imported - compiled.keys()):
        for node in ast.parse(texts[path]).body:
            for each in node.body if isinstance(node, ast.ClassDef) else [node]:
                if isinstance(each, ast.Assign | ast.AnnAssign):
                    digest.update(ast.dump(each).encode())
    return digest.hexdigest()[:16]


def folder(root, caches):
    """The cache folder for the code under `root` as it is now. Only the latest few are kept."""
    current = caches / fingerprint(root)
    current.mkdir(parents=True, exist_ok=True)
    (current / "used").touch()
    for stale in sorted(caches.glob("*/used"), key=lambda each: -each.stat().st_mtime)[_KEPT:]:
        shutil.rmtree(stale.parent, ignore_errors=True)
    return current
