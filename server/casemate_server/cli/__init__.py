"""The `casemate` command."""

import importlib
import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from casemate.errors import CasemateError
from casemate_server import progress

# Each has a module of its name, whose `command` is a function or a Typer app of subcommands. It imports
# what is heavy inside that function, so that --help stays quick.
_SECTIONS = {
    "Try it": ["demo", "play"],
    "Make a case base": ["init", "check", "import", "solve", "learn"],
    "Run it": ["serve", "compile", "token"],
    "See what it has learned": ["snapshot", "explain", "tree", "report", "evaluate", "test", "compare"],
    "Manage a server": ["case-base", "cases", "profiles", "export", "merge", "backup", "restore"],
}
COMMANDS = [name for names in _SECTIONS.values() for name in names]
_OTHER_MODULES = {"case-base": "case_base", "import": "import_table"}


class _InSections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names]
                )


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"casemate {version('casemate')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A planner service for game AI that learns, while people play, which plans win."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=_InSections,
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in COMMANDS:
        command = importlib.import_module(f"{__name__}.{_OTHER_MODULES.get(name, name)}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            # Left to itself, the list of commands cuts a long summary short.
            app.command(name, short_help=(command.__doc__ or "").partition("\n")[0])(command)
    return app


def main() -> None:
    # A program with no console has none of these. On POSIX, a file opened later would take its descriptor.
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+", encoding="utf-8"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows has a code page that lacks most of the names that people give.
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.stderr.isatty():
        progress.enable()
    try:
        build_app()(prog_name="casemate")
    except (CasemateError, OSError) as error:
        sys.exit(f"Error: {error}")
