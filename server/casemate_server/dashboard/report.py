"""The dashboard as one HTML file: the same page, with the server's answers recorded in it."""

import base64
import gzip
import json
import re
from contextlib import suppress
from datetime import datetime
from itertools import combinations

import msgspec

import casemate
from casemate import wire
from casemate.operations import Plain
from casemate_server import protojson
from casemate_server.dashboard.routes import PAGE, plotly_script

_GOALS = 20
_MAPPED_FEATURES = 5
_MATCHES = 20
_RESULTS = "", "RESULT_WON", "RESULT_LOST", "RESULT_DRAWN", "RESULT_TRUNCATED"
_POLICY = "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:"


class Recording:
    """Calls a server, and keeps each answer as the JSON transport would have given it."""

    def __init__(self, planner: casemate.Planner, profile: str) -> None:
        self._planner, self._profile = planner, profile
        self.calls: list[tuple[str, msgspec.Raw, msgspec.Raw]] = []

    def ask(self, method: str, request: Plain) -> Plain:
        if "profile" in wire.method(method).descriptor.input_type.fields_by_name:
            request = request | {"profile": self._profile}
        return self._planner.call(method, request)

    def keep(self, method: str, request: Plain, response: Plain) -> Plain:
        descriptor = wire.method(method).descriptor
        asked = protojson.write(descriptor.input_type, request)
        answered = protojson.write(descriptor.output_type, response)
        self.calls.append((method, msgspec.Raw(asked), msgspec.Raw(answered)))
        return response

    def __call__(self, method: str, **request: object) -> Plain:
        return self.keep(method, request, self.ask(method, request))


def report(planner: casemate.Planner, profile: str = "", goals: list[str] | None = None) -> str:
    """With no `goals`, the first twenty."""
    record = Recording(planner, profile)
    overview = record.ask("GetOverview", {})
    goals = goals or overview["goals"][:_GOALS]
    record.keep("GetOverview", {}, overview | {"goals": goals, "profiles": []})
    for method in ("GetLearningCurve", "GetStrategy", "GetPlayer", "GetComparison", "ListFindings"):
        record(method)
    for goal in goals:
        _record_goal(record, goal)
    for result in _RESULTS:
        _record_matches(record, {"result": result} if result else {})
    pages = [record.ask("Snapshot", {})]
    while token := pages[-1].get("next_page_token"):
        pages.append(record.ask("Snapshot", {"page_token": token}))
    cases = [case for page in pages for case in page.get("cases", ())]
    record.keep("Snapshot", {}, pages[-1] | {"cases": cases})
    made = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z")
    return _page(
        msgspec.json.encode({"made": made, "profile": overview.get("profile", ""), "calls": record.calls})
    )


def _record_goal(record: Recording, goal: str) -> None:
    record("GetPreferences", goal=goal)
    record("GetPlanHistory", goal=goal)
    listed, rules = record("ListSituations", goal=goal), record("GetRules", goal=goal).get("rules", [])
    situations = listed.get("situations") or [listed.get("example", {})]
    for situation in [*situations, *(rule.get("situation", {}) for rule in rules)]:
        with suppress(casemate.FailedPrecondition):
            record("RetrieveCase", goal=goal, situation=situation, frozen=True, explain=True)
    features = record("GetFeatureImportance", goal=goal).get("features", [])
    names = [feature["name"] for feature in features[:_MAPPED_FEATURES]]
    for x, y in [*combinations(names, 2), *((name, "") for name in names)]:
        record("GetChoiceMap", goal=goal, x=x, y=y)


def _record_matches(record: Recording, filters: Plain) -> None:
    listed, kept = record.ask("ListMatches", filters), []
    for match in listed.get("matches", [])[:_MATCHES]:
        request = {key: match[key] for key in ("episode_id", "first_decision") if key in match}
        # On a busy server it may have been forgotten since it was listed.
        with suppress(casemate.NotFound):
            record("GetMatch", **request)
            kept.append(match)
    more = {"next_page_token": "more"} if len(listed.get("matches", [])) > _MATCHES else {}
    record.keep("ListMatches", filters, listed | more | {"matches": kept})


def _url(kind: str, text: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(text.encode()).decode()}"


def _page(recording: bytes) -> str:
    """Users' text goes in only as base64, so none of it can end a tag."""
    texts = {path.name: path.read_text("utf-8") for path in PAGE.iterdir()}
    # A module in a data URL has no folder, so the modules find each other through an import map.
    modules = {
        name: _url("text/javascript", text.replace('from "./', 'from "'))
        for name, text in texts.items()
        if name.endswith(".js")
    }
    head = [
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<style>{texts['style.css']}</style>",
        f"<script>{plotly_script().read_text('utf-8')}</script>",
        f'<script type="importmap">{json.dumps({"imports": modules})}</script>',
        f'<script type="text/plain" id="recording">{base64.b64encode(gzip.compress(recording, 6)).decode()}',
        '</script><script type="module">import "main.js";</script>',
    ]
    before, _, after = re.split(r"(?s)(<!-- files -->.*<!-- end of files -->)", texts["index.html"])
    return before + "\n".join(head) + after
