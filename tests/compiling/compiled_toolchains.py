"""Builds a compiled opponent with a program that uses it, under each compiler's strictest warnings."""

import json
import platform
import shutil
import sys
from pathlib import Path

from tests.clients import toolchains
from tests.clients.toolchains import run

from casemate_server.compiling.source import source
from casemate_server.compiling.syntaxes import SYNTAXES

PROGRAMS = {
    "python": sys.executable,
    "cpp": "g++",
    "csharp": "dotnet",
    "typescript": "npm",
    "gdscript": "godot",
}
# Fused multiply-add must change no choice.
_FUSED = ["-march=native", "-ffp-contract=fast"] if platform.machine() == "x86_64" else []
_WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]


def _cpp(folder, program, compiler):
    run(compiler, "-std=c++17", "-O2", *_FUSED, *_WARNINGS, program, "-o", "program", cwd=folder)
    return [folder / "program"]


def csharp(folder, program, dotnet, with_client=False):
    """Calls the SDK's compiler itself, which takes a fraction of the time of `dotnet build`."""
    version, _, sdks = run(dotnet, "--list-sdks").splitlines()[-1].partition(" ")
    sdk = Path(sdks.strip("[]")) / version
    libraries = max(sdk.parents[1].glob("packs/Microsoft.NETCore.App.Ref/*/ref/net*"))
    references = [f"-r:{each}" for each in libraries.glob("*.dll")]
    options = ["-nologo", "-optimize", "-warnaserror", "-checked", "-langversion:7.3", "-out:program.dll"]
    if with_client:
        references.append(f"-r:{shutil.copy(sdk / 'Newtonsoft.Json.dll', folder)}")
        # The SDK's Json.NET was built for an earlier runtime.
        options += [
            "-langversion:9",
            "-nowarn:1701",
            *toolchains.CLIENTS.glob("csharp/Casemate/Runtime/*.cs"),
        ]
    run(dotnet, sdk / "Roslyn/bincore/csc.dll", *options, *references, "compiled.cs", program, cwd=folder)
    framework = {"name": "Microsoft.NETCore.App", "version": f"{libraries.name[3:]}.0"}
    settings = {"framework": framework, "configProperties": {"System.Globalization.Invariant": True}}
    (folder / "program.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": settings}))
    return [dotnet, folder / "program.dll"]


def node_modules(npm):
    return toolchains.typescript(npm).parent / "node_modules"


def _typescript(folder, program, npm):
    modules = node_modules(npm)
    strictness = ["--strict", "--noUncheckedIndexedAccess", "--noUnusedLocals", "--noUnusedParameters"]
    setting = [
        "--target",
        "es2020",
        "--module",
        "nodenext",
        "--types",
        "node",
        "--typeRoots",
        modules / "@types",
    ]
    run(
        modules / ".bin/tsc",
        *strictness,
        *setting,
        "--erasableSyntaxOnly",
        "--skipLibCheck",
        program,
        cwd=folder,
    )
    return ["node", folder / Path(program).with_suffix(".js")]


def _gdscript(folder, program, godot):
    (folder / "project.godot").write_text("config_version=5\n")
    return [godot, "--headless", "--quit", "--path", folder, "-s", program]


def _python(folder, program, python):
    # Without site-packages, only the standard library can be imported.
    return [python, "-S", "-W", "error", folder / program]


def built(opponent, language, program, folder, compiler):
    """The command that runs the program. The opponent is called `tested`, in a file called `compiled`."""
    text = source(opponent, language, "tested")
    (folder / f"compiled{SYNTAXES[language].suffixes[0]}").write_text(text, encoding="utf-8")
    shutil.copy(program, folder)
    build = {
        "python": _python,
        "cpp": _cpp,
        "csharp": csharp,
        "typescript": _typescript,
        "gdscript": _gdscript,
    }
    return build[language](folder, program.name, compiler)
