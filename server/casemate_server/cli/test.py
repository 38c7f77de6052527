"""`casemate test`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from casemate_server.cli.copies import Connect, opened, with_server
from casemate_server.cli.options import Export
from casemate_server.cli.printing import counted, shown

if TYPE_CHECKING:
    from casemate_server.evaluation.rules import Verdict

_VALUES_SHOWN = 8


@with_server
def command(
    server: Connect,
    rules: Annotated[Path, typer.Argument(metavar="RULES", dir_okay=False, help="YAML or JSON.")],
    file: Export = None,
    samples: Annotated[
        int, typer.Option(min=1, help="How many situations to make for each rule, besides the stored ones.")
    ] = 2_000,
    seed: Annotated[int, typer.Option(help="For the random situations.")] = 0,
) -> None:
    """Check frozen play against rules, such as "never heal at full health".

    It exits 1 if one is broken.
    """
    from casemate_server.evaluation.rules import check
    from casemate_server.formats import files

    text = files.read_text(rules)
    with opened(file, server) as planner:
        verdicts = files.parse(rules, text, lambda document: check(planner, document, samples, seed))
    failed = sum(bool(each.broken) for each in verdicts)
    typer.echo(
        "\n".join([*map(_described, verdicts), f"\n{len(verdicts) - failed} passed, {failed} failed."])
    )
    raise typer.Exit(1 if failed else 0)


def _described(verdict: "Verdict") -> str:
    searched, example = counted(verdict.applied, "situation"), verdict.example
    if example is None:
        return f"passed  {shown(verdict.name)} ({searched})"
    best = sorted(example.values.items(), key=lambda each: -each[1])[:_VALUES_SHOWN]
    situation = json.dumps(example.situation, ensure_ascii=False)
    return (
        f"FAILED  {shown(verdict.name)} ({verdict.broken:,} of {searched}, "
        f"{'including a stored one' if example.stored else 'none of them stored'})\n"
        f"        For {shown(verdict.goal)} in {shown(situation)}, it chooses {shown(example.chosen)}.\n"
        f"        Values: {', '.join(f'{shown(plan)} {value:z.3g}' for plan, value in best)}"
    )
