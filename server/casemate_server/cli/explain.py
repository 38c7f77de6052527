"""`casemate explain`"""

import json
from typing import Annotated

import typer

import casemate
from casemate_server.cli.connection import check_profile, connected
from casemate_server.cli.options import AsJson, situation_of
from casemate_server.cli.printing import pairs, shown, table


@connected
def command(
    planner: casemate.Planner,
    goal: Annotated[str, typer.Argument(metavar="GOAL", help="As in the case base.")],
    features: Annotated[
        list[str] | None, typer.Argument(metavar="FEATURE=VALUE", help="The situation.")
    ] = None,
    profile: Annotated[str, typer.Option(metavar="NAME", help="As adapted to this profile.")] = "",
    as_json: AsJson = False,
) -> None:
    """Show which plan is best in a situation, and why. It changes nothing."""
    check_profile(planner, profile)
    match = planner.episode(frozen=True, profile=profile)
    decision = match.retrieve(goal, situation_of(features or []), explain=True)
    explanation = decision.explanation
    assert explanation is not None
    if as_json:
        typer.echo(json.dumps(explanation.to_dict(), indent=2))
        return
    titles = ["plan", ">value", ">±", ">evidence", "nearest case", ">similarity", "by feature"]
    rows = [
        [
            each.plan_id,
            f"{each.value:+.3f}",
            f"{each.uncertainty:.3f}",
            f"{each.evidence:.1f}",
            each.nearest_case.id if each.nearest_case else "(none)",
            f"{each.similarity:.2f}",
            pairs({name: round(value, 2) for name, value in sorted(each.feature_similarities.items())}),
        ]
        for each in explanation.candidates
    ]
    typer.echo(f"The best known plan is {shown(decision.plan.id)}.\n\n{table(titles, rows)}")
    if expected := [[each.action, f"{each.probability:.0%}"] for each in explanation.expected_actions]:
        typer.echo("\n" + table(["it expects the player to", ">chance"], expected))
    if excluded := [[each.plan_id, each.reason] for each in explanation.excluded]:
        typer.echo("\n" + table(["not on offer", "why"], excluded))
