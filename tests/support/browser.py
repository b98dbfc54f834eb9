"""The system's Chromium, driven by Playwright, and the journeys that two suites share."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_PATIENCE_MS = 60_000


@contextmanager
def chromium():
    found = filter(None, map(shutil.which, [os.environ.get("CHROMIUM", ""), *_NAMES]))
    if (path := next(found, None)) is None:
        pytest.fail(
            "The console's tests need Chromium: install it (`apt-get install chromium`), "
            "or set CHROMIUM to the path of a Chromium or Chrome.",
            pytrace=False,
        )
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        # The browser itself can look up no name, whatever a page asks for.
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=path, args=arguments)


@contextmanager
def watched_page(browser, url, **options):
    """A page that must end with no error, and with no request to any other site.

    A test that provokes failed requests takes them out of `page.errors`.
    """
    with browser.new_context(base_url=url, **options) as context:
        page = context.new_page()
        page.set_default_timeout(_PATIENCE_MS)
        page.errors, requests = [], []

        def note_error(said):
            if said.type == "error":
                page.errors.append(f"{said.text} {said.location['url']}")

        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", note_error)
        page.on("dialog", lambda dialog: page.errors.append(f"alert: {dialog.message}"))
        page.on("request", lambda request: requests.append(request.url))
        yield page
        assert page.errors == []
        assert [each for each in requests if not each.startswith(f"{url}/")] == []


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def confirm(page, verb):
    press(page.get_by_role("dialog"), verb)
    expect(page.get_by_role("dialog")).to_have_count(0)


def follow(scope, name):
    scope.get_by_role("link", name=name).click()


def forgive_refusals(page):
    """The browser logs each request that the test has made the API refuse."""
    assert all("Failed to load resource" in error for error in page.errors), page.errors
    page.errors.clear()


def status(page):
    """The state beside the page's title."""
    return page.locator(".heading .badge")


def follow_upload(page, asset, key, dag_id):
    """From the list of assets to the log of the run that an upload caused."""
    page.goto("/#/assets")
    page.get_by_role("link", name=asset, exact=True).click()
    event = region(page, "Events").get_by_role("row").filter(has_text=key)
    event.get_by_role("link", name=dag_id).click()
    expect(status(page)).to_have_text("success")
    expect(region(page, "Events consumed")).to_contain_text(key)
    expect(region(page, "Cause")).to_contain_text(key)
    return page.get_by_role("log")


def start_backfill(page, dag_id, first, last, runs):
    page.goto(f"/#/dags/{dag_id}")
    press(page, "Backfill")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("First day").fill(first)
    dialog.get_by_label("Last day").fill(last)
    expect(dialog).to_contain_text(f"{runs} runs")
    press(dialog, "Start backfill")
    return page.get_by_role("row").filter(has_text=first)


def clear_failed_task(page, dag_id, error, cleared):
    """From the overview to the run that failed, which opens on the task that did."""
    page.goto("/")
    region(page, "Failing").get_by_role("link", name=dag_id).click()
    expect(page.get_by_role("log")).to_contain_text(error)
    press(page, "Clear task")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(f"{cleared} tasks will run again")
    press(dialog, "Clear")
    expect(status(page)).to_have_text("success")
