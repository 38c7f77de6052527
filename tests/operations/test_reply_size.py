"""No call takes effect and then fails to reach a gRPC client with default settings."""

import grpc
import pytest

from casemate import wire
from casemate_server import limits

ASK = {"goal": "g", "episode_id": "e"}


def plain_client(server):
    def call(name, request):
        method = wire.method(name)
        with grpc.insecure_channel(server.address) as channel:
            return method.decode_response(channel.unary_unary(method.path)(method.encode_request(request)))

    return call


def decisions(call):
    return call("GetCaseBase", {})["summary"].get("decisions", 0)


@pytest.mark.parametrize("args", [{"path": [1] * 20_000}, {"speech": "x" * 2_000}], ids=["numbers", "text"])
def test_a_batch_stops_where_its_reply_is_full(host, args):
    call = plain_client(host({"plans": {"p": {"goal": "g", "steps": [{"action": "go", "args": args}]}}}))
    operations = [{"retrieve_case": ASK | {"episode_id": str(n)}} for n in range(limits.BATCH_OPERATIONS)]
    results = call("Batch", {"operations": operations})["results"]
    done = sum("retrieve_case" in result for result in results)
    assert len(results) == len(operations) and 10 < done == decisions(call) < len(operations)
    assert {result["error"]["code"] for result in results[done:]} == {"RESOURCE_EXHAUSTED"}
    assert len(wire.method("Batch").encode_response({"results": results[:done]})) > 3 << 20


def test_refusals_count_toward_a_reply(host):
    goals = {
        f"p{n}": {"goal": "g", "requires": {"s": ["x" * 100 + str(k) for k in range(9)]}} for n in range(6)
    }
    call = plain_client(host({"features": {"s": {"type": "symbol"}}, "plans": goals}))
    asked = {"retrieve_case": ASK | {"situation": {"s": "other"}}}
    results = call("Batch", {"operations": [asked] * limits.BATCH_OPERATIONS})["results"]
    assert [results[at]["error"]["code"] for at in (0, -1)] == ["FAILED_PRECONDITION", "RESOURCE_EXHAUSTED"]


@pytest.mark.parametrize("frozen", [False, True])
def test_an_explanation_that_cannot_arrive_is_refused_and_changes_nothing(host, frozen):
    call = plain_client(host({"plans": {f"{n:0250}": {"goal": "g"} for n in range(15_000)}}))
    with pytest.raises(grpc.RpcError, match="leave out `explain`"):
        call("RetrieveCase", ASK | {"explain": True, "frozen": frozen})
    assert decisions(call) == 0
    assert call("RetrieveCase", ASK)["decision_id"].startswith("1-")
