"""Ways in which a dashboard can mislead, each tried in Chromium."""

import os
import re
import signal
import subprocess
import sys

import jwt
import numpy as np
import pytest
from benchmarks.page_calls import VIEWS
from dashboard_support import duel, play_duels, play_skirmish
from page_support import downloaded, settled, show, table
from playwright.sync_api import expect

import casemate
from casemate_server.access.keys import Keys
from casemate_server.definition.conditions import Condition
from casemate_server.formats import files

KEY = "signing-" + "k" * 32


def direct(server, case_base=""):
    """Plays without the network, which is quicker."""
    return casemate.Planner(server.service, case_base)


def plans(names, **more):
    return {"name": "game", "plans": {name: {"goal": "G"} for name in names}, "learning": {"seed": 1}} | more


def play(planner, count, reward_of, situation=None, **request):
    for _ in range(count):
        with planner.episode() as match:
            decision = match.retrieve("G", situation or {}, **request)
            decision.succeeded()
            match.end(final_reward=reward_of(decision.plan.id))


def column(page, name, title):
    return table(page, name).locator(f"td[data-title='{title}']")


def figure(page, label):
    return page.locator(".figures .card", has_text=label).locator("strong")


def token(**claims):
    return jwt.encode({"role": "read", "exp": 1 << 33} | claims, KEY, algorithm="HS256")


def sign_in(page, text):
    page.get_by_label("Token").fill(text)
    page.keyboard.press("Enter")


@pytest.fixture(scope="module")
def duels(host_for_module):
    server = host_for_module(duel(), duel("other"))
    play_duels(direct(server), 60)
    play_duels(direct(server), 7, profile="ann")
    return server


def test_plans_are_compared_where_both_were_on_offer_and_have_one_certainty(host, visit, cli):
    server = host(plans(["gloat", "good", "fair"], features={"ahead": {"type": "boolean"}}))
    planner, worth = direct(server), {"good": 0.2, "fair": 0.1, "gloat": -0.1}
    for _ in range(15):
        for plan in worth:
            play(planner, 1, lambda plan: 0.7 + worth[plan], {"ahead": True}, plan_ids=[plan])
            play(planner, 1, lambda plan: 0.7 + worth[plan], {"ahead": True})
        for allowed in (["good"], ["fair"], *[["good", "fair"]] * 6):
            play(planner, 1, lambda plan: worth[plan] - 0.9, {"ahead": False}, plan_ids=allowed)
    page = visit(f"{server.url}/#view=preferences")
    expect(column(page, "Plans in order", "Plan")).to_have_text(["good", "fair", "gloat"])
    settled(page)
    cases = planner.snapshot().cases
    own = {plan: [case for case in cases if case.plan_id == plan] for plan in worth}
    means = {
        plan: np.average([c.certainty for c in each], weights=[c.visits for c in each])
        for plan, each in own.items()
    }
    assert max(means, key=means.get) == "gloat"
    written = [f"{mean:+.2f}".replace("-", "−") for mean in means.values()]
    expect(column(page, "Plans in order", "Certainty")).to_have_text(written)
    ends = page.evaluate("document.querySelector('.chart').data.map(({ name, y }) => [name, y.at(-1)])")
    assert dict(ends) == pytest.approx(means) and "Eligibility" not in page.inner_text("#view")
    printed = cli("snapshot", "--plans", "--address", server.address, "--timeout", 120).stdout
    assert re.findall(r"good|fair|gloat", printed) == list(worth)
    assert all(f"{mean:+.3f}" in printed for mean in means.values())


def test_after_a_change_strategy_agrees_with_preferences_and_the_first_reward_stays(host, visit):
    server = host(plans(["old", "new"], learning={"preset": "sarsa", "seed": 1, "exploration": 0.2}))
    planner = direct(server)
    play(planner, 10, lambda plan: -1.0)
    play(planner, 1_100, lambda plan: 1.0 if plan == "old" else -1.0)
    play(planner, 60, lambda plan: -1.0 if plan == "old" else 1.0)
    page = visit(server.url)
    expect(figure(page, "Reward at first")).to_have_text("−1.00")
    expect(page.locator(".banner")).to_contain_text("The game seems to have changed. Around match 1,1")
    show(page, "preferences")
    expect(column(page, "Plans in order", "Plan")).to_have_text(["new", "old"])
    expect(page.get_by_role("heading", name="Eligibility over time")).to_be_visible()
    show(page, "strategy")
    expect(column(page, "Long-run shares", "Plan")).to_have_text(["old", "newpreferred"])


