import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.e2e.harness import TIDEGATE, wait_until
from tests.support.browser import (
    chromium,
    clear_failed_task,
    follow_upload,
    start_backfill,
    watched_page,
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, dev):
    with watched_page(browser, dev.api_url) as page:
        yield page


def test_an_upload_is_followed_to_its_run_and_its_log(page, dev, stack):
    stack.put("landing", "receipts/march 2026.csv")
    stack.wait_for_runs("book_receipts", 1)

    log = follow_upload(page, "receipts", "receipts/march 2026.csv", "book_receipts")

    expect(log).to_contain_text("Booked receipts/march 2026.csv")
    assert f"Console  {dev.api_url}/\n" in dev.output()


def test_a_backfill_is_started_and_followed_to_its_end(page, stack):
    row = start_backfill(page, "close_day", "2026-01-30", "2026-01-31", runs=2)

    runs = stack.wait_for_runs("close_day", 2)
    assert [run["logical_date"][:10] for run in runs] == ["2026-01-30", "2026-01-31"]
    expect(row).to_contain_text("2 of 2")


def test_ui_needs_its_token_and_through_its_link_a_failed_task_is_cleared(browser, stack, tmp_path):
    stack.trigger("send_reminders")
    stack.wait_for_runs("send_reminders", 1, "failed")
    transcript = tmp_path / "ui.out"
    command = [TIDEGATE, "ui", "--stack", stack.name, "--port", "0"]
    environment = {**os.environ, "AWS_ENDPOINT_URL": stack.endpoint_url}
    with (
        transcript.open("w") as stream,
        subprocess.Popen(command, stdout=stream, stderr=stream, env=environment) as ui,
    ):
        try:
            link, url, token = wait_until(
                lambda: re.findall(r"((http://\S+)/\?token=(\S+))\n", transcript.read_text()),
                "tidegate ui to print its link",
                explain=transcript.read_text,
            )[0]
            with watched_page(browser, url) as page:
                bearer = {"Authorization": f"Bearer {token}"}
                assert page.request.get("/api/v2/dags").status == 401
                assert page.request.get("/api/v2/dags", headers=bearer).status == 200

                page.goto(link)
                clear_failed_task(page, "send_reminders", "The mail server is down", cleared=2)
                expect(page.get_by_role("log")).to_contain_text("Connected")
        finally:
            ui.terminate()
    assert ui.returncode == 0
