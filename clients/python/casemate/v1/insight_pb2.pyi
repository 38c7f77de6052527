from casemate.v1 import planner_pb2 as _planner_pb2
from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GetOverviewRequest(_message.Message):
    __slots__ = ("case_base", "profile", "edition")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    EDITION_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    edition: str
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ..., edition: _Optional[str] = ...) -> None: ...

class GetOverviewResponse(_message.Message):
    __slots__ = ("name", "description", "revision", "edition", "goals", "features", "profiles", "profile", "unknown_profile", "uses_eligibility")
    class Feature(_message.Message):
        __slots__ = ("name", "type", "range", "values", "parents", "axes")
        class ParentsEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: str
            def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
        NAME_FIELD_NUMBER: _ClassVar[int]
        TYPE_FIELD_NUMBER: _ClassVar[int]
        RANGE_FIELD_NUMBER: _ClassVar[int]
        VALUES_FIELD_NUMBER: _ClassVar[int]
        PARENTS_FIELD_NUMBER: _ClassVar[int]
        AXES_FIELD_NUMBER: _ClassVar[int]
        name: str
        type: str
        range: _containers.RepeatedScalarFieldContainer[float]
        values: _containers.RepeatedCompositeFieldContainer[_struct_pb2.Value]
        parents: _containers.ScalarMap[str, str]
        axes: _containers.RepeatedScalarFieldContainer[float]
        def __init__(self, name: _Optional[str] = ..., type: _Optional[str] = ..., range: _Optional[_Iterable[float]] = ..., values: _Optional[_Iterable[_Union[_struct_pb2.Value, _Mapping]]] = ..., parents: _Optional[_Mapping[str, str]] = ..., axes: _Optional[_Iterable[float]] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    EDITION_FIELD_NUMBER: _ClassVar[int]
    GOALS_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    PROFILES_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_PROFILE_FIELD_NUMBER: _ClassVar[int]
    USES_ELIGIBILITY_FIELD_NUMBER: _ClassVar[int]
    name: str
    description: str
    revision: int
    edition: str
    goals: _containers.RepeatedScalarFieldContainer[str]
    features: _containers.RepeatedCompositeFieldContainer[GetOverviewResponse.Feature]
    profiles: _containers.RepeatedScalarFieldContainer[str]
    profile: str
    unknown_profile: bool
    uses_eligibility: bool
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., revision: _Optional[int] = ..., edition: _Optional[str] = ..., goals: _Optional[_Iterable[str]] = ..., features: _Optional[_Iterable[_Union[GetOverviewResponse.Feature, _Mapping]]] = ..., profiles: _Optional[_Iterable[str]] = ..., profile: _Optional[str] = ..., unknown_profile: _Optional[bool] = ..., uses_eligibility: _Optional[bool] = ...) -> None: ...

class GetLearningCurveRequest(_message.Message):
    __slots__ = ("case_base", "profile")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ...) -> None: ...

class GetLearningCurveResponse(_message.Message):
    __slots__ = ("ended", "episodes", "reward", "decisions", "explored", "won", "lost")
    ENDED_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    EXPLORED_FIELD_NUMBER: _ClassVar[int]
    WON_FIELD_NUMBER: _ClassVar[int]
    LOST_FIELD_NUMBER: _ClassVar[int]
    ended: _containers.RepeatedScalarFieldContainer[float]
    episodes: _containers.RepeatedScalarFieldContainer[float]
    reward: _containers.RepeatedScalarFieldContainer[float]
    decisions: _containers.RepeatedScalarFieldContainer[float]
    explored: _containers.RepeatedScalarFieldContainer[float]
    won: _containers.RepeatedScalarFieldContainer[float]
    lost: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, ended: _Optional[_Iterable[float]] = ..., episodes: _Optional[_Iterable[float]] = ..., reward: _Optional[_Iterable[float]] = ..., decisions: _Optional[_Iterable[float]] = ..., explored: _Optional[_Iterable[float]] = ..., won: _Optional[_Iterable[float]] = ..., lost: _Optional[_Iterable[float]] = ...) -> None: ...

