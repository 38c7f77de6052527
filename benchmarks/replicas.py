"""What one replica on PostgreSQL can serve, and how long a takeover takes: `python -m benchmarks.replicas`.

It starts PostgreSQL, three replicas and nginx on this machine. They and the clients share its cores, so
capacity is also given for each second of the owner's own processor time.
"""

import argparse
import itertools
import json
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
from benchmarks.reporting import heading, row
from benchmarks.speed import workload

import casemate

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("tests", "tests/operations")]
from forked_servers import Forked
from histories import Players, case_base_files, check_at
from nginx_proxy import Nginx
from postgres_server import Postgres, initdb

SITUATIONS = workload.situations(workload.points(1_000, seed=2))


def play(address, batch, seconds):
    """The number of decisions that were made and reported, in matches of ten."""
    deadline, situations = time.monotonic() + seconds, itertools.cycle(SITUATIONS)
    with casemate.connect(address, case_base="speed", timeout=60) as planner:

        def send(kind, method, requests):
            if batch == 1:
                return [planner.call(method, *requests)]
            results = planner.call("Batch", {"operations": [{kind: each} for each in requests]})["results"]
            return [result[kind] for result in results]

        turn = 0
        while time.monotonic() < deadline:
            turn += 1
            asked = [
                {"episode_id": f"{deadline}/{n}", "goal": "G", "situation": next(situations)}
                for n in range(batch)
            ]
            reports = [
                {
                    "decision_id": decision["decision_id"],
                    "outcome": "OUTCOME_SUCCEEDED",
                    "case_reward": workload.reward(decision["plan"]["id"], request["situation"]),
                    "end_episode": turn % 10 == 0,
                }
                for request, decision in zip(asked, send("retrieve_case", "RetrieveCase", asked), strict=True)
            ]
            send("report_outcome", "ReportOutcome", reports)
    return turn * batch


def processor_seconds(server):
    return sum(psutil.Process(server.process.pid).cpu_times()[:2])


def capacity(owner, other, postgres, url, seconds):
    def logged():
        return float(postgres.run(url, "SELECT pg_current_wal_lsn() - '0/0'")[0][0])

    heading("calls", "decisions a second", "for each of the owner's seconds", "log bytes a decision")
    for label, target, clients, batch in [
        ("single, 16 clients", owner, 16, 1),
        ("batches of 64, 4 clients", owner, 4, 64),
        ("single, 16 clients, all forwarded", other, 16, 1),
    ]:
        started, used, written = time.monotonic(), processor_seconds(owner), logged()
        with ThreadPoolExecutor(clients) as pool:
            done = sum(pool.map(play, [target.address] * clients, [batch] * clients, [seconds] * clients))
        rates = done / (time.monotonic() - started), done / (processor_seconds(owner) - used)
        row(label, *(f"{each:,.0f}" for each in (*rates, (logged() - written) / done)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="for each capacity figure, under 10")
    parser.add_argument("--kills", type=int, default=3)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder, postgres = (
            stack.enter_context(workload.scratch()),
            stack.enter_context(closing(Postgres(initdb()))),
        )
        (folder / "speed.json").write_text(json.dumps(workload.case_base(workload.points(1_000, seed=1))))
        url, paths = postgres.new_store(), [*case_base_files(folder), folder / "speed.json"]
        servers = [Forked(folder / str(number), *paths, "--store", url) for number in range(3)]
        for server in servers:
            stack.callback(server.kill)
            server.start()
        play(servers[0].address, 64, 1)
        capacity(servers[0], servers[1], postgres, url, options.seconds)

        proxy = stack.enter_context(closing(Nginx(shutil.which("nginx"), folder, servers)))
        heading("the owner, under load behind nginx", "seconds until a new call is answered")
        with Players(lambda: proxy.address, count=8, timeout=10) as players:
            for fault in [*[signal.SIGKILL] * options.kills, signal.SIGTERM, signal.SIGSTOP]:
                players.progress(100)
                [(address,)] = postgres.run(
                    url, "SELECT address FROM casemate_case_bases WHERE name = 'default'"
                )
                [owner] = [server for server in servers if server.address == address]
                owner.signal(fault)
                struck = time.monotonic()
                if fault == signal.SIGTERM:
                    owner.process.join()
                players.progress(1)
                row(fault.name, f"{time.monotonic() - struck:.1f}")
                owner.kill()
                owner.start(same_ports=True)
        check_at(proxy, players)
        print(f"\nAll {len(players.history):,} calls fit the model: nothing was lost or doubled.")


if __name__ == "__main__":
    main()
