from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CaseBaseSummary(_message.Message):
    __slots__ = ("name", "description", "goals", "plans", "cases", "open_episodes", "open_decisions", "full_goals", "decisions", "revision")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    GOALS_FIELD_NUMBER: _ClassVar[int]
    PLANS_FIELD_NUMBER: _ClassVar[int]
    CASES_FIELD_NUMBER: _ClassVar[int]
    OPEN_EPISODES_FIELD_NUMBER: _ClassVar[int]
    OPEN_DECISIONS_FIELD_NUMBER: _ClassVar[int]
    FULL_GOALS_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    name: str
    description: str
    goals: int
    plans: int
    cases: int
    open_episodes: int
    open_decisions: int
    full_goals: int
    decisions: int
    revision: int
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., goals: _Optional[int] = ..., plans: _Optional[int] = ..., cases: _Optional[int] = ..., open_episodes: _Optional[int] = ..., open_decisions: _Optional[int] = ..., full_goals: _Optional[int] = ..., decisions: _Optional[int] = ..., revision: _Optional[int] = ...) -> None: ...

class CaseBaseFile(_message.Message):
    __slots__ = ("name", "text", "upload_id")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    UPLOAD_ID_FIELD_NUMBER: _ClassVar[int]
    name: str
    text: str
    upload_id: str
    def __init__(self, name: _Optional[str] = ..., text: _Optional[str] = ..., upload_id: _Optional[str] = ...) -> None: ...

class ListCaseBasesRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListCaseBasesResponse(_message.Message):
    __slots__ = ("names", "default_name", "names_with_files")
    NAMES_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_NAME_FIELD_NUMBER: _ClassVar[int]
    NAMES_WITH_FILES_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    default_name: str
    names_with_files: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, names: _Optional[_Iterable[str]] = ..., default_name: _Optional[str] = ..., names_with_files: _Optional[_Iterable[str]] = ...) -> None: ...

class GetCaseBaseRequest(_message.Message):
    __slots__ = ("case_base",)
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    def __init__(self, case_base: _Optional[str] = ...) -> None: ...

class GetCaseBaseResponse(_message.Message):
    __slots__ = ("summary",)
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    summary: CaseBaseSummary
    def __init__(self, summary: _Optional[_Union[CaseBaseSummary, _Mapping]] = ...) -> None: ...

class CreateCaseBaseRequest(_message.Message):
    __slots__ = ("case_base", "file")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    file: CaseBaseFile
    def __init__(self, case_base: _Optional[str] = ..., file: _Optional[_Union[CaseBaseFile, _Mapping]] = ...) -> None: ...

class CreateCaseBaseResponse(_message.Message):
    __slots__ = ("summary",)
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    summary: CaseBaseSummary
    def __init__(self, summary: _Optional[_Union[CaseBaseSummary, _Mapping]] = ...) -> None: ...

class UpdateCaseBaseRequest(_message.Message):
    __slots__ = ("case_base", "file")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    file: CaseBaseFile
    def __init__(self, case_base: _Optional[str] = ..., file: _Optional[_Union[CaseBaseFile, _Mapping]] = ...) -> None: ...

class UpdateCaseBaseResponse(_message.Message):
    __slots__ = ("summary",)
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    summary: CaseBaseSummary
    def __init__(self, summary: _Optional[_Union[CaseBaseSummary, _Mapping]] = ...) -> None: ...

class ReloadCaseBaseRequest(_message.Message):
    __slots__ = ("case_base",)
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    def __init__(self, case_base: _Optional[str] = ...) -> None: ...

class ReloadCaseBaseResponse(_message.Message):
    __slots__ = ("summary",)
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    summary: CaseBaseSummary
    def __init__(self, summary: _Optional[_Union[CaseBaseSummary, _Mapping]] = ...) -> None: ...

class DeleteCaseBaseRequest(_message.Message):
    __slots__ = ("case_base", "confirm")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    CONFIRM_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    confirm: bool
    def __init__(self, case_base: _Optional[str] = ..., confirm: _Optional[bool] = ...) -> None: ...

class DeleteCaseBaseResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AddCasesRequest(_message.Message):
    __slots__ = ("case_base", "cases")
    class Case(_message.Message):
        __slots__ = ("id", "plan_id", "situation", "certainty", "visits")
        ID_FIELD_NUMBER: _ClassVar[int]
        PLAN_ID_FIELD_NUMBER: _ClassVar[int]
        SITUATION_FIELD_NUMBER: _ClassVar[int]
        CERTAINTY_FIELD_NUMBER: _ClassVar[int]
        VISITS_FIELD_NUMBER: _ClassVar[int]
        id: str
        plan_id: str
        situation: _struct_pb2.Struct
        certainty: float
        visits: int
        def __init__(self, id: _Optional[str] = ..., plan_id: _Optional[str] = ..., situation: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., certainty: _Optional[float] = ..., visits: _Optional[int] = ...) -> None: ...
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    CASES_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    cases: _containers.RepeatedCompositeFieldContainer[AddCasesRequest.Case]
    def __init__(self, case_base: _Optional[str] = ..., cases: _Optional[_Iterable[_Union[AddCasesRequest.Case, _Mapping]]] = ...) -> None: ...

