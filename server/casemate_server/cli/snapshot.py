"""`casemate snapshot`"""

import json
import shutil
import time
from contextlib import suppress
from typing import Annotated

import typer

import casemate
from casemate.errors import InvalidArgument
from casemate_server import heap, progress
from casemate_server.cli.connection import check_profile
from casemate_server.cli.copies import Connect, with_server
from casemate_server.cli.options import AsJson, situation_of
from casemate_server.cli.printing import counted, pairs, shown, table, write_csv
from casemate_server.names import unknown


@with_server
def command(
    server: Connect,
    goal: Annotated[str, typer.Option(metavar="NAME", help="Only this goal's cases.")] = "",
    plan: Annotated[str, typer.Option(metavar="ID", help="Only this plan's cases.")] = "",
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="FEATURE=VALUE", help="Only cases with this value. Repeatable."),
    ] = None,
    min_visits: Annotated[int, typer.Option(metavar="N", help="Only cases with this many visits.")] = 0,
    top: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only each goal's N most certain cases.")
    ] = None,
    profile: Annotated[
        str, typer.Option(metavar="NAME", help="The certainties as adapted to this profile.")
    ] = "",
    episode: Annotated[str, typer.Option(metavar="ID", help="Add this episode's eligibilities.")] = "",
    plans: Annotated[
        bool,
        typer.Option("--plans", help="Rank each goal's plans as the dashboard does, in place of the cases."),
    ] = False,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV in place of a table.")] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Show it again as it changes, until Ctrl-C.")
    ] = False,
    interval: Annotated[float, typer.Option(metavar="SECONDS", min=0.05, help="Between two looks.")] = 1.0,
) -> None:
    """Show what a running server has learned."""
    if as_json + as_csv + watch > 1:
        raise typer.BadParameter("give only one of --json, --csv and --watch")
    if plans:
        if plan or where or min_visits or episode or as_csv or watch:
            raise typer.BadParameter("--plans goes only with --goal, --profile, --top and --json")
        with server() as planner:
            check_profile(planner, profile)
            _print_plans(planner, goal, profile, top, as_json)
        return
    wanted, revision = situation_of(where or []), -1
    with suppress(KeyboardInterrupt):
        while True:
            # Each look connects anew, so that a server that has stopped is found out within --timeout.
            with server() as planner, heap.uncollected(), progress.step("Reading the cases"):
                if revision < 0:
                    check_profile(planner, profile)
                snapshot = planner.snapshot(goal, episode_id=episode, profile=profile)
                cases = _filtered(snapshot.cases, plan, wanted, min_visits, top)
            if as_json:
                _print_json(snapshot, cases)
            elif as_csv:
                _print_csv(cases, bool(episode))
            elif snapshot.revision != revision:
                _print_table(snapshot, cases, bool(episode), watch)
            if not watch:
                return
            revision = snapshot.revision
            time.sleep(interval)


def _print_plans(planner: casemate.Planner, goal: str, profile: str, top: int | None, as_json: bool) -> None:
    ranked = [
        {"goal": name} | plan
        for name in ([goal] if goal else planner.call("GetOverview")["goals"])
        for plan in planner.call("GetPreferences", {"goal": name, "profile": profile})["plans"][:top]
    ]
    rows = [
        [plan["goal"], plan["plan_id"]]
        + [f"{plan[name]:+.3f}" if name in plan else "" for name in ("advantage", "certainty")]
        + [f"{plan.get('best_share', 0):.0%}", round(plan.get("uses", 0))]
        for plan in ranked
    ]
    titles = ["goal", "plan", ">advantage", ">certainty", ">best in", ">times used"]
    typer.echo(json.dumps({"plans": ranked}, indent=2) if as_json else table(titles, rows))


def _filtered(
    cases: list[casemate.Case], plan: str, wanted: dict[str, object], min_visits: int, top: int | None
) -> list[casemate.Case]:
    if plan and plan not in (plans := {case.plan_id for case in cases}):
        raise InvalidArgument(f"among these cases, {unknown('plan', plan, plans)}")
    features = {name for case in cases for name in case.situation} if wanted else set()
    for name in wanted.keys() - features:
        raise InvalidArgument(f"among these cases, {unknown('feature', name, features)}")
    by_goal: dict[str, list[casemate.Case]] = {}
    for case in cases:
        matches = all(str(case.situation.get(name)) == str(value) for name, value in wanted.items())
        if matches and plan in ("", case.plan_id) and case.visits >= min_visits:
            by_goal.setdefault(case.goal, []).append(case)
    return [
        case for each in by_goal.values() for case in sorted(each, key=lambda case: -case.certainty)[:top]
    ]


def _print_json(snapshot: casemate.Snapshot, cases: list[casemate.Case]) -> None:
    import msgspec

    listed = {"revision": snapshot.revision, "full_goals": snapshot.full_goals}
    with heap.uncollected(), progress.step("Writing the cases"):
        # The standard library's own indenting takes five times as long.
        text = msgspec.json.format(json.dumps(listed | {"cases": [case.to_dict() for case in cases]}))
    typer.echo(text)


def _print_table(snapshot: casemate.Snapshot, cases: list[casemate.Case], traces: bool, watch: bool) -> None:
    summary = [f"{counted(len(cases), 'case')} at revision {snapshot.revision}."]
    summary += [f"{shown(goal)} is at its cap, and stores no new situations." for goal in snapshot.full_goals]
    if watch:
        from rich.console import Console

        Console().clear()
        room = max(1, shutil.get_terminal_size().lines - len(summary) - 3)
        if len(cases) > room:
            cases, summary[0] = cases[:room], f"The first {room} of {summary[0]}"
    titles = ["goal", "case", "plan", ">certainty", ">visits", *[">eligibility"] * traces, "situation"]
    rows = [
        [case.goal, case.id, case.plan_id, f"{case.certainty:+.3f}", case.visits]
        + [f"{case.eligibility or 0:.3f}"] * traces
        + [pairs(case.situation)]
        for case in cases
    ]
    typer.echo("\n".join([table(titles, rows)] * bool(rows) + summary))


def _print_csv(cases: list[casemate.Case], traces: bool) -> None:
    situations = [case.situation for case in cases]
    features = sorted({name for situation in situations for name in situation})
    rows = [
        [case.goal, case.plan_id, case.id, case.certainty, case.visits]
        + [case.eligibility] * traces
        + [situation.get(name) for name in features]
        for case, situation in zip(cases, situations, strict=True)
    ]
    write_csv([["goal", "plan", "id", "certainty", "visits", *["eligibility"] * traces, *features], *rows])
