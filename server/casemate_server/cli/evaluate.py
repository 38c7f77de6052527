"""`casemate evaluate`"""

import json
import textwrap
from typing import TYPE_CHECKING, Any

import typer

from casemate_server.cli.copies import Connect, opened, with_server
from casemate_server.cli.options import AsJson, Export
from casemate_server.cli.printing import counted, shown, table

if TYPE_CHECKING:
    from casemate_server.evaluation.intervals import Interval
    from casemate_server.evaluation.off_policy import Judgement
    from casemate_server.evaluation.report import Report


@with_server
def command(
    server: Connect,
    file: Export = None,
    as_json: AsJson = False,
) -> None:
    """Estimate from the log what frozen play would earn, and compare an A/B test's variants."""
    from casemate_server.evaluation.report import evaluate

    with opened(file, server) as planner:
        report = evaluate(planner)
    typer.echo(json.dumps(plain(report), indent=2) if as_json else _text(report))


def _bounds(interval: "Interval | None", name: str, prefix: str = "") -> dict[str, float | None]:
    return dict(zip((name, f"{prefix}low", f"{prefix}high"), interval or (None,) * 3, strict=True))


def _judged(judgement: "Judgement") -> dict[str, Any]:
    return {
        **_bounds(judgement.reward, "estimate"),
        **_bounds(judgement.gain, "gain", "gain_"),
        "reason": judgement.reason and f"The log cannot tell: {judgement.reason}.",
        "differs": judgement.differs,
        "effective_matches": judgement.effective_matches,
        "assumptions": judgement.assumptions,
    }


def plain(report: "Report") -> dict[str, Any]:
    earned, against = report.matches.ends["reward"], report.baseline
    return {
        "matches": len(earned),
        "decisions": len(report.matches.decisions),
        **_bounds(report.logged, "logged", "logged_"),
        "logged": float(earned.mean()) if len(earned) else None,
        **_judged(report.frozen),
        "baseline": against
        and {"matches": against.matches, "departures": against.departures, **_judged(against.baseline)},
        "variants": {
            each.name: {
                "matches": each.matches,
                **_bounds(each.reward, "logged"),
                "logged": each.mean,
                **_bounds(each.difference, "difference", "difference_"),
                "departures": each.departures,
            }
            for each in report.variants
        },
        "notes": report.notes,
    }


def _cells(interval: "Interval | None", sign: str = "") -> list[str]:
    """A mean and its interval, with as many decimals as that bears out."""
    if interval is None:
        return ["", ""]
    decimals = min(max(1 - int(f"{interval.width or 0.1:e}".partition("e")[2]), 0), 12)
    mean, low, high = (f"{each:{sign}z,.{decimals}f}" for each in interval)
    return [mean, f"{low} to {high}"]


def _verdict(subject: str, gain: "Interval", other: str) -> str:
    if gain.low > 0 or gain.high < 0:
        return f"{subject} earns {'more' if gain.low > 0 else 'less'} than {other}."
    return f"The log does not show whether {subject[0].lower()}{subject[1:]} earns more or less than {other}."


def _text(report: "Report") -> str:
    # Each is a policy, its judgement, and what its gain is over.
    ends, judged = report.matches.ends, [("Frozen play", report.frozen, "the logged play")]
    if against := report.baseline:
        judged.append(("The baseline", against.baseline, f"the {against.matches:,} matches that had one"))
    rows = [["as logged", *_cells(report.logged), "", ""]] if report.logged else []
    sentences, assumptions = list[str](), dict[str, None]()
    for subject, each, other in judged:
        if each.gain is None:
            sentences.append(f"The log cannot tell what {subject.lower()} would earn: {each.reason}.")
            continue
        rows.append([subject.lower(), *_cells(each.reward), *_cells(each.gain, "+")])
        verdict = _verdict(subject, each.gain, other)
        sentences.append(f"{verdict} It chooses otherwise in {each.differs:.0%} of the decisions.")
        assumptions |= dict.fromkeys(each.assumptions)
    played = counted(len(ends), "match")
    parts = [f"The log has {played}, with {counted(len(report.matches.decisions), 'decision')}."]
    if rows:
        parts.append(table(["play", ">reward per match", "95% interval", ">gain", "95% interval"], rows))
    parts.append(_wrapped([*sentences, *assumptions, *report.notes]))
    if report.variants:
        parts += _variants(report)
    return "\n\n".join(filter(None, parts))


def _variants(report: "Report") -> list[str]:
    names, rows, verdicts = [shown(each.name or "(none)") for each in report.variants], [], []
    for name, each in zip(names, report.variants, strict=True):
        reward = _cells(each.reward) if each.reward else [f"{each.mean:.3g}", "too few matches"]
        rows.append([name, f"{each.matches:,}", *reward, *_cells(each.difference, "+")])
        if each.difference:
            verdicts.append(_verdict(f"Variant {name}", each.difference, names[0]))
    titles = [
        "variant",
        ">matches",
        ">reward per match",
        "95% interval",
        f">against {names[0]}",
        "95% interval",
    ]
    return [table(titles, rows), _wrapped(verdicts)]


def _wrapped(sentences: list[str]) -> str:
    return "\n".join(textwrap.fill(each, 110) for each in sentences)