class GetPreferencesRequest(_message.Message):
    __slots__ = ("case_base", "profile", "goal")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    goal: str
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ..., goal: _Optional[str] = ...) -> None: ...

class GetPreferencesResponse(_message.Message):
    __slots__ = ("plans", "total")
    class Plan(_message.Message):
        __slots__ = ("plan_id", "certainty", "evidence", "uncertainty", "best_share", "visits", "advantage", "offered_share", "uses")
        PLAN_ID_FIELD_NUMBER: _ClassVar[int]
        CERTAINTY_FIELD_NUMBER: _ClassVar[int]
        EVIDENCE_FIELD_NUMBER: _ClassVar[int]
        UNCERTAINTY_FIELD_NUMBER: _ClassVar[int]
        BEST_SHARE_FIELD_NUMBER: _ClassVar[int]
        VISITS_FIELD_NUMBER: _ClassVar[int]
        ADVANTAGE_FIELD_NUMBER: _ClassVar[int]
        OFFERED_SHARE_FIELD_NUMBER: _ClassVar[int]
        USES_FIELD_NUMBER: _ClassVar[int]
        plan_id: str
        certainty: float
        evidence: float
        uncertainty: float
        best_share: float
        visits: float
        advantage: float
        offered_share: float
        uses: float
        def __init__(self, plan_id: _Optional[str] = ..., certainty: _Optional[float] = ..., evidence: _Optional[float] = ..., uncertainty: _Optional[float] = ..., best_share: _Optional[float] = ..., visits: _Optional[float] = ..., advantage: _Optional[float] = ..., offered_share: _Optional[float] = ..., uses: _Optional[float] = ...) -> None: ...
    PLANS_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    plans: _containers.RepeatedCompositeFieldContainer[GetPreferencesResponse.Plan]
    total: int
    def __init__(self, plans: _Optional[_Iterable[_Union[GetPreferencesResponse.Plan, _Mapping]]] = ..., total: _Optional[int] = ...) -> None: ...

class GetPlanHistoryRequest(_message.Message):
    __slots__ = ("case_base", "goal")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    goal: str
    def __init__(self, case_base: _Optional[str] = ..., goal: _Optional[str] = ...) -> None: ...

class GetPlanHistoryResponse(_message.Message):
    __slots__ = ("lines",)
    class Line(_message.Message):
        __slots__ = ("plan_id", "decision", "certainty", "eligibility")
        PLAN_ID_FIELD_NUMBER: _ClassVar[int]
        DECISION_FIELD_NUMBER: _ClassVar[int]
        CERTAINTY_FIELD_NUMBER: _ClassVar[int]
        ELIGIBILITY_FIELD_NUMBER: _ClassVar[int]
        plan_id: str
        decision: _containers.RepeatedScalarFieldContainer[float]
        certainty: _containers.RepeatedScalarFieldContainer[float]
        eligibility: _containers.RepeatedScalarFieldContainer[float]
        def __init__(self, plan_id: _Optional[str] = ..., decision: _Optional[_Iterable[float]] = ..., certainty: _Optional[_Iterable[float]] = ..., eligibility: _Optional[_Iterable[float]] = ...) -> None: ...
    LINES_FIELD_NUMBER: _ClassVar[int]
    lines: _containers.RepeatedCompositeFieldContainer[GetPlanHistoryResponse.Line]
    def __init__(self, lines: _Optional[_Iterable[_Union[GetPlanHistoryResponse.Line, _Mapping]]] = ...) -> None: ...

class GetStrategyRequest(_message.Message):
    __slots__ = ("case_base", "profile")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ...) -> None: ...