class AddCasesResponse(_message.Message):
    __slots__ = ("case_ids", "added")
    CASE_IDS_FIELD_NUMBER: _ClassVar[int]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    case_ids: _containers.RepeatedScalarFieldContainer[str]
    added: int
    def __init__(self, case_ids: _Optional[_Iterable[str]] = ..., added: _Optional[int] = ...) -> None: ...

class RetireCasesRequest(_message.Message):
    __slots__ = ("case_base", "case_ids", "confirm")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    CASE_IDS_FIELD_NUMBER: _ClassVar[int]
    CONFIRM_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    case_ids: _containers.RepeatedScalarFieldContainer[str]
    confirm: bool
    def __init__(self, case_base: _Optional[str] = ..., case_ids: _Optional[_Iterable[str]] = ..., confirm: _Optional[bool] = ...) -> None: ...

class RetireCasesResponse(_message.Message):
    __slots__ = ("retired",)
    RETIRED_FIELD_NUMBER: _ClassVar[int]
    retired: int
    def __init__(self, retired: _Optional[int] = ...) -> None: ...

class ResetPlanRequest(_message.Message):
    __slots__ = ("case_base", "plan_id", "confirm", "request_id")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PLAN_ID_FIELD_NUMBER: _ClassVar[int]
    CONFIRM_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    plan_id: str
    confirm: bool
    request_id: str
    def __init__(self, case_base: _Optional[str] = ..., plan_id: _Optional[str] = ..., confirm: _Optional[bool] = ..., request_id: _Optional[str] = ...) -> None: ...

class ResetPlanResponse(_message.Message):
    __slots__ = ("cases",)
    CASES_FIELD_NUMBER: _ClassVar[int]
    cases: int
    def __init__(self, cases: _Optional[int] = ...) -> None: ...

class ExportCaseBaseRequest(_message.Message):
    __slots__ = ("case_base", "page_token")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    page_token: str
    def __init__(self, case_base: _Optional[str] = ..., page_token: _Optional[str] = ...) -> None: ...

