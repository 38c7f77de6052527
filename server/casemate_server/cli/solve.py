"""`casemate solve`"""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from casemate.errors import InvalidArgument
from casemate_server import heap, progress
from casemate_server.cli.options import Force
from casemate_server.cli.printing import table

SHOWN_STATES = 25


class Method(StrEnum):
    POLICY = "policy"
    VALUE = "value"


@heap.uncollected()
def command(
    path: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model file, or a bundled example: maze or pages.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="The case base to write. By default MODEL-solved, here."
        ),
    ] = None,
    method: Annotated[Method, typer.Option(help="Policy iteration or value iteration.")] = Method.POLICY,
    force: Force = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every state, as JSON.")] = False,
) -> None:
    """Solve a game whose rules are known, and write a case base with exact certainties.

    Given a Markov chain, print its stationary distribution.
    """
    from casemate_server.formats import files, writing
    from casemate_server.learning import chains, dynamic_programming, models

    example = files.bundled("wargus").parent / "models" / f"{path.name}.yaml"
    if not path.is_file() and path == Path(path.name) and example.is_file():
        path = example
    model = files.read(path, lambda document: models.parse(document, path.stem))

    if isinstance(model, chains.Chain):
        if output:
            raise InvalidArgument(
                "a chain has no actions, so no case base; save its shares with --json > FILE"
            )
        with progress.step("Solving"):
            shares = chains.stationary_distribution(model).tolist()
        ranked = sorted(zip(model.states, shares, strict=True), key=lambda pair: -pair[1])
        _print({state: {"share": share} for state, share in ranked}, as_json)
        return

    output = output or Path(f"{path.stem}-solved{'.json' if path.suffix.lower() == '.json' else '.yaml'}")
    writing.refuse_input(output, [path], "the model itself")
    with progress.step("Solving"):
        solution = getattr(dynamic_programming, f"{method}_iteration")(model)
        writing.write(output, models.case_base(model, solution), replace=force)

    best = dict(zip(model.live.tolist(), solution.policy.tolist(), strict=True))
    rows = {
        state: {"value": value, "action": model.action_of[best[number]] if number in best else None}
        for number, (state, value) in enumerate(zip(model.states, solution.values.tolist(), strict=True))
    }
    _print(rows, as_json)
    typer.echo(f"Wrote {len(model.action_of):,} cases. Serve them with: casemate serve {output}", err=as_json)


def _print(rows: dict[str, dict[str, Any]], as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(rows))
        return
    number, *others = next(iter(rows.values()))
    cells = [
        [state, *("(terminal)" if cell is None else cell for cell in row.values())]
        for state, row in list(rows.items())[:SHOWN_STATES]
    ]
    typer.echo(table(["state", f">{number}", *others], cells))
    if len(rows) > SHOWN_STATES:
        typer.echo(f"... and {len(rows) - SHOWN_STATES:,} more; --json prints them all.")
