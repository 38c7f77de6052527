"""The page, in Chromium."""

import os
import re
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import jwt
import pytest
from benchmarks.page_calls import CASES_PER_PAGE, VIEWS, refresh_calls
from dashboard_support import duel, play_duels, play_habits, play_skirmish, play_wargus
from page_support import downloaded, settled, show, table
from playwright.sync_api import expect

import casemate
from casemate_server.access.keys import Keys
from casemate_server.formats import files
from casemate_server.names import FORMULA_STARTS

MARKUP = '<b>x</b><img src=x onerror="window.broken=1"></script>&amp;'


@pytest.fixture(scope="module")
def taught(host_for_module):
    server = host_for_module(duel(), files.bundled("wargus"), files.bundled("skirmish"))
    with casemate.connect(server.address, timeout=120) as planner:
        play_duels(planner, 200)
        play_duels(planner, 7, profile="ann")
    with casemate.connect(server.address, "wargus", timeout=120) as planner:
        play_wargus(planner, 20)
    return server


def test_it_says_how_to_start_and_then_follows_play(host, visit):
    server = host(duel())
    page = visit(server.url)
    for view in reversed(VIEWS):
        show(page, view)
    exec(page.locator("pre").inner_text())
    expect(page.locator(".figures strong")).to_have_text(["1", "+1.00", "+1.00", "100%", "0%"])
    with casemate.connect(server.address, timeout=120) as planner:
        rewards = [1.0, *play_duels(planner, 19)]
    expect(page.locator(".figures strong").first).to_have_text("20")
    page.wait_for_function("() => document.querySelector('.chart').data[1].y.length === 20")
    dots, line = page.evaluate("document.querySelector('.chart').data.map((trace) => trace.y)")
    assert dots == rewards and line[4:] == pytest.approx([sum(rewards[at : at + 5]) / 5 for at in range(16)])


def test_each_view_shows_what_was_learned(taught, visit):
    page = visit(f"{taught.url}/#base=wargus")
    show(page, "preferences")
    expect(table(page, "Plans in order").locator("td:first-child")).to_have_text(["heavy_army", "light_army"])
    page.get_by_label("Goal").select_option("Attack")
    expect(table(page, "Plans in order").first).to_contain_text("heavy_attack")
    page.get_by_role("button", name="heavy_attack").click()
    settled(page)
    assert page.evaluate("document.querySelector('.chart').data.map((trace) => trace.name)") == [
        "light_attack"
    ]
    show(page, "strategy")
    expect(page.locator(".step strong")).to_contain_text(["heavy_army", "heavy_attack"])
    show(page, "why")
    expect(table(page, "Plans not on offer")).to_contain_text("footmen must be at least 15")
    page.get_by_label("knights", exact=True).fill("six")
    page.keyboard.press("Enter")
    expect(page.get_by_label("knights", exact=True)).to_have_accessible_description(
        "expected a number, but found 'six'"
    )
    page.get_by_label("Case base").select_option("duel")
    show(page, "learning")
    page.get_by_label("Profile").fill("ann")
    page.keyboard.press("Enter")
    expect(page.locator(".figures strong").first).to_have_text("7")


def test_the_keyboard_reaches_the_map_and_the_reason_for_a_cell(taught, visit):
    page = visit(taught.url)
    expect(page.locator("#status")).to_have_text("Live")

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("nav a[href*=map]")
    page.keyboard.press("Enter")
    expect(table(page, "Features by importance").first).to_contain_text("distance")
    expect(page.locator(".map a").first).to_be_visible()
    tab_to(".map a")
    expect(page.locator(":focus")).to_have_attribute("title", re.compile("distance=0, weather=sun: rush"))
    for key in ["ArrowRight"] * 10 + ["ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#verdict")).to_contain_text("turtle leads rush")
    expect(page.get_by_label("distance", exact=True)).to_have_value("10")
    expect(table(page, "Nearest cases").first).to_contain_text("rain · 100%")


def test_why_says_what_the_player_is_expected_to_do(host, visit):
    server = host({"name": "two", "plans": {name: {"goal": "G"} for name in "ab"}})
    with casemate.connect(server.address, timeout=120) as planner:
        play_habits(planner, 20)
    page = visit(f"{server.url}/#view=why&profile=ann")
    expect(page.locator("#expected")).to_have_text(re.compile(r"choose left \([6-9]\d%\) or right"))


