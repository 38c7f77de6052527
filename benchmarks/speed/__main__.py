"""Times Casemate and its peers side by side: python -m benchmarks.speed [PART...] [--seed N]."""

import argparse

from benchmarks.reporting import heading
from benchmarks.speed import embedded, growth, load, million, pauses, remote, shapes, start

# These share one table.
PEERS = {
    "cbrkit": embedded.against_cbrkit,
    "faiss": embedded.against_faiss,
    "vw": embedded.against_vowpal_wabbit,
    "floor": remote.against_the_floor,
    "start": start.against_python,
}
PARTS = PEERS | {
    "load": load.at_half_capacity,
    "shapes": shapes.at_two_sizes,
    "growth": growth.in_every_shape,
    "pauses": pauses.during_each_job,
    "million": million.a_million_cases,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--seed", type=int, default=0, help="draws the cases and the situations")
    parser.add_argument("--shrink", type=int, default=1, help="divides the sizes, for a quick look")
    arguments = parser.parse_args()
    for unknown in set(arguments.parts) - PARTS.keys():
        parser.error(f"unknown part {unknown}")
    chosen = [name for name in PARTS if name in (arguments.parts or PARTS)]
    if chosen[0] in PEERS:
        heading("what", "Casemate", "beside", "ratio")
    for name in chosen:
        PARTS[name](arguments.seed, arguments.shrink)
