"""Times Casemate and its peers side by side: python -m benchmarks.speed [PART...] [--seed N]."""

import argparse

from benchmarks.speed import embedded, remote, start
from benchmarks.speed.workload import heading

PEERS = {
    "cbrkit": embedded.against_cbrkit,
    "faiss": embedded.against_faiss,
    "vw": embedded.against_vowpal_wabbit,
    "floor": remote.against_the_floor,
    "start": start.against_python,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PEERS)}; by default all")
parser.add_argument("--seed", type=int, default=0, help="draws the cases and the situations")
arguments = parser.parse_args()
for unknown in set(arguments.parts) - PEERS.keys():
    parser.error(f"unknown part {unknown}")

heading("what", "Casemate", "beside", "ratio")
for name in arguments.parts or PEERS:
    PEERS[name](arguments.seed)