class ExportCaseBaseResponse(_message.Message):
    __slots__ = ("data", "next_page_token")
    DATA_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    next_page_token: str
    def __init__(self, data: _Optional[bytes] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class BackUpCaseBaseRequest(_message.Message):
    __slots__ = ("case_base", "page_token")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    page_token: str
    def __init__(self, case_base: _Optional[str] = ..., page_token: _Optional[str] = ...) -> None: ...

class BackUpCaseBaseResponse(_message.Message):
    __slots__ = ("data", "next_page_token")
    DATA_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    next_page_token: str
    def __init__(self, data: _Optional[bytes] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class RestoreCaseBaseRequest(_message.Message):
    __slots__ = ("case_base", "upload_id", "replace")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    UPLOAD_ID_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    upload_id: str
    replace: bool
    def __init__(self, case_base: _Optional[str] = ..., upload_id: _Optional[str] = ..., replace: _Optional[bool] = ...) -> None: ...

class RestoreCaseBaseResponse(_message.Message):
    __slots__ = ("summary",)
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    summary: CaseBaseSummary
    def __init__(self, summary: _Optional[_Union[CaseBaseSummary, _Mapping]] = ...) -> None: ...

class LearnPlansRequest(_message.Message):
    __slots__ = ("case_base", "traces", "domain", "page_token", "goal")
    class Trace(_message.Message):
        __slots__ = ("name", "text", "upload_id")
        NAME_FIELD_NUMBER: _ClassVar[int]
        TEXT_FIELD_NUMBER: _ClassVar[int]
        UPLOAD_ID_FIELD_NUMBER: _ClassVar[int]
        name: str
        text: str
        upload_id: str
        def __init__(self, name: _Optional[str] = ..., text: _Optional[str] = ..., upload_id: _Optional[str] = ...) -> None: ...
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    TRACES_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    traces: _containers.RepeatedCompositeFieldContainer[LearnPlansRequest.Trace]
    domain: CaseBaseFile
    page_token: str
    goal: str
    def __init__(self, case_base: _Optional[str] = ..., traces: _Optional[_Iterable[_Union[LearnPlansRequest.Trace, _Mapping]]] = ..., domain: _Optional[_Union[CaseBaseFile, _Mapping]] = ..., page_token: _Optional[str] = ..., goal: _Optional[str] = ...) -> None: ...

class LearnPlansResponse(_message.Message):
    __slots__ = ("data", "next_page_token", "matches", "repeats", "new_plans", "new_cases", "notes")
    DATA_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    REPEATS_FIELD_NUMBER: _ClassVar[int]
    NEW_PLANS_FIELD_NUMBER: _ClassVar[int]
    NEW_CASES_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    next_page_token: str
    matches: int
    repeats: int
    new_plans: int
    new_cases: int
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, data: _Optional[bytes] = ..., next_page_token: _Optional[str] = ..., matches: _Optional[int] = ..., repeats: _Optional[int] = ..., new_plans: _Optional[int] = ..., new_cases: _Optional[int] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...

class UploadRequest(_message.Message):
    __slots__ = ("case_base", "upload_id", "offset", "data")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    UPLOAD_ID_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    upload_id: str
    offset: int
    data: bytes
    def __init__(self, case_base: _Optional[str] = ..., upload_id: _Optional[str] = ..., offset: _Optional[int] = ..., data: _Optional[bytes] = ...) -> None: ...

class UploadResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Profile(_message.Message):
    __slots__ = ("name", "decisions")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    decisions: int
    def __init__(self, name: _Optional[str] = ..., decisions: _Optional[int] = ...) -> None: ...

class ListProfilesRequest(_message.Message):
    __slots__ = ("case_base", "page_size", "page_token")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    page_size: int
    page_token: str
    def __init__(self, case_base: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListProfilesResponse(_message.Message):
    __slots__ = ("profiles", "next_page_token")
    PROFILES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    profiles: _containers.RepeatedCompositeFieldContainer[Profile]
    next_page_token: str
    def __init__(self, profiles: _Optional[_Iterable[_Union[Profile, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ExportProfileRequest(_message.Message):
    __slots__ = ("case_base", "profile", "page_token")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    page_token: str
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ..., page_token: _Optional[str] = ...) -> None: ...

class ExportProfileResponse(_message.Message):
    __slots__ = ("profile", "corrections", "next_page_token", "data")
    class Correction(_message.Message):
        __slots__ = ("goal", "plan_id", "case_id", "situation", "amount", "evidence")
        GOAL_FIELD_NUMBER: _ClassVar[int]
        PLAN_ID_FIELD_NUMBER: _ClassVar[int]
        CASE_ID_FIELD_NUMBER: _ClassVar[int]
        SITUATION_FIELD_NUMBER: _ClassVar[int]
        AMOUNT_FIELD_NUMBER: _ClassVar[int]
        EVIDENCE_FIELD_NUMBER: _ClassVar[int]
        goal: str
        plan_id: str
        case_id: str
        situation: _struct_pb2.Struct
        amount: float
        evidence: float
        def __init__(self, goal: _Optional[str] = ..., plan_id: _Optional[str] = ..., case_id: _Optional[str] = ..., situation: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., amount: _Optional[float] = ..., evidence: _Optional[float] = ...) -> None: ...
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    CORRECTIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    profile: Profile
    corrections: _containers.RepeatedCompositeFieldContainer[ExportProfileResponse.Correction]
    next_page_token: str
    data: str
    def __init__(self, profile: _Optional[_Union[Profile, _Mapping]] = ..., corrections: _Optional[_Iterable[_Union[ExportProfileResponse.Correction, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., data: _Optional[str] = ...) -> None: ...

class ImportProfileRequest(_message.Message):
    __slots__ = ("case_base", "profile", "data")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    data: str
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ..., data: _Optional[str] = ...) -> None: ...

class ImportProfileResponse(_message.Message):
    __slots__ = ("profile",)
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    profile: Profile
    def __init__(self, profile: _Optional[_Union[Profile, _Mapping]] = ...) -> None: ...

class DeleteProfileRequest(_message.Message):
    __slots__ = ("case_base", "profile", "confirm")
    CASE_BASE_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    CONFIRM_FIELD_NUMBER: _ClassVar[int]
    case_base: str
    profile: str
    confirm: bool
    def __init__(self, case_base: _Optional[str] = ..., profile: _Optional[str] = ..., confirm: _Optional[bool] = ...) -> None: ...

class DeleteProfileResponse(_message.Message):
    __slots__ = ("deleted",)
    DELETED_FIELD_NUMBER: _ClassVar[int]
    deleted: bool
    def __init__(self, deleted: _Optional[bool] = ...) -> None: ...
