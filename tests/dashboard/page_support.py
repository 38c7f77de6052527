"""Steps that the tests in Chromium share."""

import csv

from playwright.sync_api import expect


def settled(page):
    expect(page.locator("#view")).to_have_attribute("aria-busy", "false")


def show(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view, exact=False).click()
    expect(page.locator("nav [aria-current]")).to_have_text(view.title())
    settled(page)
    expect(page.locator("#problem")).to_be_hidden()


def table(page, name):
    return page.get_by_role("group", name=name, exact=True).locator("tbody tr")


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))
