"""The web page and the Godot scene, in which a person fights the compiled boss."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from tests.clients import toolchains

from casemate_games.boss import rules

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("path", ["examples/boss/duel.js", "clients/godot/example/boss.gd"])
def test_it_has_the_rules_that_the_boss_was_trained_on(path):
    text = (ROOT / path).read_text(encoding="utf-8")
    for name in ("DEALT", "TAKEN", "COOLDOWNS"):
        table = re.search(rf"{name} = \{{(.*?)\}}", text, re.DOTALL)[1]
        entries = {key: json.loads(value) for key, value in re.findall(r'(\w+)"?: (\[.*?\]|\d+)', table)}
        assert entries == json.loads(json.dumps(getattr(rules, name)))


def test_the_page_beats_a_player_who_only_blocks_and_remembers_them(require):
    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=require("chromium")).new_page()
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url),
        )
        page.goto((ROOT / "examples/boss/index.html").as_uri())
        for _ in range(3):
            while page.get_by_role("button", name="block").is_visible():
                page.keyboard.press("2")
            page.get_by_role("button", name="Next fight").click()
        expect(page.locator("#score")).to_have_text("You 0 : 3 Boss")
        learned = page.evaluate("opponent.save()")
        page.reload()
        assert page.evaluate("opponent.save()") == learned
        page.get_by_role("button", name="Make it forget me").click()
        assert page.evaluate("localStorage.length") == 0
    assert not faults


def test_the_scene_beats_a_player_who_only_blocks_and_saves(require, tmp_path):
    command = toolchains.godot(require("godot"), tmp_path / "project")
    winners = re.findall(
        "^(boss|hero)$", toolchains.run(*command, "test/fighter.gd", "--quit-after", 5), re.MULTILINE
    )
    assert len(winners) == 20 and winners.count("boss") >= 18
    assert (tmp_path / "project/boss.txt").read_text().startswith("casemate ")
