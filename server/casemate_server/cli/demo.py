"""`casemate demo`"""

import random
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import casemate
from casemate_server.cli.lifetime import Lifetime

if TYPE_CHECKING:
    from casemate_games.wargus import Round


def command(
    preset: Annotated[
        str, typer.Option(metavar="NAME", help="adaptive, sarsa, paper, retaliate or sim-td.")
    ] = "adaptive",
    rounds: Annotated[int, typer.Option(min=1, help="A round is BuildArmy, then Attack.")] = 40,
    endless: Annotated[
        bool, typer.Option("--endless", help="All rounds as one episode, as the paper ran it.")
    ] = False,
    discount: Annotated[float, typer.Option(min=0, max=1, help="The paper's by default.")] = 0.8,
    seed: Annotated[int | None, typer.Option(min=0, help="Makes the run repeatable.")] = None,
    chart: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", dir_okay=False, help="Save the paper's Figures 7 and 8."),
    ] = None,
    dashboard: Annotated[
        bool, typer.Option("--dashboard", help="Afterwards, leave the server and its dashboard running.")
    ] = False,
) -> None:
    """Run the paper's experiment over real gRPC, and show the certainties moving."""
    from casemate_games import wargus
    from casemate_server.formats import files
    from casemate_server.transport.local import local_server

    if chart and chart.suffix.lower() not in (".html", ".htm"):
        raise casemate.InvalidArgument(f"--chart writes a web page: name it {chart.stem}.html")
    definition = files.load(files.bundled("wargus")).with_learning(
        preset=preset, discount=discount, seed=seed
    )
    episodes = "one endless episode" if endless else "an episode per round"
    setup = f"preset {preset}, discount {discount:g}, {episodes}"
    # In an endless episode a case's value includes all later rounds, and so depends on the policy.
    truth = {} if endless else wargus.true_values(discount)

    typer.echo("The experiment of Fathy et al.: which army takes a tower defense, the light or the heavy?")
    typer.echo("The game pays the rewards of the paper's Table 3. It is not the Wargus engine.")
    with local_server(definition) as server:
        typer.echo(f"Over gRPC at {server.address}: {setup}.\n")
        with casemate.connect(server.address, timeout=120) as planner:
            history, refusal = _play(planner, rounds, endless, seed)
        if history:
            _conclude(history, truth)
        if chart:
            refused = f"; round {len(history) + 1} was refused at the certainty bound" if refusal else ""
            _save_chart(chart, history, setup + refused, truth)
        if refusal:
            typer.echo(
                f"\nThe certainties diverged. In round {len(history) + 1} the server refused: {refusal}"
            )
        if dashboard:
            lifetime = Lifetime(with_parent=False)
            typer.echo(f"\nThe dashboard is at {server.url}/ until Ctrl-C. Nothing is kept after that.")
            lifetime.wait()
        else:
            typer.echo("\nTo look at what it learned in a browser: casemate demo --dashboard")


def _save_chart(chart: Path, history: "list[Round]", subtitle: str, truth: dict[str, float]) -> None:
    from casemate_games import wargus_chart

    page = wargus_chart.chart(history, "Certainty and eligibility of the paper's four cases", subtitle, truth)
    chart.parent.mkdir(parents=True, exist_ok=True)
    chart.write_text(page, encoding="utf-8")
    typer.echo(f"Saved Figures 7 and 8 in {chart}.")


def _play(
    planner: casemate.Planner, rounds: int, endless: bool, seed: int | None
) -> "tuple[list[Round], casemate.FailedPrecondition | None]":
    """Prints a line a round. Stops early if an update is refused."""
    from casemate_games import wargus

    history: list[Round] = []
    typer.secho(_row("round  played", list(wargus.CASES)), bold=True)
    try:
        for number, played in enumerate(wargus.experiment(planner, rounds, endless, random.Random(seed)), 1):
            history.append(played)
            cells = [_number(played.certainties[case]) for case in wargus.CASES]
            typer.echo(_row(f"{number:5}  {', '.join(played.used)}", cells))
    except casemate.FailedPrecondition as refusal:
        return history, refusal
    return history, None


def _conclude(history: "list[Round]", truth: dict[str, float]) -> None:
    from casemate_games.wargus import CASES

    typer.echo()
    if truth:
        typer.echo(_row("true value", [_number(truth[case]) for case in CASES]))
    typer.echo(_row("times used", [str(sum(case in each.used for each in history)) for case in CASES]))
    last = history[-1].certainties
    if last["BuildArmy2"] > last["BuildArmy1"]:
        typer.echo("\nThe heavy army (BuildArmy2) ranks first, as it should.")
    else:
        typer.echo("\nThe heavy army (BuildArmy2) is the better, but does not rank first.")


def _row(label: str, cells: list[str]) -> str:
    return label.ljust(27) + "".join(cell.rjust(12) for cell in cells)


def _number(value: float) -> str:
    return f"{value:+.3f}" if abs(value) < 1e4 else f"{value:+.2e}"
