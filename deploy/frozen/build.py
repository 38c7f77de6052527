"""Freezes the server into a folder that needs no Python: `python deploy/frozen/build.py dist`."""

import argparse
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path

import PyInstaller.__main__
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from casemate_server.compiling import runtime
from casemate_server.dashboard.routes import plotly_script
from casemate_server.formats import files


def with_requirements(name: str, found: set[str]) -> set[str]:
    if (name := canonicalize_name(name)) not in found:
        found.add(name)
        for requirement in map(Requirement, metadata.requires(name) or ()):
            if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
                with_requirements(requirement.name, found)
    return found


def unused_packages(distributions: list[str]) -> list[str]:
    """Libraries import much that happens to be installed: SciPy would bring all of PyTorch."""
    needed: set[str] = set()
    for name in distributions:
        with_requirements(name, needed)
    providers = metadata.packages_distributions().items()
    return [package for package, names in providers if needed.isdisjoint(map(canonicalize_name, names))]


def freeze(output: Path, plugins: list[str], scratch: Path) -> Path:
    distributions = ["casemate", *plugins]
    entry_points = [each for name in plugins for each in metadata.distribution(name).entry_points]
    PyInstaller.__main__.run(
        [
            str(Path(__file__).with_name("main.py")),
            *("--name=casemate", "--onedir", "--noconfirm", "--log-level=WARN"),
            *(f"--distpath={output}", f"--workpath={scratch}", f"--specpath={scratch}"),
            # Commands, plug-ins and protos are imported by name, and plug-ins are listed in the metadata.
            *("--collect-submodules=casemate", "--collect-submodules=casemate_server"),
            *(f"--hidden-import={each.module}" for each in entry_points),
            *(f"--copy-metadata={name}" for name in distributions),
            "--collect-data=casemate_server",
            # `casemate compile` reads these as text.
            f"--add-data={Path(runtime.__file__).with_name('*.py')}:casemate_server/compiling/runtime",
            f"--add-data={files.bundled('wargus').parent}:casemate_server/casebases",
            # The dashboard needs one script of Plotly's, which it finds by the package's first file.
            f"--add-data={plotly_script()}:plotly/package_data",
            f"--add-data={plotly_script().parents[1] / '__init__.py'}:plotly",
            *(f"--exclude-module={name}" for name in ["plotly", "tkinter", *unused_packages(distributions)]),
        ]
    )
    return output / "casemate"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="where the folder `casemate` is made")
    parser.add_argument("case_bases", type=Path, nargs="*", help="your game's files, to compile for")
    parser.add_argument("--plugin", action="append", default=[], help="an installed package of plug-ins")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = freeze(options.output.resolve(), options.plugin, Path(scratch))
    subprocess.run([folder / "casemate", "--compile-kernels", *options.case_bases], check=True)
    size = sum(path.lstat().st_size for path in folder.rglob("*"))
    print(f"Made {folder}: {size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
