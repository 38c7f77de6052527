"""What the checks and counters add to a call over a transport: `python -m benchmarks.access_checks`."""

import logging
import time
import timeit
from contextlib import closing

from casemate import wire
from casemate_server.access.keys import Keys
from casemate_server.access.tokens import Gate, mint
from casemate_server.service.service import Service
from casemate_server.transport.dispatch import Dispatcher
from casemate_server.transport.threads import CallThreads

KEY = "k" * 32


class Idle(Service):
    """Admits a call as usual, and plans nothing."""

    def planner(self, name):
        return self

    def run(self, *arguments):
        return {}


def microseconds(call) -> float:
    return min(timeit.repeat(call, number=2_000, repeat=15)) / 2_000 * 1e6


def main() -> None:
    logging.disable()
    method = wire.method("RetrieveCase")
    request = method.encode_request({"episode_id": "match", "goal": "Win"})
    bare = microseconds(lambda: method.decode_request(request))
    gate = Gate(Keys({"signing-key": KEY, "play-token": "p" * 32}))
    bound = mint(KEY, case_base="duel", profile="alice", rate=1e9)
    for name, token in {
        "no token": None,
        "the play token": "p" * 32,
        "a bound token with a rate": bound,
    }.items():
        with closing(Idle(None)) as service, closing(CallThreads(1)) as threads:
            dispatcher = Dispatcher(service, threads, gate if token else None)

            def call(dispatcher=dispatcher, headers={"authorization": f"Bearer {token}"}):  # noqa: B006
                player = dispatcher.admit(headers)
                started = time.perf_counter()
                dispatcher.answer(method, request, headers)
                dispatcher.finished("grpc", method, started)
                dispatcher.threads.release(player)

            print(f"{name}: {microseconds(call) - bare:.1f} µs")


if __name__ == "__main__":
    main()