def test_a_plan_trees_rows_add_up_and_a_tree_that_is_gone_is_mentioned(host, visit, monkeypatch):
    monkeypatch.setattr("casemate_server.limits.HISTORY_TREES", 1)
    server = host(files.bundled("skirmish"))
    for _ in range(2):
        with direct(server).episode() as match:
            ticks = play_skirmish(match)
            match.end(final_reward=-0.25)
    page = visit(f"{server.url}/#view=matches")
    expect(page.locator(".events")).to_contain_text("Paid along the way")
    rewards = [
        float(text.replace("−", "-")) for text in page.locator(".events td.number").all_inner_texts() if text
    ]
    assert sum(rewards) == pytest.approx(ticks / 8 - 0.25, abs=0.011) and page.locator(".tree").count()
    page.locator(".matches a").last.click()
    expect(page.get_by_text("Its plan tree is no longer kept")).to_be_visible()


def test_an_old_match_shows_what_was_sent(host, visit):
    features = {f"f{number}": {"type": "number", "range": [0, 100]} for number in range(70)}
    document = plans("a", features=features, learning={"preset": "sarsa", "retain_below": 0.1})
    server = host(document)
    for value in (50, 51):
        play(direct(server), 1, lambda plan: 1.0, dict.fromkeys(features, value))
    features["added"] = {"type": "number", "range": [0, 9], "default": 4}
    server.service.define(files.load(document))
    sent = ", ".join(f"f{number}=51" for number in range(70))
    expect(visit(f"{server.url}/#view=matches").locator(".events div.note").first).to_have_text(sent)


def test_an_old_loss_can_be_found_and_does_not_look_like_a_win(host, visit):
    server = host(plans("a", learning={"preset": "sarsa"}))
    for number in range(130):
        with direct(server).episode(f"e{number}") as match:
            match.retrieve("G", {}).succeeded(case_reward=1.0)
            match.end(final_reward=-0.5 if number == 3 else 1.0)
    page = visit(f"{server.url}/#view=matches")
    expect(page.locator(".matches a")).to_have_count(100)
    page.get_by_role("link", name="Older matches").click()
    expect(page.locator(".matches a")).to_have_count(30)
    page.get_by_label("Result").select_option("lost")
    expect(page.locator(".matches a")).to_have_text([re.compile(r"Match 4lostreward \+0.50 .* \d+:\d\d")])
    assert not page.locator(".matches .good").count()
    page.reload()
    expect(page.locator("h2").last).to_have_text("Match 4")


def test_a_profile_has_its_own_counts_or_a_message(duels, visit):
    page = visit(f"{duels.url}/#view=preferences&profile=Ann")
    for view in ("preferences", "map", "cases"):
        show(page, view)
        expect(page.locator("#view h2")).to_have_text("Ann has not played")
    page.get_by_label("Profile").fill("ann")
    show(page, "preferences")
    assert sum(map(int, column(page, "Plans in order", "Times used").all_inner_texts())) == 7


@pytest.mark.parametrize("touch", [False, True])
def test_a_typed_profile_and_a_typed_situation_both_stay(duels, visit, touch):
    page = visit(f"{duels.url}/#view=why", has_touch=touch)
    settled(page)
    page.get_by_label("distance", exact=True).fill("3.25")
    page.get_by_label("Profile").fill("ann")
    tab = page.get_by_role("navigation").get_by_role("link", name="Map")
    tab.tap() if touch else tab.click()
    expect(page).to_have_url(re.compile("(?=.*profile=ann)(?=.*view=map)"))
    show(page, "why")
    expect(page.get_by_label("Profile")).to_have_value("ann")
    expect(page.get_by_label("distance", exact=True)).to_have_value("3.25")


def test_a_pause_and_a_zoom_are_held(host, visit):
    server = host(duel())
    planner = direct(server)
    play_duels(planner, 40)
    page = visit(server.url)
    settled(page)
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#status")).to_have_text("Paused")
    play_duels(planner, 10)
    page.emulate_media(color_scheme="dark")
    show(page, "matches")
    expect(page.locator(".matches a").first).to_contain_text("Match 40")
    expect(page.locator("#status")).to_have_text("Paused")
    page.get_by_label("Result").select_option("won")
    expect(page.locator("#status")).to_contain_text("Paused, but this was read later")
    show(page, "learning")
    expect(figure(page, "Episodes")).to_have_text("40")
    page.get_by_role("button", name="Resume").click()
    expect(figure(page, "Episodes")).to_have_text("50")

    def span():
        settled(page)
        return page.evaluate("document.querySelector('.chart').layout.xaxis.range")

    box = page.locator(".chart").first.bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 600, box["y"] + 100, steps=4)
    page.mouse.up()
    expect(page).to_have_url(re.compile("zoom="))
    zoomed = span()
    play_duels(planner, 10)
    expect(figure(page, "Episodes")).to_have_text("60")
    assert span() == zoomed and 5 < zoomed[0] < zoomed[1] < 40
    page.mouse.dblclick(box["x"] + 400, box["y"] + 150)
    expect(page).not_to_have_url(re.compile("zoom="))
    play_duels(planner, 10)
    page.wait_for_function("() => document.querySelector('.chart').layout.xaxis.range[1] > 70")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no signal that suspends a process")
