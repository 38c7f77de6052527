from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OUTCOME_UNSPECIFIED: _ClassVar[Outcome]
    OUTCOME_SUCCEEDED: _ClassVar[Outcome]
    OUTCOME_FAILED: _ClassVar[Outcome]
    OUTCOME_INTERRUPTED: _ClassVar[Outcome]
    OUTCOME_CANCELLED: _ClassVar[Outcome]
OUTCOME_UNSPECIFIED: Outcome
OUTCOME_SUCCEEDED: Outcome
OUTCOME_FAILED: Outcome
OUTCOME_INTERRUPTED: Outcome
OUTCOME_CANCELLED: Outcome

class Plan(_message.Message):
    __slots__ = ("id", "goal", "steps")
    ID_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    id: str
    goal: str
    steps: _containers.RepeatedCompositeFieldContainer[_struct_pb2.Struct]
    def __init__(self, id: _Optional[str] = ..., goal: _Optional[str] = ..., steps: _Optional[_Iterable[_Union[_struct_pb2.Struct, _Mapping]]] = ...) -> None: ...

class Case(_message.Message):
    __slots__ = ("id", "goal", "plan_id", "situation", "certainty", "eligibility", "visits", "seeded")
    ID_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    PLAN_ID_FIELD_NUMBER: _ClassVar[int]
    SITUATION_FIELD_NUMBER: _ClassVar[int]
    CERTAINTY_FIELD_NUMBER: _ClassVar[int]
    ELIGIBILITY_FIELD_NUMBER: _ClassVar[int]
    VISITS_FIELD_NUMBER: _ClassVar[int]
    SEEDED_FIELD_NUMBER: _ClassVar[int]
    id: str
    goal: str
    plan_id: str
    situation: _struct_pb2.Struct
    certainty: float
    eligibility: float
    visits: int
    seeded: bool
    def __init__(self, id: _Optional[str] = ..., goal: _Optional[str] = ..., plan_id: _Optional[str] = ..., situation: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., certainty: _Optional[float] = ..., eligibility: _Optional[float] = ..., visits: _Optional[int] = ..., seeded: _Optional[bool] = ...) -> None: ...

class Power(_message.Message):
    __slots__ = ("own", "enemy")
    OWN_FIELD_NUMBER: _ClassVar[int]
    ENEMY_FIELD_NUMBER: _ClassVar[int]
    own: float
    enemy: float
    def __init__(self, own: _Optional[float] = ..., enemy: _Optional[float] = ...) -> None: ...

class Revision(_message.Message):
    __slots__ = ("case_id", "before", "after")
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    case_id: str
    before: float
    after: float
    def __init__(self, case_id: _Optional[str] = ..., before: _Optional[float] = ..., after: _Optional[float] = ...) -> None: ...

class RetrieveCaseRequest(_message.Message):
    __slots__ = ("case_base", "episode_id", "goal", "situation", "request_id", "frozen", "explain", "plan_ids", "agent_id", "profile", "power", "deferred", "computed", "no_plans", "options", "baseline", "observed", "win_rate", "variant")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    SITUATION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    FROZEN_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    PLAN_IDS_FIELD_NUMBER: _ClassVar[int]
    AGENT_ID_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    POWER_FIELD_NUMBER: _ClassVar[int]
    DEFERRED_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    NO_PLANS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_FIELD_NUMBER: _ClassVar[int]
    WIN_RATE_FIELD_NUMBER: _ClassVar[int]
    VARIANT_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    episode_id: str
    goal: str
    situation: _struct_pb2.Struct
    request_id: str
    frozen: bool
    explain: bool
    plan_ids: _containers.RepeatedScalarFieldContainer[str]
    agent_id: str
    profile: str
    power: Power
    deferred: _containers.RepeatedScalarFieldContainer[str]
    computed: _struct_pb2.Struct
    no_plans: bool
    options: _containers.RepeatedCompositeFieldContainer[Option]
    baseline: str
    observed: Observed
    win_rate: float
    variant: str
    def __init__(self, case_base: _Optional[str] = ..., episode_id: _Optional[str] = ..., goal: _Optional[str] = ..., situation: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., request_id: _Optional[str] = ..., frozen: _Optional[bool] = ..., explain: _Optional[bool] = ..., plan_ids: _Optional[_Iterable[str]] = ..., agent_id: _Optional[str] = ..., profile: _Optional[str] = ..., power: _Optional[_Union[Power, _Mapping]] = ..., deferred: _Optional[_Iterable[str]] = ..., computed: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., no_plans: _Optional[bool] = ..., options: _Optional[_Iterable[_Union[Option, _Mapping]]] = ..., baseline: _Optional[str] = ..., observed: _Optional[_Union[Observed, _Mapping]] = ..., win_rate: _Optional[float] = ..., variant: _Optional[str] = ...) -> None: ...

