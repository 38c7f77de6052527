"""The Casemate client: ask which plan to use for a goal, and say how it went.

with casemate.connect("localhost:50051") as planner, planner.episode() as match:
    decision = match.retrieve("BuildArmy", {"enemy_defense": "towers"})
    decision.succeeded(case_reward=0.1)
    match.end(final_reward=1.0)
"""

import os
from typing import TypedDict, Unpack

from casemate.batches import AsyncBatch, Batch, Pending
from casemate.decisions import AsyncDecision, Decision
from casemate.episodes import AsyncEpisode, Episode
from casemate.errors import (
    Aborted,
    AlreadyExists,
    CasemateError,
    DeadlineExceeded,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
)
from casemate.fallbacks import Opponent
from casemate.planners import AsyncPlanner, Planner
from casemate.traces import TraceRecorder
from casemate.trees import Action, Tick, Tree, TreeNode, finished
from casemate.views import (
    Candidate,
    Case,
    Correction,
    Ending,
    Excluded,
    ExpectedAction,
    Explanation,
    ExportedProfile,
    Plan,
    Profile,
    Report,
    Revision,
    Snapshot,
)

__all__ = [
    "Aborted",
    "Action",
    "AlreadyExists",
    "AsyncBatch",
    "AsyncDecision",
    "AsyncEpisode",
    "AsyncPlanner",
    "Batch",
    "Candidate",
    "Case",
    "CasemateError",
    "Correction",
    "DeadlineExceeded",
    "Decision",
    "Ending",
    "Episode",
    "Excluded",
    "ExpectedAction",
    "Explanation",
    "ExportedProfile",
    "FailedPrecondition",
    "InvalidArgument",
    "NotFound",
    "Opponent",
    "Pending",
    "PermissionDenied",
    "Plan",
    "Planner",
    "Profile",
    "Report",
    "ResourceExhausted",
    "Revision",
    "Snapshot",
    "Tick",
    "TraceRecorder",
    "Tree",
    "TreeNode",
    "Unauthenticated",
    "Unavailable",
    "connect",
    "connect_async",
    "finished",
]

DEFAULT_ADDRESS = "localhost:50051"


class ConnectionOptions(TypedDict, total=False):
    timeout: float
    token: str | None
    tls: bool | None
    root_certificates: str | os.PathLike[str] | bytes | None


def connect(
    address: str = DEFAULT_ADDRESS, case_base: str = "", **options: Unpack[ConnectionOptions]
) -> Planner:
    """A client of the server at HOST:PORT. It connects at its first call, and again when it must.

    Args:
        case_base: Its name. Empty: the server's default.
        timeout: Seconds that one call may take, retries included. The default is 10.
        token: Sent with every call, as a bearer token.
        tls: On by default with `root_certificates`, or when a token would leave this machine.
        root_certificates: A PEM file, or its bytes, to trust in place of the usual authorities.
    """
    from casemate.remote import GrpcTransport

    return Planner(GrpcTransport(address, **options), case_base)


def connect_async(
    address: str = DEFAULT_ADDRESS, case_base: str = "", **options: Unpack[ConnectionOptions]
) -> AsyncPlanner:
    """As `connect`, for asyncio: use `async with`, and await every call."""
    from casemate.remote import AsyncGrpcTransport

    return AsyncPlanner(AsyncGrpcTransport(address, **options), case_base)