class GetStrategyResponse(_message.Message):
    __slots__ = ("plans", "transitions", "preferred_line")
    class Plan(_message.Message):
        __slots__ = ("plan_id", "goal", "share")
        PLAN_ID_FIELD_NUMBER: _ClassVar[int]
        GOAL_FIELD_NUMBER: _ClassVar[int]
        SHARE_FIELD_NUMBER: _ClassVar[int]
        plan_id: str
        goal: str
        share: float
        def __init__(self, plan_id: _Optional[str] = ..., goal: _Optional[str] = ..., share: _Optional[float] = ...) -> None: ...
    class Transition(_message.Message):
        __slots__ = ("source", "target", "probability", "count")
        SOURCE_FIELD_NUMBER: _ClassVar[int]
        TARGET_FIELD_NUMBER: _ClassVar[int]
        PROBABILITY_FIELD_NUMBER: _ClassVar[int]
        COUNT_FIELD_NUMBER: _ClassVar[int]
        source: str
        target: str
        probability: float
        count: float
        def __init__(self, source: _Optional[str] = ..., target: _Optional[str] = ..., probability: _Optional[float] = ..., count: _Optional[float] = ...) -> None: ...
    PLANS_FIELD_NUMBER: _ClassVar[int]
    TRANSITIONS_FIELD_NUMBER: _ClassVar[int]
    PREFERRED_LINE_FIELD_NUMBER: _ClassVar[int]
    plans: _containers.RepeatedCompositeFieldContainer[GetStrategyResponse.Plan]
    transitions: _containers.RepeatedCompositeFieldContainer[GetStrategyResponse.Transition]
    preferred_line: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, plans: _Optional[_Iterable[_Union[GetStrategyResponse.Plan, _Mapping]]] = ..., transitions: _Optional[_Iterable[_Union[GetStrategyResponse.Transition, _Mapping]]] = ..., preferred_line: _Optional[_Iterable[str]] = ...) -> None: ...

class ListSituationsRequest(_message.Message):
    __slots__ = ("case_base", "goal", "profile")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    goal: str
    profile: str
    def __init__(self, case_base: _Optional[str] = ..., goal: _Optional[str] = ..., profile: _Optional[str] = ...) -> None: ...

class ListSituationsResponse(_message.Message):
    __slots__ = ("situations", "example")
    SITUATIONS_FIELD_NUMBER: _ClassVar[int]
    EXAMPLE_FIELD_NUMBER: _ClassVar[int]
    situations: _containers.RepeatedCompositeFieldContainer[_struct_pb2.Struct]
    example: _struct_pb2.Struct
    def __init__(self, situations: _Optional[_Iterable[_Union[_struct_pb2.Struct, _Mapping]]] = ..., example: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ...) -> None: ...

class GetChoiceMapRequest(_message.Message):
    __slots__ = ("case_base", "profile", "goal", "x", "y", "situation")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    SITUATION_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    goal: str
    x: str
    y: str
    situation: _struct_pb2.Struct
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ..., goal: _Optional[str] = ..., x: _Optional[str] = ..., y: _Optional[str] = ..., situation: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ...) -> None: ...

class GetChoiceMapResponse(_message.Message):
    __slots__ = ("x_values", "y_values", "situation", "plan_ids", "certainty", "evidence", "lead")
    X_VALUES_FIELD_NUMBER: _ClassVar[int]
    Y_VALUES_FIELD_NUMBER: _ClassVar[int]
    SITUATION_FIELD_NUMBER: _ClassVar[int]
    PLAN_IDS_FIELD_NUMBER: _ClassVar[int]
    CERTAINTY_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    LEAD_FIELD_NUMBER: _ClassVar[int]
    x_values: _containers.RepeatedCompositeFieldContainer[_struct_pb2.Value]
    y_values: _containers.RepeatedCompositeFieldContainer[_struct_pb2.Value]
    situation: _struct_pb2.Struct
    plan_ids: _containers.RepeatedScalarFieldContainer[str]
    certainty: _containers.RepeatedScalarFieldContainer[float]
    evidence: _containers.RepeatedScalarFieldContainer[float]
    lead: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, x_values: _Optional[_Iterable[_Union[_struct_pb2.Value, _Mapping]]] = ..., y_values: _Optional[_Iterable[_Union[_struct_pb2.Value, _Mapping]]] = ..., situation: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., plan_ids: _Optional[_Iterable[str]] = ..., certainty: _Optional[_Iterable[float]] = ..., evidence: _Optional[_Iterable[float]] = ..., lead: _Optional[_Iterable[float]] = ...) -> None: ...