class Option(_message.Message):
    __slots__ = ("id", "plan", "features")
    ID_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    id: str
    plan: str
    features: _struct_pb2.Struct
    def __init__(self, id: _Optional[str] = ..., plan: _Optional[str] = ..., features: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ...) -> None: ...

class Observed(_message.Message):
    __slots__ = ("choice", "probability")
    CHOICE_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    choice: str
    probability: float
    def __init__(self, choice: _Optional[str] = ..., probability: _Optional[float] = ...) -> None: ...

class RetrieveCaseResponse(_message.Message):
    __slots__ = ("decision_id", "case", "plan", "similarity", "expected_reward", "explored", "revisions", "explanation", "retention_full", "needs", "probability", "option_id")
    DECISION_ID_FIELD_NUMBER: _ClassVar[int]
    CASE_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    SIMILARITY_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_REWARD_FIELD_NUMBER: _ClassVar[int]
    EXPLORED_FIELD_NUMBER: _ClassVar[int]
    REVISIONS_FIELD_NUMBER: _ClassVar[int]
    EXPLANATION_FIELD_NUMBER: _ClassVar[int]
    RETENTION_FULL_FIELD_NUMBER: _ClassVar[int]
    NEEDS_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    OPTION_ID_FIELD_NUMBER: _ClassVar[int]
    decision_id: str
    case: Case
    plan: Plan
    similarity: float
    expected_reward: float
    explored: bool
    revisions: _containers.RepeatedCompositeFieldContainer[Revision]
    explanation: Explanation
    retention_full: bool
    needs: _containers.RepeatedScalarFieldContainer[str]
    probability: float
    option_id: str
    def __init__(self, decision_id: _Optional[str] = ..., case: _Optional[_Union[Case, _Mapping]] = ..., plan: _Optional[_Union[Plan, _Mapping]] = ..., similarity: _Optional[float] = ..., expected_reward: _Optional[float] = ..., explored: _Optional[bool] = ..., revisions: _Optional[_Iterable[_Union[Revision, _Mapping]]] = ..., explanation: _Optional[_Union[Explanation, _Mapping]] = ..., retention_full: _Optional[bool] = ..., needs: _Optional[_Iterable[str]] = ..., probability: _Optional[float] = ..., option_id: _Optional[str] = ...) -> None: ...

