"""Deadlines, retries and headers, against a gRPC server that misbehaves on cue."""

import asyncio
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import trustme

import casemate
from casemate import wire

UNAVAILABLE = grpc.StatusCode.UNAVAILABLE
LATE = grpc.StatusCode.DEADLINE_EXCEEDED
HANG = object()


class Scripted:
    """Meets each call with the next of `faults`, and answers once they have run out."""

    def __init__(self, credentials=None):
        self.faults, self.calls, self.headers = [], [], []
        self.released = threading.Event()
        self.server = grpc.server(ThreadPoolExecutor(4))
        handlers = {name: self._handler(method) for name, method in wire.methods().items()}
        self.server.add_registered_method_handlers("casemate.v1.PlannerService", handlers)
        if credentials:
            self.address = f"localhost:{self.server.add_secure_port('127.0.0.1:0', credentials)}"
        else:
            self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def _handler(self, method):
        def handle(request, context):
            self.calls.append((method.name, request))
            self.headers.append(dict(context.invocation_metadata()))
            fault = self.faults.pop(0) if self.faults else None
            if fault is HANG:
                self.released.wait()
            elif isinstance(fault, dict):
                return fault
            elif fault:
                context.abort(fault, "as scripted")
            if method.name == "Batch":
                return {"results": [{kind: {} for kind in entry} for entry in request["operations"]]}
            return {"decision_id": "d"} if method.name == "RetrieveCase" else {}

        return grpc.unary_unary_rpc_method_handler(handle, method.decode_request, method.encode_response)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.released.set()
        self.server.stop(0).wait()


@pytest.fixture
def server():
    with Scripted() as scripted:
        yield scripted