class GetFeatureImportanceRequest(_message.Message):
    __slots__ = ("case_base", "profile", "goal")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    goal: str
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ..., goal: _Optional[str] = ...) -> None: ...

class GetFeatureImportanceResponse(_message.Message):
    __slots__ = ("features",)
    class Feature(_message.Message):
        __slots__ = ("name", "flips", "loss", "trials")
        NAME_FIELD_NUMBER: _ClassVar[int]
        FLIPS_FIELD_NUMBER: _ClassVar[int]
        LOSS_FIELD_NUMBER: _ClassVar[int]
        TRIALS_FIELD_NUMBER: _ClassVar[int]
        name: str
        flips: float
        loss: float
        trials: int
        def __init__(self, name: _Optional[str] = ..., flips: _Optional[float] = ..., loss: _Optional[float] = ..., trials: _Optional[int] = ...) -> None: ...
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    features: _containers.RepeatedCompositeFieldContainer[GetFeatureImportanceResponse.Feature]
    def __init__(self, features: _Optional[_Iterable[_Union[GetFeatureImportanceResponse.Feature, _Mapping]]] = ...) -> None: ...

class GetRulesRequest(_message.Message):
    __slots__ = ("case_base", "goal")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    goal: str
    def __init__(self, case_base: _Optional[str] = ..., goal: _Optional[str] = ...) -> None: ...

class GetRulesResponse(_message.Message):
    __slots__ = ("rules", "agreement")
    class Rule(_message.Message):
        __slots__ = ("conditions", "plan_id", "runner_up", "margin", "share", "decisions", "followed", "mean_reward", "agreement", "situation")
        CONDITIONS_FIELD_NUMBER: _ClassVar[int]
        PLAN_ID_FIELD_NUMBER: _ClassVar[int]
        RUNNER_UP_FIELD_NUMBER: _ClassVar[int]
        MARGIN_FIELD_NUMBER: _ClassVar[int]
        SHARE_FIELD_NUMBER: _ClassVar[int]
        DECISIONS_FIELD_NUMBER: _ClassVar[int]
        FOLLOWED_FIELD_NUMBER: _ClassVar[int]
        MEAN_REWARD_FIELD_NUMBER: _ClassVar[int]
        AGREEMENT_FIELD_NUMBER: _ClassVar[int]
        SITUATION_FIELD_NUMBER: _ClassVar[int]
        conditions: _containers.RepeatedScalarFieldContainer[str]
        plan_id: str
        runner_up: str
        margin: float
        share: float
        decisions: int
        followed: int
        mean_reward: float
        agreement: float
        situation: _struct_pb2.Struct
        def __init__(self, conditions: _Optional[_Iterable[str]] = ..., plan_id: _Optional[str] = ..., runner_up: _Optional[str] = ..., margin: _Optional[float] = ..., share: _Optional[float] = ..., decisions: _Optional[int] = ..., followed: _Optional[int] = ..., mean_reward: _Optional[float] = ..., agreement: _Optional[float] = ..., situation: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ...) -> None: ...
    RULES_FIELD_NUMBER: _ClassVar[int]
    AGREEMENT_FIELD_NUMBER: _ClassVar[int]
    rules: _containers.RepeatedCompositeFieldContainer[GetRulesResponse.Rule]
    agreement: float
    def __init__(self, rules: _Optional[_Iterable[_Union[GetRulesResponse.Rule, _Mapping]]] = ..., agreement: _Optional[float] = ...) -> None: ...

class GetPlayerRequest(_message.Message):
    __slots__ = ("case_base", "profile")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ...) -> None: ...

