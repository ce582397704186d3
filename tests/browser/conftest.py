"""A real Chromium on the real product. A test fails if its page logs an error, which a blocked script or style does."""

import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright runs, its event loop occupies the thread that other tests need."""
    if not (program := next(filter(None, map(shutil.which, BROWSERS)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Browser tests need Chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def console():
    """The errors that the page has logged. A test that provokes one takes it out."""
    errors = []
    yield errors
    assert not errors


@pytest.fixture
def page(browser, console):
    with browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce") as context:
        context.on("console", lambda message: message.type == "error" and console.append(message.text))
        context.on("weberror", lambda failure: console.append(str(failure.error)))
        yield context.new_page()


@pytest.fixture
def sign_in(page):
    """sign_in(product) opens the link that a started product printed, as its first admin, and returns the page."""

    def follow_link(product):
        page.goto(product.sign_in_link)
        return page

    return follow_link


@pytest.fixture
def accessible(page):
    """accessible() fails if axe-core finds anything serious on the page, in light or in dark."""

    def check():
        options = {"resultTypes": ["violations"], "preload": False}  # preloading adds an inline style
        found = Axe().run(page, options=options).response["violations"]
        page.emulate_media(color_scheme="dark")
        found += page.evaluate("options => axe.run(options)", options | {"runOnly": ["color-contrast"]})["violations"]
        page.emulate_media(color_scheme="light")
        serious = (each for each in found if each["impact"] in ("serious", "critical"))
        assert not [(each["id"], node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]]

    return check
