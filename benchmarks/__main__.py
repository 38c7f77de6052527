"""Lists the benchmarks, or runs one: python -m benchmarks [NAME [ARGUMENT...]]"""

import ast
import runpy
import sys
from pathlib import Path

from benchmarks.reporting import heading, row

# These run as programs, but only for another benchmark.
HELPERS = {"speed.floor"}


def benchmarks():
    """By name, the first line of each one's description."""
    root, found = Path(__file__).parent, {}
    for path in root.rglob("*.py"):
        name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__main__")
        text = path.read_text("utf-8")
        if name not in {"__main__", *HELPERS} and (path.stem == "__main__" or "\nif __name__ ==" in text):
            line = (ast.get_docstring(ast.parse(text)) or "").partition("\n")[0]
            found[name] = line.partition("python -m")[0].rstrip(".:` ")
    return dict(sorted(found.items()))


if __name__ == "__main__":
    known, name = benchmarks(), sys.argv[1] if sys.argv[1:] else "--help"
    if name in ("-h", "--help"):
        heading("name", "what it measures", title=__doc__)
        for each in known.items():
            row(*each)
    elif name in known:
        del sys.argv[1]
        runpy.run_module(f"benchmarks.{name}", run_name="__main__", alter_sys=True)
    else:
        sys.exit(f"unknown benchmark {name!r}; the benchmarks are {', '.join(known)}")
