"""Builds each client, for the tests and the benchmark. Builds are incremental, in ignored folders."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

CLIENTS = Path(__file__).parents[2] / "clients"
QUIET_DOTNET = {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1"}

# How Godot 3 spells what the addon, the example and the drivers say outside engine.gd.
GODOT_3 = {
    r"@(export|onready)\b": r"\1",
    r"await self\.process_frame": 'yield(self, "idle_frame")',
    r"await (.+)\.(\w+)$": r'yield(\1, "\2")',
    r"FileAccess\.get_file_as_string": 'preload("res://addons/casemate/engine.gd").read',
    r"\.instantiate\(": ".instance(",
    r"(connect\(.+, )Callable\((.+)\)\)": r"\1\2)",
    r"Callable\(": "funcref(",
    r"format=3": "format=2",
    r'id="(\d)"': r"id=\1",
    r'ExtResource\("(\d)"\)': r"ExtResource(\1)",
    r"PackedVector2Array": "PoolVector2Array",
    r"^offset_": "margin_",
}


def run(*command, cwd=None, env=None):
    """The command's output. If it fails, the error holds all that it said."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, **QUIET_DOTNET, **(env or {})},
        capture_output=True,
        encoding="utf-8",
        timeout=900,
    )
    # Godot exits with 0 after a script error.
    if done.returncode or "SCRIPT ERROR" in done.stderr:
        raise RuntimeError(f"{command} exited with {done.returncode}:\n{done.stdout}\n{done.stderr}")
    return done.stdout


def lines_of(output):
    """What a driver printed, without an engine's own remarks."""
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def build(client, *commands):
    folder = CLIENTS / client
    with FileLock(folder / "build" / ".lock"):
        for command in commands:
            run(*command, cwd=folder)
    return folder / "build"


def cpp(cmake):
    return build("cpp", [cmake, "-B", "build", "-DCASEMATE_DRIVER=ON"], [cmake, "--build", "build"])


def csharp(dotnet):
    options = ["-c", "Release", "-p:Offline=true", "--disable-build-servers"]
    return (
        build("csharp", [dotnet, "build", "Driver", *options], [dotnet, "build", "Example", *options]) / "bin"
    )


def typescript(npm):
    return build("typescript", [npm, "install", "--no-audit", "--no-fund", "--prefer-offline"])


def godot_3(folder, authority=""):
    """Copies the Godot 4 project into `folder` as a Godot 3 project, which runs frames at full speed."""
    shutil.copytree(CLIENTS / "godot", folder, ignore=shutil.ignore_patterns(".*"))
    for path in [*folder.rglob("*.gd"), *folder.rglob("*.tscn")]:
        text = path.read_text(encoding="utf-8")
        for pattern, spelling in GODOT_3.items():
            text = re.sub(pattern, spelling, text, flags=re.MULTILINE)
        path.write_text(text, encoding="utf-8")
    shutil.copy(folder / "test/engine.gd3", folder / "addons/casemate/engine.gd")
    (folder / "project.godot").write_text(
        "config_version=4\n[application]\nrun/low_processor_mode_sleep_usec=100\n"
        f'[network]\nssl/certificates="{authority}"\n'
    )
    return folder