def test_a_match_is_shown_live_and_after_its_end(taught, visit):
    page = visit(f"{taught.url}/#base=skirmish&view=matches")
    with casemate.connect(taught.address, "skirmish", timeout=120) as planner, planner.episode() as match:
        play_skirmish(match, ticks=1)
        expect(page.locator(".tree")).to_contain_text("goal Win running")
        page.locator(".matches a").first.focus()
        match.end(final_reward=-1.0)
    expect(page.locator(".events tr").last).to_contain_text(re.compile("The match ended.*−1.00"))
    expect(page.locator(".tree")).to_contain_text("goal Win")
    expect(page.locator(":focus")).to_contain_text("Match 1")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_a_narrow_window_in_its_theme(taught, visit, scheme):
    page = visit(taught.url, viewport={"width": 360, "height": 700}, color_scheme=scheme)
    for view in VIEWS:
        show(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view
    red = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red > 128) == (scheme == "light")


def test_a_refresh_makes_the_listed_calls(host, visit):
    server = host(duel())

    def play():
        with casemate.connect(server.address, timeout=120) as planner:
            play_duels(planner, 1)

    play()
    page = visit(server.url)
    settled(page)
    # A hidden tab refreshes only when it is told to.
    page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
    for view in VIEWS[:-1]:
        show(page, view)
        play()
        page.calls.clear()
        page.evaluate(
            "async () => { location.hash += '&again=1'; await new Promise((go) => (onhashchange = go)); }"
        )
        expect(page.locator("#view")).to_have_attribute("aria-busy", "false")
        assert [name for name, _ in page.calls] == [
            name for name, _ in refresh_calls(view, "Win", "x", "y", "e")
        ]


def test_a_large_table_is_read_once_and_searched_sorted_and_saved(host, visit):
    cases = [
        {
            "id": f"c{n}",
            "plan": ["rush", "turtle"][n % 2],
            "situation": {"distance": n / 500},
            "certainty": n / 5000,
        }
        for n in range(3_000)
    ]
    server = host(duel(preset="sarsa") | {"cases": cases})
    page = visit(f"{server.url}/#view=cases")
    expect(page.locator("#range")).to_have_text("1–50 of 3,000 cases")
    with casemate.connect(server.address, timeout=120) as planner:
        planner.episode().retrieve("Win", {"distance": 0})
    expect(page.locator("#range")).to_contain_text("as they were when read")
    assert [asked["pageSize"] for name, asked in page.calls if name == "Snapshot"] == [CASES_PER_PAGE] * 15
    page.get_by_label("Search").fill("TURT distance < 0.4")
    page.get_by_role("button", name="certainty").click()
    expect(page.locator("#range")).to_contain_text("1–50 of 100 cases, found among 3,000")
    page.get_by_role("button", name="Next").click()
    expect(table(page, "Cases").first).to_contain_text("c99")
    rows = downloaded(page)
    assert len(rows) == 101 and rows[1] == ["Win", "turtle", "c199", "0.0398", "0", "", "0.398", ""]
    # By now the server has let go of the snapshot whose first pages the page remembers.
    for _ in range(2):
        show(page, "checks")
        show(page, "cases")
        expect(page.locator("#range")).to_have_text("1–50 of 3,000 cases")