class GetPlayerResponse(_message.Message):
    __slots__ = ("goals", "matches", "win_rate", "target", "too_strong", "too_weak")
    class Compared(_message.Message):
        __slots__ = ("name", "player", "everybody")
        NAME_FIELD_NUMBER: _ClassVar[int]
        PLAYER_FIELD_NUMBER: _ClassVar[int]
        EVERYBODY_FIELD_NUMBER: _ClassVar[int]
        name: str
        player: float
        everybody: float
        def __init__(self, name: _Optional[str] = ..., player: _Optional[float] = ..., everybody: _Optional[float] = ...) -> None: ...
    class Goal(_message.Message):
        __slots__ = ("goal", "decisions", "habits", "answers")
        GOAL_FIELD_NUMBER: _ClassVar[int]
        DECISIONS_FIELD_NUMBER: _ClassVar[int]
        HABITS_FIELD_NUMBER: _ClassVar[int]
        ANSWERS_FIELD_NUMBER: _ClassVar[int]
        goal: str
        decisions: int
        habits: _containers.RepeatedCompositeFieldContainer[GetPlayerResponse.Compared]
        answers: _containers.RepeatedCompositeFieldContainer[GetPlayerResponse.Compared]
        def __init__(self, goal: _Optional[str] = ..., decisions: _Optional[int] = ..., habits: _Optional[_Iterable[_Union[GetPlayerResponse.Compared, _Mapping]]] = ..., answers: _Optional[_Iterable[_Union[GetPlayerResponse.Compared, _Mapping]]] = ...) -> None: ...
    GOALS_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    WIN_RATE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    TOO_STRONG_FIELD_NUMBER: _ClassVar[int]
    TOO_WEAK_FIELD_NUMBER: _ClassVar[int]
    goals: _containers.RepeatedCompositeFieldContainer[GetPlayerResponse.Goal]
    matches: int
    win_rate: float
    target: float
    too_strong: bool
    too_weak: bool
    def __init__(self, goals: _Optional[_Iterable[_Union[GetPlayerResponse.Goal, _Mapping]]] = ..., matches: _Optional[int] = ..., win_rate: _Optional[float] = ..., target: _Optional[float] = ..., too_strong: _Optional[bool] = ..., too_weak: _Optional[bool] = ...) -> None: ...

class GetComparisonRequest(_message.Message):
    __slots__ = ("case_base", "profile")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ...) -> None: ...

class GetComparisonResponse(_message.Message):
    __slots__ = ("matches", "reward", "baseline", "variants")
    class Interval(_message.Message):
        __slots__ = ("mean", "low", "high")
        MEAN_FIELD_NUMBER: _ClassVar[int]
        LOW_FIELD_NUMBER: _ClassVar[int]
        HIGH_FIELD_NUMBER: _ClassVar[int]
        mean: float
        low: float
        high: float
        def __init__(self, mean: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...
    class Baseline(_message.Message):
        __slots__ = ("decisions", "departures", "reward", "lead", "reason", "assumptions")
        DECISIONS_FIELD_NUMBER: _ClassVar[int]
        DEPARTURES_FIELD_NUMBER: _ClassVar[int]
        REWARD_FIELD_NUMBER: _ClassVar[int]
        LEAD_FIELD_NUMBER: _ClassVar[int]
        REASON_FIELD_NUMBER: _ClassVar[int]
        ASSUMPTIONS_FIELD_NUMBER: _ClassVar[int]
        decisions: int
        departures: float
        reward: GetComparisonResponse.Interval
        lead: GetComparisonResponse.Interval
        reason: str
        assumptions: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, decisions: _Optional[int] = ..., departures: _Optional[float] = ..., reward: _Optional[_Union[GetComparisonResponse.Interval, _Mapping]] = ..., lead: _Optional[_Union[GetComparisonResponse.Interval, _Mapping]] = ..., reason: _Optional[str] = ..., assumptions: _Optional[_Iterable[str]] = ...) -> None: ...
    class Variant(_message.Message):
        __slots__ = ("name", "matches", "mean", "reward", "difference", "departures")
        NAME_FIELD_NUMBER: _ClassVar[int]
        MATCHES_FIELD_NUMBER: _ClassVar[int]
        MEAN_FIELD_NUMBER: _ClassVar[int]
        REWARD_FIELD_NUMBER: _ClassVar[int]
        DIFFERENCE_FIELD_NUMBER: _ClassVar[int]
        DEPARTURES_FIELD_NUMBER: _ClassVar[int]
        name: str
        matches: int
        mean: float
        reward: GetComparisonResponse.Interval
        difference: GetComparisonResponse.Interval
        departures: float
        def __init__(self, name: _Optional[str] = ..., matches: _Optional[int] = ..., mean: _Optional[float] = ..., reward: _Optional[_Union[GetComparisonResponse.Interval, _Mapping]] = ..., difference: _Optional[_Union[GetComparisonResponse.Interval, _Mapping]] = ..., departures: _Optional[float] = ...) -> None: ...
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    VARIANTS_FIELD_NUMBER: _ClassVar[int]
    matches: int
    reward: GetComparisonResponse.Interval
    baseline: GetComparisonResponse.Baseline
    variants: _containers.RepeatedCompositeFieldContainer[GetComparisonResponse.Variant]
    def __init__(self, matches: _Optional[int] = ..., reward: _Optional[_Union[GetComparisonResponse.Interval, _Mapping]] = ..., baseline: _Optional[_Union[GetComparisonResponse.Baseline, _Mapping]] = ..., variants: _Optional[_Iterable[_Union[GetComparisonResponse.Variant, _Mapping]]] = ...) -> None: ...

