from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=25_000)


@pytest.fixture(scope="module")
def browser(require):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a URL. The test fails if the page throws, breaks its policy or asks another host."""
    faults = []

    def visit(url, **options):
        page = cleanup.enter_context(browser.new_context(**options)).new_page()
        page.set_default_timeout(40_000)
        page.calls, origin = [], "/".join(url.split("/")[:3])

        def asked(request):
            if not request.url.startswith((origin, "data:", "blob:")):
                faults.append(request.url)
            if request.method == "POST":
                page.calls.append((request.url.rpartition("/")[2], request.post_data_json))

        page.on("request", asked)
        page.on("pageerror", faults.append)
        page.on(
            "console",
            lambda said: (
                said.type == "error" and "Failed to load" not in said.text and faults.append(said.text)
            ),
        )
        page.goto(url)
        return page

    with ExitStack() as cleanup:
        yield visit
    assert not faults