def test_names_stay_text_in_the_page_the_csv_and_the_report(host, visit, cli, tmp_path):
    formulas = [f"{start}1+1" for start in FORMULA_STARTS]
    features = {MARKUP: {"type": "symbol"}, "constructor": {"type": "number", "range": [-2, 2]}}
    features[f"{MARKUP} unsent"] = {"type": "symbol"}
    server = host(
        {"name": MARKUP, "features": features, "plans": {name: {"goal": MARKUP} for name in (MARKUP, "=1+1")}}
    )
    with casemate.connect(server.address, timeout=120) as planner:
        for number, symbol in enumerate([*formulas, MARKUP, 'é, "q"'] * 7):
            with planner.episode(MARKUP, profile=MARKUP, variant=MARKUP) as match:
                plan = [MARKUP, "=1+1"][number // 8 % 2]
                match.retrieve(MARKUP, {MARKUP: symbol, "constructor": -1}, plan_ids=[plan]).succeeded(
                    case_reward=1 - number // 8 % 2
                )
    assert cli("report", "--address", server.address, "--timeout", 120).returncode == 0
    for url in (server.url, (tmp_path / "report.html").as_uri()):
        page = visit(url)
        for view in VIEWS[1:]:
            show(page, view)
            if view != "player" or url == server.url:
                expect(page.locator("#view > div:last-child")).to_contain_text(MARKUP)
            if view == "preferences":
                page.locator(".chart").first.hover()
                expect(page.locator(".hoverlayer").first).to_contain_text("<b>x</b>")
            assert not page.locator("b, img").count() and not page.evaluate("window.broken")
        header, *rows = downloaded(page)
        assert header[5] == MARKUP and {row[1] for row in rows} == {MARKUP, "'=1+1"}
        assert {row[5] for row in rows} == {MARKUP, 'é, "q"', *(f"'{each}" for each in formulas)}
        assert {row[6] for row in rows} == {"-1"}


def test_a_report_needs_no_server_and_replaces_no_file(taught, visit, cli, tmp_path):
    command = "report", "out/duel.html", "--address", taught.address, "--timeout", 120
    assert cli(*command, "--profile", "ann").returncode == 0
    assert "exists already" in cli(*command).stderr
    page = visit((tmp_path / "out/duel.html").as_uri(), offline=True)
    expect(page.locator(".figures strong").first).to_have_text("7")
    expect(page.locator("#status")).to_contain_text("for ann")
    show(page, "map")
    page.get_by_label("Up").select_option("distance")
    page.get_by_label("Across").select_option("weather")
    page.get_by_label("Up").select_option("distance")
    expect(page.locator(".map a").first).to_have_attribute(
        "title", re.compile("weather=rain, distance=10: turtle")
    )
    show(page, "why")
    page.get_by_label("Common situations").select_option(index=2)
    expect(page).to_have_url(re.compile("situation="))
    show(page, "matches")
    page.locator(".matches a").nth(3).click()
    expect(page.locator("h2").last).to_have_text("Match 204")
    for view in VIEWS:
        show(page, view)
    show(page, "preferences")
    page.get_by_role("link", name="Why?").last.click()
    expect(page.locator("#verdict")).to_contain_text("leads")
    assert not page.calls


def test_it_asks_for_a_token_and_a_players_token_shows_that_player(host, visit):
    key = "signing-" + "k" * 32
    server = host(duel(), keys=Keys({"play-token": "play-0123456789abcdef", "signing-key": key}))
    with casemate.connect(server.address, token="play-0123456789abcdef", timeout=120) as planner:
        play_duels(planner, 3, profile="ann")
        play_duels(planner, 5, profile="bo")
    page = visit(server.url)
    page.get_by_label("Token").fill("wrong-0123456789abcdef")
    page.keyboard.press("Enter")
    expect(page.locator("#problem")).to_contain_text("token")
    claims = {"role": "read", "profile": "ann", "exp": 1 << 33}
    page.get_by_label("Token").fill(jwt.encode(claims, key, algorithm="HS256"))
    page.keyboard.press("Enter")
    expect(page.locator(".figures strong").first).to_have_text("3")
    expect(page.get_by_label("Profile")).to_have_attribute("placeholder", "ann")
    for view in VIEWS:
        show(page, view)
    page.get_by_label("Profile").fill("bo")
    page.keyboard.press("Enter")
    expect(page.locator("#problem")).to_contain_text("bound to 'ann'")
    expect(page.locator("#view")).to_be_empty()


def test_it_rides_out_a_crash_with_its_history(serve, visit):
    server = serve()
    with casemate.connect(server.address, timeout=120) as planner:
        play_wargus(planner, 3)
        page = visit(server.url)
        expect(page.locator(".figures strong").first).to_have_text("3")
        server.kill()
        expect(page.locator("#problem")).to_contain_text("does not answer")
        server.start()
        play_wargus(planner, 1)
    expect(page.locator(".figures strong").first).to_have_text("4")
    expect(page.locator("#problem")).to_be_hidden()


def test_the_demo_leaves_it_running():
    command = [sys.executable, "-m", "casemate_server", "demo", "--rounds", "3", "--dashboard"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = next(found[0] for line in demo.stdout if (found := re.search(r"http://\S+", line)))
            with build_opener(ProxyHandler({})).open(url, timeout=120) as response:
                assert b"<title>Casemate" in response.read()
        finally:
            demo.send_signal(signal.SIGTERM)
    assert demo.returncode == 0 or os.name == "nt"