def test_a_suspended_server_is_not_called_live(serve, visit):
    server = serve(files.bundled("wargus"), files.bundled("skirmish"))
    page = visit(f"{server.url}/#view=preferences")
    expect(page.locator("#view")).to_contain_text("heavy_army")
    expect(page.locator("#base option")).to_have_count(2)
    server.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#status")).to_have_text("Not connected", timeout=20_000)
        page.get_by_label("Case base").select_option("skirmish")
        expect(page.locator("#view")).to_be_empty()
        expect(page.locator("#status")).to_have_text("Not connected")
    finally:
        server.process.send_signal(signal.SIGCONT)
    expect(page.locator("#status")).to_have_text("Live")
    expect(page).to_have_title(re.compile("skirmish"))


FEATURES = {
    "threat": {"type": "levels", "values": ["low", "mid", "high", "extreme"]},
    "zone": {"type": "symbol", "values": ["dark forest", "plain"]},
    "items": {"type": "set", "values": ["sword", "shield", "swordfish"]},
    "kin": {"type": "taxonomy", "tree": {"unit": {"foot": ["archer", "pike"], "horse": ["knight"]}}},
    "at": {"type": "position", "range": [[0, 20], [0, 20]]},
    "hp": {"type": "number", "range": [0, 10]},
    "foe": {"type": "number", "range": [0, 10]},
}
SITUATIONS = [
    {
        "threat": "low",
        "zone": "dark forest",
        "items": ["sword", "shield"],
        "kin": "archer",
        "at": [10, 1],
        "hp": 1,
    },
    {
        "threat": "high",
        "zone": "plain",
        "items": ["swordfish"],
        "kin": "knight",
        "at": [9, 5],
        "hp": 5,
        "foe": 2,
    },
    {"threat": "extreme", "items": [], "kin": "pike", "at": [2, 0], "hp": 3, "foe": 3},
    {"threat": "mid", "zone": "dark forest", "items": ["sword"], "kin": "foot"},
]
SEARCHES = {
    "threat>mid": {"threat": {"above": "mid"}},
    'zone="dark forest"': {"zone": "dark forest"},
    "items=sword": {"items": "sword"},
    "items=[sword, shield]": {"items": [["sword", "shield"]]},
    "kin=foot": {"kin": "foot"},
    "kin=knight,pike": {"kin": ["knight", "pike"]},
    "zone != plain": {"not": {"zone": "plain"}},
    "Threat<=HIGH hp>=2": {"threat": {"max": "high"}, "hp": {"min": 2}},
    "hp>$foe": {"hp": {"above": "$foe"}},
    "at=[9, 5]": {"at": [[9, 5]]},
}


@pytest.fixture(scope="module")
def varied(host_for_module):
    cases = [{"id": f"c{n}", "plan": "a", "situation": each} for n, each in enumerate(SITUATIONS)]
    return host_for_module(plans("ab", features=FEATURES, cases=cases))


def test_a_search_means_what_requires_would(varied, visit):
    definition, page = files.load(plans("a", features=FEATURES)), visit(f"{varied.url}/#view=cases")
    ids = table(page, "Cases").locator("td:nth-child(3)")
    for search, written in SEARCHES.items():
        holds = Condition(written, definition.features).holds
        expected = [f"c{n}" for n, each in enumerate(SITUATIONS) if holds(definition.reader.read(each))]
        page.get_by_label("Search").fill(search)
        settled(page)
        assert ids.all_inner_texts() == expected != [], search
    complaints = {"thraet>mid": "no column “thraet”", "threat>huge": "no level", "zone>plain": "no order"}
    for search, complaint in (complaints | {"hp=lots": "is a number", "kin=elf": "never “elf”"}).items():
        page.get_by_label("Search").fill(search)
        expect(page.get_by_label("Search")).to_have_accessible_description(re.compile(complaint))
    page.get_by_label("Search").fill("")
    for name, order in {"threat": "0312", "at": "2103"}.items():
        page.get_by_role("button", name=name, exact=True).click()
        expect(ids).to_have_text([f"c{n}" for n in order])
    page.reload()
    assert [row[2] for row in downloaded(page)[1:]] == ["c2", "c1", "c0", "c3"]


