"""Writes the Python code for every proto file: `python protos/generate.py [--check]`.

Generated code refuses a runtime older than its generator. That check is lowered to the floors in
clients/python/pyproject.toml, at which a test runs the client.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

PROTOS = Path(__file__).resolve().parent
PACKAGE = Path("casemate/v1")
COMMITTED = PROTOS.parent / "clients/python" / PACKAGE


def generate() -> dict[str, str]:
    """The text of each file in `casemate.v1`, by name."""
    protos = sorted(path.relative_to(PROTOS) for path in (PROTOS / PACKAGE).glob("*.proto"))
    with tempfile.TemporaryDirectory() as out:
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I."]
        outputs = [f"--{kind}_out={out}" for kind in ("python", "pyi", "grpc_python")]
        subprocess.run([*protoc, *outputs, *(path.as_posix() for path in protos)], cwd=PROTOS, check=True)
        files = {name: lowered(text) for name, text in read(Path(out, PACKAGE)).items()}
    return files | {"__init__.py": '"""Generated from the proto files by protos/generate.py."""\n'}


def lowered(code: str) -> str:
    project = tomllib.loads((COMMITTED.parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    floors = dict(dependency.split(">=") for dependency in project["dependencies"])
    numbers = "".join(f"\n    {number}," for number in floors["protobuf"].split("."))
    code = re.sub(r"(?<=Domain\.PUBLIC,)(\s+\d+,){3}", numbers, code)
    return re.sub(r"(?<=GRPC_GENERATED_VERSION = ')[^']+", floors["grpcio"], code)


def read(folder: Path) -> dict[str, str]:
    return {path.name: path.read_text("utf-8") for path in folder.glob("*.py*")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the code is stale")
    check = parser.parse_args().check
    wanted, found = generate(), read(COMMITTED)
    stale = sorted(name for name in wanted.keys() | found.keys() if wanted.get(name) != found.get(name))
    if check and stale:
        sys.exit(f"Out of date: {', '.join(stale)}. Run `python protos/generate.py`.")
    COMMITTED.mkdir(exist_ok=True)
    for name in stale:
        if name in wanted:
            (COMMITTED / name).write_text(wanted[name], "utf-8", newline="\n")
        else:
            (COMMITTED / name).unlink()


if __name__ == "__main__":
    main()
