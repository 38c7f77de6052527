"""Floods a server with calls, and checks its health from another process: `python -m benchmarks.overload`."""

import argparse
import multiprocessing
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import grpc
from benchmarks.speed.workload import scratch, serve
from grpc_health.v1 import health_pb2, health_pb2_grpc

from casemate import wire
from casemate_server.formats import files


def flood(address: str, calls: int, operations: int) -> Counter[str]:
    """Sends every call before it waits for any."""
    method = wire.method("Batch")
    asked = {"retrieve_case": {"goal": "BuildArmy", "situation": {"enemy_defense": "towers"}, "frozen": True}}
    request = method.encode_request({"operations": [asked] * operations})
    with grpc.insecure_channel(address) as channel:
        stub = channel.unary_unary(method.path)
        started = time.perf_counter()
        sent = [stub.future(request, timeout=120) for _ in range(calls)]
        print(f"Sent in {time.perf_counter() - started:.1f} s")
        return Counter(call.code().name for call in sent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000)
    parser.add_argument("--operations", type=int, default=16, help="in each call")
    options = parser.parse_args()
    with (
        scratch() as data,
        serve(files.bundled("wargus"), data) as server,
        grpc.insecure_channel(server.ready["address"]) as channel,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as games,
    ):
        started, waits = time.perf_counter(), []
        codes = games.submit(flood, server.ready["address"], options.calls, options.operations)
        while not codes.done():
            asked = time.perf_counter()
            health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=60)
            waits.append(time.perf_counter() - asked)
            time.sleep(0.1)
    waits.sort()
    print(f"{options.calls:,} calls in {time.perf_counter() - started:.1f} s: {dict(codes.result())}")
    print(f"{len(waits)} health checks: median {waits[len(waits) // 2]:.3f} s, longest {waits[-1]:.3f} s")


if __name__ == "__main__":
    main()
