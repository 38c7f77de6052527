"""The one path of play. A single call is a batch of one: decode, run all or nothing, and reply."""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from casemate.errors import CasemateError, InvalidArgument, ResourceExhausted
from casemate_server import limits
from casemate_server.execution.trees import Trees
from casemate_server.execution.world_state import Needs
from casemate_server.messages import (
    AdvanceRequest,
    EndEpisodeRequest,
    ReportOutcomeRequest,
    RetrieveCaseRequest,
)
from casemate_server.messages import Message as Typed
from casemate_server.names import quoted
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Context, Message, decode
from casemate_server.service.replies import ReplyFull, ResponseBudget

log = logging.getLogger(__name__)


class Operation(NamedTuple):
    method: str
    request: type[Typed]
    handler: Callable[[Planner], Callable[[Any, Context], Typed]]


# By their field in a batch. None needs more than the play role.
OPERATIONS = {
    "retrieve_case": Operation("RetrieveCase", RetrieveCaseRequest, lambda it: it.retrieving.retrieve),
    "report_outcome": Operation("ReportOutcome", ReportOutcomeRequest, lambda it: it.reporting.report),
    "end_episode": Operation("EndEpisode", EndEpisodeRequest, lambda it: it.reporting.end_episode),
    "advance": Operation("Advance", AdvanceRequest, lambda it: it.layer(Trees).advance),
}
_BY_METHOD = {operation.method: operation for operation in OPERATIONS.values()}


def play(planner: Planner, method: str, request: Message, context: Context, sent: bool) -> Message:
    """A reply that is to be `sent` must fit in a message."""
    budget = ResponseBudget() if sent else None
    if method != "Batch":
        return _run(planner, _BY_METHOD[method], request, context, budget)
    operations, results = operations_of(request), list[Message]()
    try:
        for operation in operations:
            results.append(_result(planner, operation, context, budget))
    except ReplyFull as full:
        results.append({"error": {"code": full.code, "message": str(full)}})
        # Those after it may count on it, so none of them runs.
        unrun = {"code": full.code, "message": "not run: the reply is full; send it again"}
        results += [{"error": unrun}] * (len(operations) - len(results))
    return {"results": results}


def operations_of(batch: Message) -> list[Message]:
    operations: list[Message] = batch.get("operations", [])
    if len(operations) > limits.BATCH_OPERATIONS:
        raise ResourceExhausted(f"a batch has at most {limits.BATCH_OPERATIONS:,} operations")
    return operations


def _run(
    planner: Planner, operation: Operation, message: Message, context: Context, budget: ResponseBudget | None
) -> Message:
    request, handler = decode(message, operation.request), operation.handler(planner)

    def answer() -> Message:
        response: Message = msgspec.to_builtins(handler(request, context))
        if budget:
            budget.spend(operation.method, response)
        return response

    try:
        # A frozen retrieval is a read, so it sets off no writes.
        return planner.change(answer, tidy=not (isinstance(request, RetrieveCaseRequest) and request.frozen))
    except Needs as needs:
        return {"needs": needs.names}


def _result(planner: Planner, operation: Message, context: Context, budget: ResponseBudget | None) -> Message:
    """Each of a batch's operations succeeds or fails by itself."""
    try:
        if len(operation) != 1 or next(iter(operation)) not in OPERATIONS:
            raise InvalidArgument(f"an operation has exactly one of {', '.join(OPERATIONS)}")
        [(kind, request)] = operation.items()
        if (named := request.get("case_base")) and named != planner.case_base.definition.name:
            raise InvalidArgument(f"case_base: {quoted(named)} is not the batch's")
        return {kind: _run(planner, OPERATIONS[kind], request, context, budget)}
    except ReplyFull:
        raise
    except CasemateError as error:
        code, message = error.code, str(error)
    except Exception:
        # The operations before it stand, so their results must still be returned.
        log.exception("an operation in a batch failed")
        code, message = CasemateError.code, "internal error; see the server's log"
    if budget:
        budget.take(len(code) + len(message.encode(errors="replace")))
    return {"error": {"code": code, "message": message}}