class ListFindingsRequest(_message.Message):
    __slots__ = ("case_base", "profile")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ...) -> None: ...

class ListFindingsResponse(_message.Message):
    __slots__ = ("findings", "decisions")
    class Finding(_message.Message):
        __slots__ = ("kind", "subject", "seen", "advice")
        class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
            __slots__ = ()
            KIND_UNSPECIFIED: _ClassVar[ListFindingsResponse.Finding.Kind]
            KIND_CHANGE: _ClassVar[ListFindingsResponse.Finding.Kind]
            KIND_CONSTANT_REWARD: _ClassVar[ListFindingsResponse.Finding.Kind]
            KIND_NO_RESULT: _ClassVar[ListFindingsResponse.Finding.Kind]
            KIND_OUT_OF_RANGE: _ClassVar[ListFindingsResponse.Finding.Kind]
            KIND_NEVER_ON_OFFER: _ClassVar[ListFindingsResponse.Finding.Kind]
            KIND_CONSTANT_FEATURE: _ClassVar[ListFindingsResponse.Finding.Kind]
        KIND_UNSPECIFIED: ListFindingsResponse.Finding.Kind
        KIND_CHANGE: ListFindingsResponse.Finding.Kind
        KIND_CONSTANT_REWARD: ListFindingsResponse.Finding.Kind
        KIND_NO_RESULT: ListFindingsResponse.Finding.Kind
        KIND_OUT_OF_RANGE: ListFindingsResponse.Finding.Kind
        KIND_NEVER_ON_OFFER: ListFindingsResponse.Finding.Kind
        KIND_CONSTANT_FEATURE: ListFindingsResponse.Finding.Kind
        KIND_FIELD_NUMBER: _ClassVar[int]
        SUBJECT_FIELD_NUMBER: _ClassVar[int]
        SEEN_FIELD_NUMBER: _ClassVar[int]
        ADVICE_FIELD_NUMBER: _ClassVar[int]
        kind: ListFindingsResponse.Finding.Kind
        subject: str
        seen: str
        advice: str
        def __init__(self, kind: _Optional[_Union[ListFindingsResponse.Finding.Kind, str]] = ..., subject: _Optional[str] = ..., seen: _Optional[str] = ..., advice: _Optional[str] = ...) -> None: ...
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    findings: _containers.RepeatedCompositeFieldContainer[ListFindingsResponse.Finding]
    decisions: int
    def __init__(self, findings: _Optional[_Iterable[_Union[ListFindingsResponse.Finding, _Mapping]]] = ..., decisions: _Optional[int] = ...) -> None: ...

