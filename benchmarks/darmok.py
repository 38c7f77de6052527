"""The paper's central claim, on microRTS: plans learned from demonstrations play better with revision.

It records the engine's eight scripts playing each other, learns a case base from those traces and the
declared goals and actions alone, and plays the hard pool through Advance. A score is the mean over games,
with a half for a draw.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from benchmarks.reporting import heading, row

from casemate_games.microrts.arena import ENGINE_SCRIPTS, POOL_MAPS, POOL_OPPONENTS, Arena, games
from casemate_server import acquisition
from casemate_server.acquisition.domain import Domain
from casemate_server.acquisition.lines import Trace
from casemate_server.formats import files, writing
from casemate_server.transport.local import local_server

DOMAIN = files.bundled("microrts").parent / "domains" / "microrts.yaml"
POOL = games()
# Other layouts of the pool's two sizes, which are neither demonstrated nor trained on.
NEW_MAPS = games(
    [f"basesWorkers{size}{layout}" for size in ("16x16", "24x24") for layout in "EH"], POOL_OPPONENTS
)


def script(name):
    return [{"action": "script", "args": {"name": name}}]


def record(arena, folder):
    """Each script against each, on the pool's maps and from both seats. CoacAI and mayari are never seen."""
    paths = [folder / f"{name}.jsonl" for name in ENGINE_SCRIPTS]
    for name, path in zip(ENGINE_SCRIPTS, paths, strict=True):
        for game in games(POOL_MAPS, ENGINE_SCRIPTS):
            arena.request(game, steps=script(name), trace=str(path))
    return paths


def scores(play):
    return {
        name: fmean(play(game).score for game in among)
        for name, among in (("pool", POOL), ("new_maps", NEW_MAPS))
    }


def play(document, seed, passes=0):
    """Frozen scores, before and after some passes through the pool with revision."""
    definition = files.load(document).with_learning(seed=seed)
    chance, curve = random.Random(seed), []
    with local_server(definition) as server, Arena(server.address, definition.name) as arena:

        def frozen():
            return scores(lambda game: arena.request(game, tree=True, frozen=True))

        before = frozen()
        for _ in range(passes):
            curve.append(
                fmean(arena.request(game, tree=True).score for game in chance.sample(POOL, len(POOL)))
            )
            print(f"{len(curve) * len(POOL)} games: {curve[-1]:.2f}", file=sys.stderr)
        return before, frozen() if passes else before, curve


def without_results(document):
    """As Darmok and the paper start: every certainty is zero, so similarity alone decides."""
    return document | {
        "cases": [{key: case[key] for key in ("plan", "situation")} for case in document["cases"]]
    }


def replayed(domain, paths):
    """The pool's score with the plans of one script alone. It shows what skill the bot adds."""
    definitions = {
        path.stem: files.load(acquisition.learn(domain, [Trace.file(path)]).document) for path in paths
    }
    means = {}
    for name, definition in definitions.items():
        with local_server(definition) as server, Arena(server.address, definition.name) as arena:
            means[name] = fmean(arena.request(game, tree=True, frozen=True).score for game in POOL)
    return means


def measure(folder, seed, passes):
    with Arena() as arena:
        paths = record(arena, folder)
        demonstrators = {
            name: scores(lambda game, name=name: arena.follow(game, script(name))) for name in ENGINE_SCRIPTS
        }
    domain = files.read(DOMAIN, Domain)
    learned = acquisition.learn(domain, [Trace.file(path) for path in paths])
    writing.write(folder / "learned.yaml", learned.document)
    similarity_only, _, _ = play(without_results(learned.document), seed)
    without, revised, curve = play(learned.document, seed, passes)
    return {
        "seed": seed,
        "matches": learned.matches,
        "plans": learned.new_plans,
        "cases": learned.new_cases,
        "demonstrators": demonstrators,
        "replayed": replayed(domain, paths),
        "without_revision_or_results": similarity_only,
        "without_revision": without,
        "with_revision": revised,
        "training_games": passes * len(POOL),
        "curve": curve,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the learner, and of the order of games")
    parser.add_argument(
        "--passes", type=int, default=30, help=f"through the pool's {len(POOL)} games, with revision"
    )
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="a new folder for the traces and the case base"
    )
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already")
    with tempfile.TemporaryDirectory() as scratch:
        run = measure((options.keep or Path(scratch)).absolute(), options.seed, options.passes)
    if options.json:
        print(json.dumps(run))
        return
    heading("", f"hard pool, {len(POOL)} games", f"new maps, {len(NEW_MAPS)} games")
    rows = run["demonstrators"] | {
        "learned plans, by similarity alone": run["without_revision_or_results"],
        "learned plans, without revision": run["without_revision"],
        f"learned plans, after {run['training_games']} games of revision": run["with_revision"],
    }
    for name, pair in rows.items():
        row(name, *(f"{score:.2f}" for score in pair.values()))
    print(f"\n{run['plans']} plans and {run['cases']} cases from {run['matches']} distinct matches.")
    alone = ", ".join(f"{name} {score:.2f}" for name, score in run["replayed"].items())
    print(f"On the pool, with the plans learned from one script alone: {alone}.")
    print("Score in each pass with revision:", *(f"{score:.2f}" for score in run["curve"]))


if __name__ == "__main__":
    main()
