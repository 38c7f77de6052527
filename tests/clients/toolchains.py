"""Builds each client, for the tests and the benchmark. Builds are incremental, in ignored folders."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

CLIENTS = Path(__file__).parents[2] / "clients"
QUIET_DOTNET = {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1"}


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


def godot(program, folder, authority=""):
    """Copies the project into `folder`, to run frames at full speed. The command takes a script's path."""
    shutil.copytree(CLIENTS / "godot", folder, ignore=shutil.ignore_patterns(".*"))
    (folder / "override.cfg").write_text(
        "[application]\nrun/low_processor_mode_sleep_usec=100\n"
        f'[network]\ntls/certificate_bundle_override="{authority}"\n'
    )
    return [program, "--headless", "--path", folder, "-s"]