class Match(_message.Message):
    __slots__ = ("episode_id", "first_decision", "profile", "ended", "truncated", "reward", "decisions", "explored", "final_reward", "time", "variant")
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    FIRST_DECISION_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    EXPLORED_FIELD_NUMBER: _ClassVar[int]
    FINAL_REWARD_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    VARIANT_FIELD_NUMBER: _ClassVar[int]
    episode_id: str
    first_decision: int
    profile: str
    ended: int
    truncated: bool
    reward: float
    decisions: int
    explored: int
    final_reward: float
    time: float
    variant: str
    def __init__(self, episode_id: _Optional[str] = ..., first_decision: _Optional[int] = ..., profile: _Optional[str] = ..., ended: _Optional[int] = ..., truncated: _Optional[bool] = ..., reward: _Optional[float] = ..., decisions: _Optional[int] = ..., explored: _Optional[int] = ..., final_reward: _Optional[float] = ..., time: _Optional[float] = ..., variant: _Optional[str] = ...) -> None: ...

class ListMatchesRequest(_message.Message):
    __slots__ = ("case_base", "profile", "page_token", "result", "variant", "episode_contains")
    class Result(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        RESULT_UNSPECIFIED: _ClassVar[ListMatchesRequest.Result]
        RESULT_WON: _ClassVar[ListMatchesRequest.Result]
        RESULT_LOST: _ClassVar[ListMatchesRequest.Result]
        RESULT_DRAWN: _ClassVar[ListMatchesRequest.Result]
        RESULT_TRUNCATED: _ClassVar[ListMatchesRequest.Result]
    RESULT_UNSPECIFIED: ListMatchesRequest.Result
    RESULT_WON: ListMatchesRequest.Result
    RESULT_LOST: ListMatchesRequest.Result
    RESULT_DRAWN: ListMatchesRequest.Result
    RESULT_TRUNCATED: ListMatchesRequest.Result
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    VARIANT_FIELD_NUMBER: _ClassVar[int]
    EPISODE_CONTAINS_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    page_token: str
    result: ListMatchesRequest.Result
    variant: str
    episode_contains: str
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ..., page_token: _Optional[str] = ..., result: _Optional[_Union[ListMatchesRequest.Result, str]] = ..., variant: _Optional[str] = ..., episode_contains: _Optional[str] = ...) -> None: ...