@pytest.fixture
def nobody():
    """An address that is ours, and where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def test_a_retry_is_the_same_request_under_the_same_id(server):
    server.faults = [UNAVAILABLE, grpc.StatusCode.CANCELLED]
    with casemate.connect(server.address) as planner:
        match = planner.episode()
        assert match.retrieve("Attack").id == "d"
        match.retrieve("Attack")
    first, second, third, next_call = server.calls
    assert first == second == third
    assert first[1]["request_id"] != next_call[1]["request_id"]


def test_asyncio_retries_alike(server):
    async def play():
        async with casemate.connect_async(server.address) as planner:
            return await planner.episode().retrieve("Attack")

    server.faults = [UNAVAILABLE]
    assert asyncio.run(play()).id == "d"
    first, second = server.calls
    assert first == second and first[1]["request_id"]


def test_every_operation_of_a_retried_batch_keeps_its_id(server):
    server.faults = [UNAVAILABLE]
    with casemate.connect(server.address) as planner, planner.batch() as batch:
        match = planner.episode()
        batch.add(match.retrieve, "Attack")
        batch.add(match.end, 1.0)
    first, second = server.calls
    assert first == second
    assert len({call["request_id"] for entry in first[1]["operations"] for call in entry.values()}) == 2


@pytest.mark.parametrize("fault", [casemate.NotFound, casemate.ResourceExhausted, casemate.Unauthenticated])
def test_a_refusal_is_raised_by_name_and_not_retried(server, fault):
    server.faults = [grpc.StatusCode[fault.code]]
    with casemate.connect(server.address) as planner, pytest.raises(fault, match=r"^as scripted$"):
        planner.snapshot()
    assert len(server.calls) == 1


def test_a_code_without_an_exception_of_its_own_is_named(server):
    server.faults = [grpc.StatusCode.UNIMPLEMENTED]
    with casemate.connect(server.address) as planner:  # noqa: SIM117
        with pytest.raises(casemate.CasemateError, match="UNIMPLEMENTED"):
            planner.snapshot()


def test_repeating_a_call_that_timed_out_is_a_resend(server):
    server.faults = [HANG]
    with casemate.connect(server.address, timeout=2) as planner:
        match = planner.episode()
        with pytest.raises(casemate.DeadlineExceeded, match="within 2 s"):
            match.retrieve("Attack", {"knights": 6})
        match.retrieve("Attack", {"knights": 6})
    assert server.calls[0] == server.calls[1]


def test_repeating_a_call_that_asyncio_cancelled_is_a_resend(server):
    async def play():
        async with casemate.connect_async(server.address, timeout=120) as planner:
            match = planner.episode()
            call = asyncio.create_task(match.retrieve("Attack"))
            while not server.calls or server.faults:
                await asyncio.sleep(0.01)
            call.cancel()
            with pytest.raises(asyncio.CancelledError):
                await call
            await match.retrieve("Attack")

    server.faults = [HANG]
    asyncio.run(play())
    assert server.calls[0] == server.calls[1]


def test_leaving_the_block_resends_an_end_that_timed_out(server):
    server.faults = [None, HANG]
    with casemate.connect(server.address, timeout=2) as planner, planner.episode() as match:
        match.retrieve("Attack")
        with pytest.raises(casemate.DeadlineExceeded):
            match.end(final_reward=1)
    assert server.calls[1] == server.calls[2]
    assert server.calls[2][1]["final_reward"] == 1


def test_an_exception_truncates_and_is_not_hidden_by_a_failed_end(server):
    server.faults = [None, grpc.StatusCode.INTERNAL]
    with casemate.connect(server.address) as planner, pytest.raises(KeyError), planner.episode() as match:
        match.retrieve("Attack")
        raise KeyError
    assert server.calls[1][1]["truncated"]


def test_a_snapshot_starts_again_after_a_stale_page_token(server):
    old, new = {"cases": [{"id": "old"}], "next_page_token": "t"}, {"cases": [{"id": "new"}]}
    server.faults = [old, grpc.StatusCode.ABORTED, new]
    with casemate.connect(server.address) as planner:
        assert [case.id for case in planner.snapshot().cases] == ["new"]


def test_a_server_that_is_down_gives_a_clear_error(nobody):
    with casemate.connect(nobody, timeout=0.5) as planner:  # noqa: SIM117
        with pytest.raises((casemate.Unavailable, casemate.DeadlineExceeded), match=nobody):
            planner.episode().retrieve("Attack")


def test_a_server_that_is_down_does_not_stop_the_frames(nobody):
    async def play():
        async with casemate.connect_async(nobody, timeout=1) as planner:
            call, frames = asyncio.create_task(planner.episode().retrieve("Attack")), 0
            while not call.done():
                await asyncio.sleep(0)
                frames += 1
            return call.exception(), frames

    error, frames = asyncio.run(play())
    assert isinstance(error, (casemate.Unavailable, casemate.DeadlineExceeded))
    assert frames > 100


def test_the_token_and_the_case_base_go_as_headers(server):
    with casemate.connect(server.address, case_base="orcs é", token="secret\n") as planner:
        planner.snapshot()
    assert server.headers[0]["authorization"] == "Bearer secret"
    assert server.headers[0]["casemate-case-base"] == "orcs%20%C3%A9"


def test_tls_trusts_the_given_root_and_no_stranger(tmp_path):
    authority, certificate = trustme.CA(), tmp_path / "certificate.pem"
    authority.cert_pem.write_to_path(certificate)
    issued = authority.issue_cert("localhost", "127.0.0.1")
    pair = issued.private_key_pem.bytes(), issued.cert_chain_pems[0].bytes()
    with Scripted(grpc.ssl_server_credentials([pair])) as server:
        with casemate.connect(server.address, root_certificates=certificate) as planner:
            assert planner.snapshot().cases == []
        with casemate.connect(server.address, tls=True, timeout=0.5) as planner:  # noqa: SIM117
            with pytest.raises((casemate.Unavailable, casemate.DeadlineExceeded)):
                planner.snapshot()
        assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("secure", "tls", "cause"),
    [(True, False, "tls=True"), (True, True, "CERTIFICATE_VERIFY_FAILED"), (False, True, "handshake")],
)
def test_a_refusal_at_one_address_of_localhost_hides_no_mismatch_of_tls_at_the_other(secure, tls, cause):
    issued = trustme.CA().issue_cert("localhost")
    pair = issued.private_key_pem.bytes(), issued.cert_chain_pems[0].bytes()
    with Scripted(grpc.ssl_server_credentials([pair]) if secure else None) as server:
        address = server.address.replace("127.0.0.1", "localhost")
        with casemate.connect(address, tls=tls, timeout=1) as planner:  # noqa: SIM117
            with pytest.raises((casemate.Unavailable, casemate.DeadlineExceeded), match=cause):
                planner.snapshot()


@pytest.mark.parametrize(
    ("address", "options", "secure"),
    [
        ("planner.example:443", {"token": "t"}, True),
        ("planner.example:443", {"token": "t", "tls": False}, False),
        ("planner.example:443", {}, False),
        ("[::1]:443", {"token": "t"}, False),
    ],
)
def test_a_token_leaves_this_machine_only_under_tls(monkeypatch, address, options, secure):
    opened = []
    monkeypatch.setattr(grpc, "secure_channel", lambda *_: opened.append(True))
    monkeypatch.setattr(grpc, "insecure_channel", lambda *_: opened.append(False))
    casemate.connect(address, **options)
    assert opened == [secure]


def ends(server):
    return [request for name, request in server.calls if name == "EndEpisode"]


def test_a_match_with_an_unanswered_retrieval_ends_as_truncated(server):
    server.faults = [LATE]
    with casemate.connect(server.address) as planner, planner.episode() as match:
        with pytest.raises(casemate.DeadlineExceeded):
            match.retrieve("Attack")
        assert match.end(-1).truncated
    [end] = ends(server)
    assert end["truncated"] and "final_reward" not in end


def test_so_does_one_with_an_unanswered_batch_or_report(server):
    server.faults = [LATE, None, None, LATE]
    with casemate.connect(server.address) as planner:
        match = planner.episode()
        with pytest.raises(casemate.DeadlineExceeded), planner.batch() as batch:
            batch.add(match.retrieve, "Attack")
        match.end(-1)
        match = planner.episode()
        with pytest.raises(casemate.DeadlineExceeded):
            match.retrieve("Attack").cancelled()
        match.end(-1)
    assert [end.get("truncated") for end in ends(server)] == [True, True]


def test_a_match_keeps_its_result_once_every_call_has_been_repeated(server):
    server.faults = [LATE, None, LATE, None, LATE]
    with casemate.connect(server.address) as planner, planner.episode() as match:
        batch = planner.batch()
        batch.add(match.retrieve, "Defend")
        for call in batch.send, lambda: match.retrieve("Attack"):
            with pytest.raises(casemate.DeadlineExceeded):
                call()
            decision = call()
        with pytest.raises(casemate.DeadlineExceeded):
            decision.succeeded()
        decision.succeeded()
        assert not match.end(1).truncated
    assert ends(server)[0]["final_reward"] == 1


def test_two_squads_that_time_out_together_each_resend_their_own_call(server):
    async def play():
        async with casemate.connect_async(server.address) as planner, planner.episode() as match:
            for _ in range(2):
                asking = [match.retrieve("Attack", agent_id=squad) for squad in ("north", "south")]
                await asyncio.gather(*asking, return_exceptions=True)
            await match.end(1)

    server.faults = [LATE, LATE]
    asyncio.run(play())
    asked = [(request["agent_id"], request["request_id"]) for _, request in server.calls[:4]]
    assert len(set(asked)) == 2
    assert ends(server)[0]["final_reward"] == 1


def test_the_next_tick_brings_the_orders_of_one_that_got_no_answer(server):
    scout, chop, attack = ({"id": name, "action": name} for name in ("scout", "chop", "attack"))
    server.faults = [LATE, {"start": [scout, chop]}, {"stop": ["chop"], "start": [attack]}]
    with casemate.connect(server.address) as planner, planner.episode() as match:
        with pytest.raises(casemate.DeadlineExceeded):
            match.advance("Raid", time=1)
        tick = match.advance("Raid", time=2)
        assert not match.end(1).truncated
    assert ([action.id for action in tick.start], tick.stop) == (["scout", "attack"], [])
    assert server.calls[0] == server.calls[1] != server.calls[2]


def test_an_async_planner_serves_one_event_loop_after_another(server):
    async def cancelled():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(planner.snapshot(), 0.05)

    planner = casemate.connect_async(server.address)
    assert asyncio.run(planner.episode().retrieve("Attack")).id == "d"
    server.faults = [HANG]
    asyncio.run(cancelled())
    server.faults = []
    assert asyncio.run(planner.episode().retrieve("Attack")).id == "d"
    asyncio.run(planner.close())
    with pytest.raises(casemate.FailedPrecondition, match="closed"):
        asyncio.run(planner.episode().retrieve("Attack", baseline="rush"))


def test_the_same_question_after_a_fallback_is_a_new_one(server):
    server.faults = [LATE]
    with casemate.connect(server.address) as planner, planner.episode() as match:
        first, second = (match.retrieve("Attack", baseline="rush") for _ in range(2))
        assert match.end(1).truncated
    assert (first.is_fallback, first.plan.id, first.probability) == (True, "rush", None)
    assert not second.is_fallback
    assert server.calls[0][1]["request_id"] != server.calls[1][1]["request_id"]


def test_a_game_on_its_fallback_gives_each_call_one_try_until_the_server_is_back(server):
    server.faults = [LATE, UNAVAILABLE, None, UNAVAILABLE]
    with casemate.connect(server.address, timeout=60) as planner:
        match = planner.episode()
        asked = [match.retrieve("Attack", baseline="rush").is_fallback for _ in range(4)]
    assert (asked, len(server.calls)) == ([True, True, False, False], 5)


def test_a_batch_falls_back_too(server):
    server.faults = [LATE]
    with casemate.connect(server.address) as planner, planner.episode() as match:
        with planner.batch() as batch:
            asked = batch.add(match.retrieve, "Attack", baseline="rush")
        assert asked.result().is_fallback
        asked.result().succeeded(end_episode=True)
    assert [name for name, _ in server.calls] == ["Batch", "EndEpisode"]
    assert ends(server)[0]["truncated"]


def test_the_client_loads_neither_numpy_nor_the_server(server):
    script = (
        "import sys, casemate; assert 'grpc' not in sys.modules;"
        f"casemate.connect('{server.address}').snapshot();"
        "assert not {'numpy', 'casemate_server'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
