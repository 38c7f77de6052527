"""The table of methods: what runs each, and who may call it."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from casemate.errors import PermissionDenied
from casemate_server.access import callers
from casemate_server.access.callers import Caller, Role
from casemate_server.execution import trees
from casemate_server.history import (
    answers,
    choices,
    events,
    findings,
    matches,
    overview,
    preferences,
    progress,
    situations,
    strategy,
)
from casemate_server.history.slices import Reading
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message
from casemate_server.service import demonstrations, management, play, profiles


@dataclass(frozen=True)
class Method:
    # Takes the planner of the request's case base, and the request. None: it is one of `play`'s.
    handler: Callable[[Any, Message], Any] | None
    role: Role
    _: KW_ONLY
    # Holds a request to the one profile that a token is bound to. None: such a token is refused.
    confine: Callable[[Caller, Message], Message] | None = None
    # Whether a request changes nothing after all, so that the read role is enough.
    only_reads: Callable[[Message], bool] | None = None
    # The handler takes the service in place of a planner. No bound token may call it.
    on_service: bool = False
    # The handler is a long read, which gives way to play: see history/slices.py.
    sliced: bool = False


def admit(name: str, request: Message, caller: Caller) -> Message:
    """The request as it may run for this caller."""
    method = METHODS[name]
    if caller.role < method.role and not (method.only_reads and method.only_reads(request)):
        caller.require(method.role, name)
    if caller.case_base:
        if method.on_service:
            raise PermissionDenied(f"{name} is closed to a token that is bound to a case base")
        request = caller.own("case_base", request)
    if caller.profile:
        if method.confine is None or method.on_service:
            raise PermissionDenied(f"{name} is closed to a token that is bound to a profile")
        request = method.confine(caller, request)
    return request


def _admit_each(caller: Caller, request: Message) -> Message:
    operations = [
        {kind: admit(play.OPERATIONS[kind].method, each, caller) for kind, each in operation.items()}
        for operation in play.operations_of(request)
    ]
    return request | {"operations": operations}


def _frozen(request: Message) -> bool:
    return bool(request.get("frozen"))


def _all_frozen(request: Message) -> bool:
    operations = play.operations_of(request)
    return bool(operations) and all(_frozen(each.get("retrieve_case", {})) for each in operations)


def _snapshot(planner: Planner, request: Message) -> Reading[Message]:
    return planner.snapshots.page(request)


def _insight(handler: Callable[[Planner, Message], Reading[Message]]) -> Method:
    return Method(
        handler, Role.READ, confine=lambda caller, request: caller.own("profile", request), sliced=True
    )


METHODS: dict[str, Method] = {
    "RetrieveCase": Method(None, Role.PLAY, confine=callers.as_own_profile, only_reads=_frozen),
    "ReportOutcome": Method(None, Role.PLAY, confine=lambda caller, request: request),
    "EndEpisode": Method(None, Role.PLAY, confine=callers.in_own_episode),
    "Advance": Method(None, Role.PLAY, confine=callers.as_own_profile),
    "GetTree": Method(trees.get_tree, Role.READ, confine=callers.in_own_episode),
    "Batch": Method(None, Role.PLAY, confine=_admit_each, only_reads=_all_frozen),
    "Snapshot": Method(_snapshot, Role.READ, confine=callers.as_own_profile, sliced=True),
    "GetOverview": _insight(overview.overview),
    "GetLearningCurve": _insight(progress.learning_curve),
    "GetPreferences": _insight(preferences.preferences),
    "GetPlanHistory": Method(
        progress.plan_history, Role.READ, confine=lambda caller, request: request, sliced=True
    ),
    "GetStrategy": _insight(strategy.strategy),
    "ListSituations": _insight(situations.list_situations),
    "GetChoiceMap": _insight(choices.choice_map),
    "GetFeatureImportance": _insight(choices.feature_importance),
    "GetRules": Method(answers.rules, Role.READ, confine=lambda caller, request: request, sliced=True),
    "GetPlayer": _insight(answers.player),
    "GetComparison": _insight(answers.comparison),
    "ListFindings": _insight(findings.list_findings),
    "ListMatches": _insight(matches.list_matches),
    "GetMatch": _insight(events.get_match),
    "ListCaseBases": Method(management.list_case_bases, Role.READ, on_service=True),
    "GetCaseBase": Method(management.summary, Role.READ),
    "CreateCaseBase": Method(management.create, Role.ADMIN, on_service=True),
    "UpdateCaseBase": Method(management.update, Role.ADMIN, on_service=True),
    "ReloadCaseBase": Method(management.reload, Role.ADMIN, on_service=True),
    "DeleteCaseBase": Method(management.delete, Role.ADMIN, on_service=True),
    "AddCases": Method(management.add_cases, Role.ADMIN),
    "RetireCases": Method(management.retire_cases, Role.ADMIN),
    "ResetPlan": Method(management.reset_plan, Role.ADMIN),
    "ListProfiles": Method(profiles.list_profiles, Role.READ),
    "ExportProfile": Method(profiles.export_profile, Role.READ),
    "ImportProfile": Method(profiles.import_profile, Role.ADMIN),
    "DeleteProfile": Method(profiles.delete_profile, Role.ADMIN),
    "ExportCaseBase": Method(management.export, Role.ADMIN, on_service=True),
    "BackUpCaseBase": Method(management.back_up, Role.ADMIN, on_service=True),
    "RestoreCaseBase": Method(management.restore, Role.ADMIN, on_service=True),
    "LearnPlans": Method(demonstrations.learn_plans, Role.ADMIN, on_service=True),
    "Upload": Method(management.upload, Role.ADMIN, on_service=True),
}
