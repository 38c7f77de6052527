"""`casemate compile`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import casemate
from casemate_server import progress
from casemate_server.cli.copies import Connect, opened, with_server
from casemate_server.cli.options import Export, Force
from casemate_server.cli.printing import counted, table
from casemate_server.compiling import MOST_RULES, TOLERANCE
from casemate_server.names import unknown

if TYPE_CHECKING:
    from casemate_server.compiling.compiler import Compiled


def _language(to: str, output: Path) -> str:
    from casemate_server.compiling.syntaxes import SYNTAXES

    to = to.lower() or next(
        (name for name, each in SYNTAXES.items() if output.suffix.lower() in each.suffixes), ""
    )
    if to not in SYNTAXES:
        cause = unknown("language", to, SYNTAXES) if to else f"name one of {', '.join(SYNTAXES)}"
        raise casemate.InvalidArgument(f"--to: {cause}")
    return to


def _summary(compiled: "Compiled") -> str:
    from casemate_server.compiling.description import leaves

    titles = ["goal", ">rules", ">agreement", ">reward given up", ">gain kept", "measured on"]
    rows = []
    for goal in compiled.opponent.goals:
        fidelity = compiled.fidelity[goal.name]
        figures = f"{fidelity.agreement:.1%}", f"{fidelity.loss:.2g}", f"{fidelity.gain_kept:.1%}"
        sample = counted(fidelity.decisions, "held-out decision" if fidelity.held_out else "fitted situation")
        rows.append([goal.name, f"{len(leaves(goal.tree)):,}", *figures, sample])
    return (
        f"{table(titles, rows)}\n\nAgreement is how often it chooses as the frozen server does."
        " The reward given up is for one decision,\nby the server's values. The gain is over random play."
    )


@with_server
def command(
    server: Connect,
    output: Annotated[Path, typer.Option("--output", "-o", dir_okay=False, help="The source file to write.")],
    file: Export = None,
    to: Annotated[
        str,
        typer.Option(
            metavar="LANGUAGE",
            help="csharp, gdscript, cpp, typescript or python. By default, as the output's suffix says.",
        ),
    ] = "",
    tolerance: Annotated[
        float,
        typer.Option(
            min=0, max=1, metavar="SHARE", help="Of the gain over chance, to give up for a smaller file."
        ),
    ] = TOLERANCE,
    max_rules: Annotated[int, typer.Option(min=1, max=4096, metavar="N", help="For each goal.")] = MOST_RULES,
    name: Annotated[
        str, typer.Option(help="For the namespace in C# and C++. By default, the case base's.")
    ] = "",
    force: Force = False,
) -> None:
    """Write a trained opponent as one source file, which needs no server and no library."""
    from casemate_server.compiling.compiler import compile_opponent
    from casemate_server.compiling.source import is_compiled, source
    from casemate_server.formats import writing

    language = _language(to, output)
    if math.isnan(tolerance):
        raise casemate.InvalidArgument("--tolerance: expected a share from 0 to 1")
    writing.refuse_input(output, [file] if file else [], "the case base")
    if not (force or is_compiled(output)):
        writing.refuse_existing(output)
    with opened(file, server) as planner, progress.step("Fitting the rules"):
        compiled = compile_opponent(planner, max_rules, tolerance)
    text = source(compiled.opponent, language, name).encode()
    with writing.replacing(output) as written:
        written.write(text)
    typer.echo(f"{_summary(compiled)}\n\nWrote {output} ({len(text) / 1000:,.0f} KB).")
    for goal in compiled.opponent.goals:
        if not goal.random_loss and sum(plan.requires is None for plan in goal.plans) > 1:
            typer.echo(f"Warning: nothing that was learned tells the plans of {goal.name!r} apart.", err=True)
