"""The page in Firefox, and behind nginx with TLS and a token."""

import os
import re
import subprocess
import sys
from contextlib import closing

import pytest
import trustme
from benchmarks.page_calls import VIEWS
from dashboard_support import duel, play_duels
from marionette import Firefox
from page_support import show
from playwright.sync_api import expect
from tests.operations.nginx_proxy import Nginx

import casemate
from casemate_server.access.keys import Keys

READ, PLAY = "read-0123456789abcdef", "play-0123456789abcdef"
ENTER = "\ue007"
SHOWN = {
    "learning": "Reward at first",
    "preferences": "When distance is",
    "strategy": "The preferred line",
    "map": "distance →",
    "why": "leads",
    "player": "does best against them",
    "comparison": "Departures",
    "checks": "'ships' was 0",
    "matches": "The match ended",
    "cases": "1–",
}


@pytest.fixture(scope="module")
def firefox(require, tmp_path_factory):
    with closing(Firefox(require("firefox-esr"), tmp_path_factory.mktemp("firefox"))) as firefox:
        yield firefox


@pytest.fixture(scope="module")
def proxy(require, host_for_module, tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("nginx"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    server = host_for_module(duel(), duel("new"), keys=Keys({"read-token": READ, "play-token": PLAY}))
    with closing(Nginx(require("nginx"), folder, [server], certificate=folder / "site.pem")) as proxy:
        proxy.authority = folder / "authority.pem"
        with casemate.connect(
            proxy.address, token=PLAY, root_certificates=proxy.authority, timeout=120
        ) as planner:
            play_duels(planner, 120, baseline="rush")
            play_duels(planner, 7, profile="ann")
        yield proxy


def each_view(firefox):
    for view in VIEWS:
        firefox.click(f"nav a[href*='view={view}']")
        firefox.shows("#view[aria-busy=false]", SHOWN[view])
        assert not firefox.text("#problem"), view


def test_firefox_shows_every_view_through_nginx(firefox, proxy):
    firefox.open(proxy.url)
    firefox.find("#sign-in:not([hidden])")
    firefox.type("#token", READ + ENTER)
    firefox.find(".chart .point")
    each_view(firefox)
    firefox.type("input[type=search]", "weather=snow")
    firefox.shows("#search-problem", "never “snow”")
    firefox.type("#profile", "ann")
    firefox.click("nav a[href*='view=learning']")
    firefox.shows(".figures", "with 7 decisions")
    firefox.click("#sign-out")
    firefox.shows("#status", "Not connected")


def test_firefox_opens_a_report_that_was_made_through_nginx(firefox, proxy, cli, tmp_path):
    made = cli(
        "report",
        "--address",
        proxy.address,
        "--root-certificates",
        proxy.authority,
        env={"CASEMATE_TOKEN": READ},
    )
    assert not made.returncode, made.stderr
    firefox.open((tmp_path / "report.html").as_uri())
    each_view(firefox)


def test_chromium_follows_play_through_nginx(proxy, visit):
    page = visit(f"{proxy.url}/#base=new", ignore_https_errors=True)
    page.get_by_label("Token").fill(READ)
    page.keyboard.press("Enter")
    example = page.locator("pre").inner_text()
    # The server cannot know the port that a proxy gives it.
    expect(page.locator("#view")).to_contain_text("Behind a proxy")
    example = re.sub(r"127.0.0.1:\d+", proxy.address, example)
    trusting = {"CASEMATE_TOKEN": PLAY, "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH": str(proxy.authority)}
    subprocess.run([sys.executable, "-c", example], check=True, env=os.environ | trusting)
    expect(page.locator(".figures strong").first).to_have_text("1")
    for view in VIEWS:
        show(page, view)