class ListMatchesResponse(_message.Message):
    __slots__ = ("matches", "next_page_token", "earlier_dropped")
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    EARLIER_DROPPED_FIELD_NUMBER: _ClassVar[int]
    matches: _containers.RepeatedCompositeFieldContainer[Match]
    next_page_token: str
    earlier_dropped: bool
    def __init__(self, matches: _Optional[_Iterable[_Union[Match, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., earlier_dropped: _Optional[bool] = ...) -> None: ...

class GetMatchRequest(_message.Message):
    __slots__ = ("case_base", "profile", "episode_id", "first_decision", "page_token")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    FIRST_DECISION_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    episode_id: str
    first_decision: int
    page_token: str
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ..., episode_id: _Optional[str] = ..., first_decision: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class GetMatchResponse(_message.Message):
    __slots__ = ("match", "events", "next_page_token", "earlier_dropped", "trees", "trees_dropped")
    class Event(_message.Message):
        __slots__ = ("kind", "decision", "goal", "plan_id", "case_id", "situation", "branch", "expected_reward", "explored", "outcome", "reward", "revisions", "more_revisions", "observed", "baseline", "opponent_action")
        class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
            __slots__ = ()
            KIND_UNSPECIFIED: _ClassVar[GetMatchResponse.Event.Kind]
            KIND_DECISION: _ClassVar[GetMatchResponse.Event.Kind]
            KIND_OUTCOME: _ClassVar[GetMatchResponse.Event.Kind]
            KIND_END: _ClassVar[GetMatchResponse.Event.Kind]
            KIND_TICK_REWARDS: _ClassVar[GetMatchResponse.Event.Kind]
        KIND_UNSPECIFIED: GetMatchResponse.Event.Kind
        KIND_DECISION: GetMatchResponse.Event.Kind
        KIND_OUTCOME: GetMatchResponse.Event.Kind
        KIND_END: GetMatchResponse.Event.Kind
        KIND_TICK_REWARDS: GetMatchResponse.Event.Kind
        KIND_FIELD_NUMBER: _ClassVar[int]
        DECISION_FIELD_NUMBER: _ClassVar[int]
        GOAL_FIELD_NUMBER: _ClassVar[int]
        PLAN_ID_FIELD_NUMBER: _ClassVar[int]
        CASE_ID_FIELD_NUMBER: _ClassVar[int]
        SITUATION_FIELD_NUMBER: _ClassVar[int]
        BRANCH_FIELD_NUMBER: _ClassVar[int]
        EXPECTED_REWARD_FIELD_NUMBER: _ClassVar[int]
        EXPLORED_FIELD_NUMBER: _ClassVar[int]
        OUTCOME_FIELD_NUMBER: _ClassVar[int]
        REWARD_FIELD_NUMBER: _ClassVar[int]
        REVISIONS_FIELD_NUMBER: _ClassVar[int]
        MORE_REVISIONS_FIELD_NUMBER: _ClassVar[int]
        OBSERVED_FIELD_NUMBER: _ClassVar[int]
        BASELINE_FIELD_NUMBER: _ClassVar[int]
        OPPONENT_ACTION_FIELD_NUMBER: _ClassVar[int]
        kind: GetMatchResponse.Event.Kind
        decision: int
        goal: str
        plan_id: str
        case_id: str
        situation: _struct_pb2.Struct
        branch: str
        expected_reward: float
        explored: bool
        outcome: _planner_pb2.Outcome
        reward: float
        revisions: _containers.RepeatedCompositeFieldContainer[_planner_pb2.Revision]
        more_revisions: bool
        observed: bool
        baseline: str
        opponent_action: str
        def __init__(self, kind: _Optional[_Union[GetMatchResponse.Event.Kind, str]] = ..., decision: _Optional[int] = ..., goal: _Optional[str] = ..., plan_id: _Optional[str] = ..., case_id: _Optional[str] = ..., situation: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., branch: _Optional[str] = ..., expected_reward: _Optional[float] = ..., explored: _Optional[bool] = ..., outcome: _Optional[_Union[_planner_pb2.Outcome, str]] = ..., reward: _Optional[float] = ..., revisions: _Optional[_Iterable[_Union[_planner_pb2.Revision, _Mapping]]] = ..., more_revisions: _Optional[bool] = ..., observed: _Optional[bool] = ..., baseline: _Optional[str] = ..., opponent_action: _Optional[str] = ...) -> None: ...
    class Tree(_message.Message):
        __slots__ = ("agent_id", "nodes")
        AGENT_ID_FIELD_NUMBER: _ClassVar[int]
        NODES_FIELD_NUMBER: _ClassVar[int]
        agent_id: str
        nodes: _containers.RepeatedCompositeFieldContainer[_planner_pb2.TreeNode]
        def __init__(self, agent_id: _Optional[str] = ..., nodes: _Optional[_Iterable[_Union[_planner_pb2.TreeNode, _Mapping]]] = ...) -> None: ...
    MATCH_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    EARLIER_DROPPED_FIELD_NUMBER: _ClassVar[int]
    TREES_FIELD_NUMBER: _ClassVar[int]
    TREES_DROPPED_FIELD_NUMBER: _ClassVar[int]
    match: Match
    events: _containers.RepeatedCompositeFieldContainer[GetMatchResponse.Event]
    next_page_token: str
    earlier_dropped: bool
    trees: _containers.RepeatedCompositeFieldContainer[GetMatchResponse.Tree]
    trees_dropped: bool
    def __init__(self, match: _Optional[_Union[Match, _Mapping]] = ..., events: _Optional[_Iterable[_Union[GetMatchResponse.Event, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., earlier_dropped: _Optional[bool] = ..., trees: _Optional[_Iterable[_Union[GetMatchResponse.Tree, _Mapping]]] = ..., trees_dropped: _Optional[bool] = ...) -> None: ...