def test_a_bad_value_is_said_beside_its_field_and_an_empty_set_is_kept(varied, visit):
    page = visit(f"{varied.url}/#view=map&x=threat&y=zone")
    page.get_by_text("Hold the other features").click()
    field = page.get_by_label("hp", exact=True)
    field.fill("fiev")
    page.keyboard.press("Enter")
    expect(field).to_have_accessible_description(re.compile("expected a number"))
    assert not page.locator(".map").count()
    field.fill("90")
    page.get_by_label("items", exact=True).fill("[]")
    page.keyboard.press("Enter")
    expect(field).to_have_accessible_description("Outside its range, 0 to 10.")
    page.locator(".map a").first.click()
    expect(page.locator("#verdict")).to_be_visible()
    expect(page.locator(".banner")).to_contain_text("Out of range: hp")
    page.get_by_label("foe", exact=True).fill("7")
    page.keyboard.press("Enter")
    settled(page)
    _, asked = [call for call in page.calls if call[0] == "RetrieveCase"][-1]
    assert (asked["situation"]["items"], asked["situation"]["foe"]) == ([], 7)


def test_a_wrong_token_is_no_dead_end_and_a_tight_rate_only_slows(host, visit, cli, tmp_path):
    cases = [{"plan": "rush", "situation": {"distance": n / 200}} for n in range(1_900)]
    server = host(duel(preset="sarsa") | {"cases": cases}, duel("other"), keys=Keys({"signing-key": KEY}))
    page = visit(f"{server.url}/#base=duel&view=cases")
    sign_in(page, token(case_base="other"))
    expect(page.locator("#problem")).to_contain_text("bound to 'other'")
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, token(rate=3, burst=2))
    expect(page.locator("#range")).to_have_text("1–50 of 1,900 cases")
    play_duels(direct(server, "other"), 3, profile="ann")
    bound = {"CASEMATE_TOKEN": token(case_base="other", profile="ann")}
    assert not cli("report", "--address", server.address, "--timeout", 120, env=bound).returncode
    report = visit((tmp_path / "report.html").as_uri())
    expect(figure(report, "Episodes")).to_have_text("3")
    expect(report.locator("#status")).to_contain_text("for ann")


def test_the_first_example_runs_as_shown_for_a_goal_with_conditions(host, visit):
    page = visit(f"{host().url}/#view=preferences")
    page.get_by_label("Goal").select_option("Attack")
    show(page, "learning")
    example = page.locator("pre").inner_text()
    subprocess.run([sys.executable, "-c", example], check=True)
    assert '"Attack"' in example
    expect(figure(page, "Episodes")).to_have_text("1")


CUT_OR_TINY = """() => [...document.querySelectorAll("#view *")].filter((each) => {
  if (!each.checkVisibility() || each.closest(".chart, select, pre") || each.matches("input")) return false;
  const hasText = [...each.childNodes].some((node) => node.nodeType === Node.TEXT_NODE);
  const cut = each.scrollWidth > each.clientWidth + 1 && getComputedStyle(each).overflowX !== "visible";
  return cut || (hasText && parseFloat(getComputedStyle(each).fontSize) < 11.5);
}).map((each) => each.outerHTML.slice(0, 200))"""


def test_long_names_seven_steps_and_many_plans_are_readable_on_a_phone(host, visit):
    names = [f"assault_the_northern_fortress_with_heavy_siege_{number}" for number in range(27)]
    features = {
        "garrison_strength_remaining": {"type": "number", "range": [0, 1000]},
        "zone": FEATURES["zone"],
    }
    server = host(plans(names, features=features))
    for number in range(12):
        with direct(server).episode(variant=names[number % 2]) as match:
            for step in range(7):
                situation = {"garrison_strength_remaining": 80 * number, "zone": "dark forest"}
                decision = match.retrieve("G", situation, plan_ids=names[4 * step : 4 * step + 4])
                decision.succeeded(case_reward=names.index(decision.plan.id) % 4 / 4)
    page = visit(server.url, viewport={"width": 360, "height": 700})
    for view in VIEWS:
        show(page, view)
        assert page.evaluate(CUT_OR_TINY) == [] and page.evaluate("document.body.scrollWidth") <= 360, view
    show(page, "strategy")
    steps = page.locator(".step strong").all_inner_texts()
    assert [names.index(step) // 4 for step in steps] == list(range(7))
    expect(table(page, "Long-run shares")).to_have_count(27)