class Explanation(_message.Message):
    __slots__ = ("candidates", "excluded", "expected_actions")
    class Candidate(_message.Message):
        __slots__ = ("plan_id", "value", "evidence", "nearest_case", "similarity", "feature_similarities", "chosen", "uncertainty", "option_id", "probability")
        class FeatureSimilaritiesEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: float
            def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
        PLAN_ID_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        EVIDENCE_FIELD_NUMBER: _ClassVar[int]
        NEAREST_CASE_FIELD_NUMBER: _ClassVar[int]
        SIMILARITY_FIELD_NUMBER: _ClassVar[int]
        FEATURE_SIMILARITIES_FIELD_NUMBER: _ClassVar[int]
        CHOSEN_FIELD_NUMBER: _ClassVar[int]
        UNCERTAINTY_FIELD_NUMBER: _ClassVar[int]
        OPTION_ID_FIELD_NUMBER: _ClassVar[int]
        PROBABILITY_FIELD_NUMBER: _ClassVar[int]
        plan_id: str
        value: float
        evidence: float
        nearest_case: Case
        similarity: float
        feature_similarities: _containers.ScalarMap[str, float]
        chosen: bool
        uncertainty: float
        option_id: str
        probability: float
        def __init__(self, plan_id: _Optional[str] = ..., value: _Optional[float] = ..., evidence: _Optional[float] = ..., nearest_case: _Optional[_Union[Case, _Mapping]] = ..., similarity: _Optional[float] = ..., feature_similarities: _Optional[_Mapping[str, float]] = ..., chosen: _Optional[bool] = ..., uncertainty: _Optional[float] = ..., option_id: _Optional[str] = ..., probability: _Optional[float] = ...) -> None: ...
    class ExpectedAction(_message.Message):
        __slots__ = ("action", "probability")
        ACTION_FIELD_NUMBER: _ClassVar[int]
        PROBABILITY_FIELD_NUMBER: _ClassVar[int]
        action: str
        probability: float
        def __init__(self, action: _Optional[str] = ..., probability: _Optional[float] = ...) -> None: ...
    class Excluded(_message.Message):
        __slots__ = ("plan_id", "reason")
        PLAN_ID_FIELD_NUMBER: _ClassVar[int]
        REASON_FIELD_NUMBER: _ClassVar[int]
        plan_id: str
        reason: str
        def __init__(self, plan_id: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    EXCLUDED_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_ACTIONS_FIELD_NUMBER: _ClassVar[int]
    candidates: _containers.RepeatedCompositeFieldContainer[Explanation.Candidate]
    excluded: _containers.RepeatedCompositeFieldContainer[Explanation.Excluded]
    expected_actions: _containers.RepeatedCompositeFieldContainer[Explanation.ExpectedAction]
    def __init__(self, candidates: _Optional[_Iterable[_Union[Explanation.Candidate, _Mapping]]] = ..., excluded: _Optional[_Iterable[_Union[Explanation.Excluded, _Mapping]]] = ..., expected_actions: _Optional[_Iterable[_Union[Explanation.ExpectedAction, _Mapping]]] = ...) -> None: ...

class ReportOutcomeRequest(_message.Message):
    __slots__ = ("case_base", "decision_id", "outcome", "global_reward", "case_reward", "end_episode", "power", "opponent_action")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    DECISION_ID_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    GLOBAL_REWARD_FIELD_NUMBER: _ClassVar[int]
    CASE_REWARD_FIELD_NUMBER: _ClassVar[int]
    END_EPISODE_FIELD_NUMBER: _ClassVar[int]
    POWER_FIELD_NUMBER: _ClassVar[int]
    OPPONENT_ACTION_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    decision_id: str
    outcome: Outcome
    global_reward: float
    case_reward: float
    end_episode: bool
    power: Power
    opponent_action: str
    def __init__(self, case_base: _Optional[str] = ..., decision_id: _Optional[str] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., global_reward: _Optional[float] = ..., case_reward: _Optional[float] = ..., end_episode: _Optional[bool] = ..., power: _Optional[_Union[Power, _Mapping]] = ..., opponent_action: _Optional[str] = ...) -> None: ...

class ReportOutcomeResponse(_message.Message):
    __slots__ = ("duplicate", "revisions", "waiting")
    DUPLICATE_FIELD_NUMBER: _ClassVar[int]
    REVISIONS_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    duplicate: bool
    revisions: _containers.RepeatedCompositeFieldContainer[Revision]
    waiting: bool
    def __init__(self, duplicate: _Optional[bool] = ..., revisions: _Optional[_Iterable[_Union[Revision, _Mapping]]] = ..., waiting: _Optional[bool] = ...) -> None: ...

class EndEpisodeRequest(_message.Message):
    __slots__ = ("case_base", "episode_id", "final_reward", "truncated", "request_id")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    FINAL_REWARD_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    episode_id: str
    final_reward: float
    truncated: bool
    request_id: str
    def __init__(self, case_base: _Optional[str] = ..., episode_id: _Optional[str] = ..., final_reward: _Optional[float] = ..., truncated: _Optional[bool] = ..., request_id: _Optional[str] = ...) -> None: ...

class EndEpisodeResponse(_message.Message):
    __slots__ = ("revisions",)
    REVISIONS_FIELD_NUMBER: _ClassVar[int]
    revisions: _containers.RepeatedCompositeFieldContainer[Revision]
    def __init__(self, revisions: _Optional[_Iterable[_Union[Revision, _Mapping]]] = ...) -> None: ...

class BatchRequest(_message.Message):
    __slots__ = ("case_base", "operations")
    class Operation(_message.Message):
        __slots__ = ("retrieve_case", "report_outcome", "end_episode", "advance")
        RETRIEVE_CASE_FIELD_NUMBER: _ClassVar[int]
        REPORT_OUTCOME_FIELD_NUMBER: _ClassVar[int]
        END_EPISODE_FIELD_NUMBER: _ClassVar[int]
        ADVANCE_FIELD_NUMBER: _ClassVar[int]
        retrieve_case: RetrieveCaseRequest
        report_outcome: ReportOutcomeRequest
        end_episode: EndEpisodeRequest
        advance: AdvanceRequest
        def __init__(self, retrieve_case: _Optional[_Union[RetrieveCaseRequest, _Mapping]] = ..., report_outcome: _Optional[_Union[ReportOutcomeRequest, _Mapping]] = ..., end_episode: _Optional[_Union[EndEpisodeRequest, _Mapping]] = ..., advance: _Optional[_Union[AdvanceRequest, _Mapping]] = ...) -> None: ...
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    operations: _containers.RepeatedCompositeFieldContainer[BatchRequest.Operation]
    def __init__(self, case_base: _Optional[str] = ..., operations: _Optional[_Iterable[_Union[BatchRequest.Operation, _Mapping]]] = ...) -> None: ...

class BatchResponse(_message.Message):
    __slots__ = ("results",)
    class Error(_message.Message):
        __slots__ = ("code", "message")
        CODE_FIELD_NUMBER: _ClassVar[int]
        MESSAGE_FIELD_NUMBER: _ClassVar[int]
        code: str
        message: str
        def __init__(self, code: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...
    class Result(_message.Message):
        __slots__ = ("retrieve_case", "report_outcome", "end_episode", "error", "advance")
        RETRIEVE_CASE_FIELD_NUMBER: _ClassVar[int]
        REPORT_OUTCOME_FIELD_NUMBER: _ClassVar[int]
        END_EPISODE_FIELD_NUMBER: _ClassVar[int]
        ERROR_FIELD_NUMBER: _ClassVar[int]
        ADVANCE_FIELD_NUMBER: _ClassVar[int]
        retrieve_case: RetrieveCaseResponse
        report_outcome: ReportOutcomeResponse
        end_episode: EndEpisodeResponse
        error: BatchResponse.Error
        advance: AdvanceResponse
        def __init__(self, retrieve_case: _Optional[_Union[RetrieveCaseResponse, _Mapping]] = ..., report_outcome: _Optional[_Union[ReportOutcomeResponse, _Mapping]] = ..., end_episode: _Optional[_Union[EndEpisodeResponse, _Mapping]] = ..., error: _Optional[_Union[BatchResponse.Error, _Mapping]] = ..., advance: _Optional[_Union[AdvanceResponse, _Mapping]] = ...) -> None: ...
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[BatchResponse.Result]
    def __init__(self, results: _Optional[_Iterable[_Union[BatchResponse.Result, _Mapping]]] = ...) -> None: ...

class SnapshotRequest(_message.Message):
    __slots__ = ("case_base", "goal", "episode_id", "profile", "page_size", "page_token")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    goal: str
    episode_id: str
    profile: str
    page_size: int
    page_token: str
    def __init__(self, case_base: _Optional[str] = ..., goal: _Optional[str] = ..., episode_id: _Optional[str] = ..., profile: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class SnapshotResponse(_message.Message):
    __slots__ = ("cases", "next_page_token", "revision", "full_goals")
    CASES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    FULL_GOALS_FIELD_NUMBER: _ClassVar[int]
    cases: _containers.RepeatedCompositeFieldContainer[Case]
    next_page_token: str
    revision: int
    full_goals: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, cases: _Optional[_Iterable[_Union[Case, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., revision: _Optional[int] = ..., full_goals: _Optional[_Iterable[str]] = ...) -> None: ...

class AdvanceRequest(_message.Message):
    __slots__ = ("case_base", "episode_id", "goal", "situation", "finished", "request_id", "args", "global_reward", "power", "time", "objects", "agent_id", "profile", "frozen", "deferred", "computed", "interrupt", "plan_ids", "no_plans", "baseline", "win_rate", "variant")
    class Finished(_message.Message):
        __slots__ = ("action_id", "outcome", "case_reward", "opponent_action")
        ACTION_ID_FIELD_NUMBER: _ClassVar[int]
        OUTCOME_FIELD_NUMBER: _ClassVar[int]
        CASE_REWARD_FIELD_NUMBER: _ClassVar[int]
        OPPONENT_ACTION_FIELD_NUMBER: _ClassVar[int]
        action_id: str
        outcome: Outcome
        case_reward: float
        opponent_action: str
        def __init__(self, action_id: _Optional[str] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., case_reward: _Optional[float] = ..., opponent_action: _Optional[str] = ...) -> None: ...
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    SITUATION_FIELD_NUMBER: _ClassVar[int]
    FINISHED_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    ARGS_FIELD_NUMBER: _ClassVar[int]
    GLOBAL_REWARD_FIELD_NUMBER: _ClassVar[int]
    POWER_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    AGENT_ID_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    FROZEN_FIELD_NUMBER: _ClassVar[int]
    DEFERRED_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    INTERRUPT_FIELD_NUMBER: _ClassVar[int]
    PLAN_IDS_FIELD_NUMBER: _ClassVar[int]
    NO_PLANS_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    WIN_RATE_FIELD_NUMBER: _ClassVar[int]
    VARIANT_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    episode_id: str
    goal: str
    situation: _struct_pb2.Struct
    finished: _containers.RepeatedCompositeFieldContainer[AdvanceRequest.Finished]
    request_id: str
    args: _struct_pb2.Struct
    global_reward: float
    power: Power
    time: float
    objects: _struct_pb2.Struct
    agent_id: str
    profile: str
    frozen: bool
    deferred: _containers.RepeatedScalarFieldContainer[str]
    computed: _struct_pb2.Struct
    interrupt: bool
    plan_ids: _containers.RepeatedScalarFieldContainer[str]
    no_plans: bool
    baseline: str
    win_rate: float
    variant: str
    def __init__(self, case_base: _Optional[str] = ..., episode_id: _Optional[str] = ..., goal: _Optional[str] = ..., situation: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., finished: _Optional[_Iterable[_Union[AdvanceRequest.Finished, _Mapping]]] = ..., request_id: _Optional[str] = ..., args: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., global_reward: _Optional[float] = ..., power: _Optional[_Union[Power, _Mapping]] = ..., time: _Optional[float] = ..., objects: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., agent_id: _Optional[str] = ..., profile: _Optional[str] = ..., frozen: _Optional[bool] = ..., deferred: _Optional[_Iterable[str]] = ..., computed: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., interrupt: _Optional[bool] = ..., plan_ids: _Optional[_Iterable[str]] = ..., no_plans: _Optional[bool] = ..., baseline: _Optional[str] = ..., win_rate: _Optional[float] = ..., variant: _Optional[str] = ...) -> None: ...

class AdvanceResponse(_message.Message):
    __slots__ = ("start", "stop", "outcome", "reason", "revisions", "needs")
    class Action(_message.Message):
        __slots__ = ("id", "action", "args")
        ID_FIELD_NUMBER: _ClassVar[int]
        ACTION_FIELD_NUMBER: _ClassVar[int]
        ARGS_FIELD_NUMBER: _ClassVar[int]
        id: str
        action: str
        args: _struct_pb2.Struct
        def __init__(self, id: _Optional[str] = ..., action: _Optional[str] = ..., args: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ...) -> None: ...
    START_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    REVISIONS_FIELD_NUMBER: _ClassVar[int]
    NEEDS_FIELD_NUMBER: _ClassVar[int]
    start: _containers.RepeatedCompositeFieldContainer[AdvanceResponse.Action]
    stop: _containers.RepeatedScalarFieldContainer[str]
    outcome: Outcome
    reason: str
    revisions: _containers.RepeatedCompositeFieldContainer[Revision]
    needs: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, start: _Optional[_Iterable[_Union[AdvanceResponse.Action, _Mapping]]] = ..., stop: _Optional[_Iterable[str]] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., reason: _Optional[str] = ..., revisions: _Optional[_Iterable[_Union[Revision, _Mapping]]] = ..., needs: _Optional[_Iterable[str]] = ...) -> None: ...

class GetTreeRequest(_message.Message):
    __slots__ = ("case_base", "episode_id", "agent_id", "page_token")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    EPISODE_ID_FIELD_NUMBER: _ClassVar[int]
    AGENT_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    episode_id: str
    agent_id: str
    page_token: str
    def __init__(self, case_base: _Optional[str] = ..., episode_id: _Optional[str] = ..., agent_id: _Optional[str] = ..., page_token: _Optional[str] = ...) -> None: ...

class GetTreeResponse(_message.Message):
    __slots__ = ("nodes", "next_page_token")
    NODES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[TreeNode]
    next_page_token: str
    def __init__(self, nodes: _Optional[_Iterable[_Union[TreeNode, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class TreeNode(_message.Message):
    __slots__ = ("id", "parent_id", "kind", "name", "state", "reason", "args", "decision_id", "case_id")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        KIND_UNSPECIFIED: _ClassVar[TreeNode.Kind]
        KIND_GOAL: _ClassVar[TreeNode.Kind]
        KIND_PLAN: _ClassVar[TreeNode.Kind]
        KIND_ACTION: _ClassVar[TreeNode.Kind]
    KIND_UNSPECIFIED: TreeNode.Kind
    KIND_GOAL: TreeNode.Kind
    KIND_PLAN: TreeNode.Kind
    KIND_ACTION: TreeNode.Kind
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STATE_UNSPECIFIED: _ClassVar[TreeNode.State]
        STATE_PENDING: _ClassVar[TreeNode.State]
        STATE_WAITING: _ClassVar[TreeNode.State]
        STATE_RUNNING: _ClassVar[TreeNode.State]
        STATE_SUCCEEDED: _ClassVar[TreeNode.State]
        STATE_FAILED: _ClassVar[TreeNode.State]
        STATE_SKIPPED: _ClassVar[TreeNode.State]
        STATE_INTERRUPTED: _ClassVar[TreeNode.State]
        STATE_CANCELLED: _ClassVar[TreeNode.State]
    STATE_UNSPECIFIED: TreeNode.State
    STATE_PENDING: TreeNode.State
    STATE_WAITING: TreeNode.State
    STATE_RUNNING: TreeNode.State
    STATE_SUCCEEDED: TreeNode.State
    STATE_FAILED: TreeNode.State
    STATE_SKIPPED: TreeNode.State
    STATE_INTERRUPTED: TreeNode.State
    STATE_CANCELLED: TreeNode.State
    ID_FIELD_NUMBER: _ClassVar[int]
    PARENT_ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ARGS_FIELD_NUMBER: _ClassVar[int]
    DECISION_ID_FIELD_NUMBER: _ClassVar[int]
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    parent_id: str
    kind: TreeNode.Kind
    name: str
    state: TreeNode.State
    reason: str
    args: _struct_pb2.Struct
    decision_id: str
    case_id: str
    def __init__(self, id: _Optional[str] = ..., parent_id: _Optional[str] = ..., kind: _Optional[_Union[TreeNode.Kind, str]] = ..., name: _Optional[str] = ..., state: _Optional[_Union[TreeNode.State, str]] = ..., reason: _Optional[str] = ..., args: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., decision_id: _Optional[str] = ..., case_id: _Optional[str] = ...) -> None: ...
