"""Trains the boss, and compiles it for this page and the Godot scene: python examples/boss/build.py

It needs esbuild, which `npm install` puts in clients/typescript.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import casemate
from casemate_games.boss import heroes, player
from casemate_games.boss.rules import Duel
from casemate_server.formats import files
from casemate_server.transport.local import local_server

ROOT = Path(__file__).parents[2]
FIGHTS = 1000

with (
    local_server(files.load(files.bundled("boss")).with_learning(seed=0)) as server,
    casemate.connect(server.address, timeout=600) as planner,
    tempfile.TemporaryDirectory() as folder,
):
    chance = random.Random(0)
    for hero in heroes.crowd(FIGHTS, chance):
        player.play(planner.episode(), hero, Duel(chance), report_actions=False)
    for output in (Path(folder) / "boss.ts", ROOT / "clients/godot/example/compiled_boss.gd"):
        command = ["compile", "--address", server.address, "--output", output]
        subprocess.run([sys.executable, "-m", "casemate_server", *command], check=True)
    # A classic script, unlike a module, also loads from a page that is opened as a file.
    options = ["--format=iife", "--global-name=Boss", "--banner:js=// Written by build.py."]
    esbuild = ROOT / "clients/typescript/node_modules/.bin/esbuild"
    subprocess.run(
        [esbuild, "boss.ts", *options, f"--outfile={ROOT / 'examples/boss/boss.js'}"], cwd=folder, check=True
    )
