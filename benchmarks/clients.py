"""Times one call and one batch through each client, against a real server with its store on disk.

Every call is a learning RetrieveCase on the Wargus case base. Each figure is the median of the rounds
after the first. A client whose toolchain is missing is left out.
"""

import argparse
import json
import shutil
import statistics
import sys
import time

from benchmarks.reporting import heading, row
from benchmarks.speed.workload import scratch, serve
from tests.clients import toolchains

import casemate
from casemate_server.formats import files

BATCH = 32
CALL = {"call": "retrieve", "goal": "BuildArmy", "situation": {"enemy_defense": "towers"}}


def drivers(folder):
    """Each client's name, transport and command. Every command reads the same file."""
    if (cmake := shutil.which("cmake")) and shutil.which("grpc_cpp_plugin"):
        yield "C++", "grpc", [toolchains.cpp(cmake) / "driver"]
    if dotnet := shutil.which("dotnet"):
        yield "C#", "http", [dotnet, toolchains.csharp(dotnet) / "Driver/release_net8.0/Driver.dll", "pool"]
    if npm := shutil.which("npm"):
        node = [shutil.which("node"), toolchains.typescript(npm) / "test/node.js"]
        yield "TypeScript", "http", [*node, "connect"]
        yield "TypeScript", "grpc", [*node, "grpc"]
    if godot := shutil.which("godot"):
        yield "Godot", "http", [*toolchains.godot(godot, folder), "test/driver.gd", "--"]


def through_driver(command, url, path, frames, size, rounds):
    client = {"url": url, "case_base": "wargus", "token": "", "timeout": 30}
    scenario = {"name": "timed", "client": client, "episode": {}, "frames": [[CALL] * size] * frames}
    path.write_text(json.dumps([scenario] * rounds))
    lines = toolchains.lines_of(toolchains.run(*command, path))
    if failed := [result for line in lines for result in line["results"] if "error" in result]:
        sys.exit(f"{command}: {failed[0]}")
    return [line["seconds"] for line in lines]


def through_python(address, frames, size, rounds):
    for _ in range(rounds):
        with casemate.connect(address, case_base="wargus") as planner, planner.episode() as match:
            start = time.perf_counter()
            for _ in range(frames):
                if size == 1:
                    match.retrieve(CALL["goal"], CALL["situation"])
                    continue
                with planner.batch() as batch:
                    pending = [
                        batch.add(match.retrieve, CALL["goal"], CALL["situation"]) for _ in range(size)
                    ]
                for each in pending:
                    each.result()
            yield time.perf_counter() - start


def measure(calls, rounds):
    with scratch() as home, serve(files.bundled("wargus"), home / "data") as process:
        server, folder = process.ready, home / "project"
        clients = [("Python", "grpc", None), *drivers(folder)]
        folder.mkdir(exist_ok=True)
        for name, transport, command in clients:
            url = f"http://{server['address']}" if transport == "grpc" else server["url"]
            figures = {"client": name, "speaks": "gRPC" if transport == "grpc" else "JSON"}
            for key, size in ("call_us", 1), ("batch_us", BATCH):
                shape = (max(1, calls // size), size, rounds + 1)
                if command is None:
                    seconds = list(through_python(server["address"], *shape))
                else:
                    seconds = through_driver(command, url, folder / "scenarios.json", *shape)
                figures[key] = round(statistics.median(seconds[1:]) / shape[0] * 1e6)
            yield figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=320, help="in one round, which is one episode")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    rows = list(measure(options.calls, options.rounds))
    if options.json:
        print(json.dumps({"batch_size": BATCH, "clients": rows}))
        return
    heading("client", "speaks", "one call, µs", f"a batch of {BATCH}, µs")
    for figures in rows:
        row(*figures.values())


if __name__ == "__main__":
    main()
