"""Keeps what a release has learned of two games, and how well it then plays them frozen.

    python tests/operations/make_trained_fixture.py

It uses only the public API, so it runs under any release. It replaces that release's fixture alone.
"""

import json
import random
import subprocess
import sys
import tempfile
import zipfile
from importlib.metadata import version
from pathlib import Path

import casemate_server

FOLDER = Path(__file__).with_name("trained")
MOVES = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
GAMES = {
    "name": "games",
    "features": {
        "x": {"type": "number", "range": [0, 1]},
        "foe": {"type": "symbol"},
        "at": {"type": "symbol"},
    },
    "plans": {plan: {"goal": "Fight"} for plan in "abc"} | {move: {"goal": "Go"} for move in MOVES},
    "cases": [{"id": "hint", "plan": "a", "situation": {"x": 0.1, "foe": "orc"}, "certainty": 0.3}],
}


def fight(planner, chance, profile="", frozen=False):
    """The best plan depends on the situation, except against bob. Returns how many of two were best."""
    with planner.episode(profile=profile, frozen=frozen) as match:
        right = 0
        for _ in range(2):
            x, foe = round(chance.random(), 2), chance.choice(["orc", "elf"])
            decision = match.retrieve("Fight", {"x": x, "foe": foe})
            best = "c" if profile == "bob" else "abc"[(x > 0.5) + (foe == "elf" and x > 0.5)]
            right += decision.plan.id == best
            decision.succeeded(case_reward=0.4 * (decision.plan.id == best) + chance.uniform(-0.2, 0.2))
        match.end(final_reward=right - 1)
    return right


def walk(planner, frozen=False):
    """The steps taken across a grid, of which 8 is the least."""
    with planner.episode(frozen=frozen) as match:
        x = y = taken = 0
        while (x, y) != (4, 4) and taken < 60:
            decision = match.retrieve("Go", {"at": f"{x} {y}"})
            x, y = (min(max(a + b, 0), 4) for a, b in zip((x, y), MOVES[decision.plan.id], strict=True))
            decision.succeeded(case_reward=-1)
            taken += 1
        match.end(truncated=taken == 60)
    return taken


def strength(planner, profile=""):
    chance = random.Random(5)
    return sum(fight(planner, chance, profile, frozen=True) for _ in range(100)) / 200


def export(planner):
    pieces, token = [], None
    while token != "":
        page = planner.call("ExportCaseBase", {"page_token": token or ""})
        pieces, token = [*pieces, page["data"]], page.get("next_page_token", "")
    return b"".join(pieces)


def train(planner, seed, fights):
    chance = random.Random(seed)
    for number in range(fights):
        fight(planner, chance, "bob" if number % 8 == 7 else "")
        if number % 6 == 0:
            walk(planner)


def main():
    FOLDER.mkdir(exist_ok=True)
    path = FOLDER / f"{version('casemate')}.zip"
    with tempfile.TemporaryDirectory() as name, zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        folder = Path(name)
        for seed in (1, 2):
            with casemate_server.embed(GAMES, seed=seed) as planner:
                train(planner, seed, 120)
                (folder / f"{seed}.json").write_bytes(export(planner))
        merge = ["merge", "1.json", "2.json", "-o", "merged.yaml"]
        subprocess.run([sys.executable, "-m", "casemate_server", *merge], cwd=folder, check=True)
        archive.write(folder / "merged.yaml", "merged.yaml")
        # The backup has decisions of its own, and some of another copy.
        with casemate_server.embed(folder / "1.json", seed=3) as planner:
            train(planner, 3, 160)
            expected = {
                "strength": strength(planner),
                "bob": strength(planner, "bob"),
                "steps": walk(planner, frozen=True),
                "visits": {case.id: case.visits for case in planner.snapshot().cases},
            }
            archive.writestr("expected.json", json.dumps(expected))
            archive.writestr("export.json", export(planner))
            archive.writestr("games.backup", planner.call("BackUpCaseBase", {})["data"])
    print(f"Wrote {path}: {expected | {'visits': sum(expected['visits'].values())}}")


if __name__ == "__main__":
    main()
