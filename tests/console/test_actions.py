import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    clear_failed_task,
    confirm,
    follow_upload,
    press,
    region,
    start_backfill,
    status,
)

pytestmark = pytest.mark.usefixtures("shop")


def test_an_upload_is_followed_to_its_run_and_its_log(page, shop):
    shop.upload("orders/매출 #1.csv")

    log = follow_upload(page, "order_files", "orders/매출 #1.csv", "load_orders")

    expect(log).to_contain_text("Loaded orders/매출 #1.csv")
    execution = page.get_by_role("link", name="Step Functions")
    expect(execution).to_have_attribute("href", re.compile(r"/states/home\?.*:execution:"))


def test_a_backfill_is_previewed_started_paused_and_followed_to_its_end(page, shop):
    shop.frozen = True
    try:
        row = start_backfill(page, "archive", "2024-02-27", "2024-03-01", runs=4)
        expect(row).to_contain_text("0 of 4")
        press(row, "Pause")
        expect(row).to_contain_text("paused")
    finally:
        shop.frozen = False

    page.get_by_role("navigation", name="Sections").get_by_role("link", name="Backfills").click()
    press(row.filter(has_text="archive"), "Resume")

    expect(row).to_contain_text("complete")
    expect(row.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "4")


def test_a_failed_task_is_cleared_and_keeps_the_log_of_each_try(page):
    clear_failed_task(page, "fetch_rates", "The bank refused try 2", cleared=3)

    expect(page.get_by_role("log")).to_contain_text("Got 31 rates")
    region(page, "Task").get_by_role("link", name="Try 1").click()
    expect(page.get_by_role("log")).to_contain_text("The bank refused try 1")


def test_a_run_is_triggered_with_typed_params_after_a_mistake_is_explained(page):
    page.goto("/#/dags/export_ledger")
    press(page, "Trigger")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("year").fill("2019")
    dialog.get_by_label("format").select_option("parquet")
    dialog.get_by_label("draft").select_option("false")
    dialog.get_by_text("Date and conf").click()
    dialog.get_by_label("Conf").fill("{oops")
    press(dialog, "Trigger")
    expect(dialog.get_by_role("alert")).to_contain_text("Conf is not JSON")

    dialog.get_by_label("Conf").fill("")
    dialog.get_by_role("button", name="Trigger").dblclick()

    expect(page.get_by_role("log")).to_contain_text(
        "[('draft', False), ('format', 'parquet'), "
        "('recipient', 'books@example.com'), ('year', 2019)]"
    )
    assert page.request.get("/api/v2/dags/export_ledger/dagRuns").json()["total_entries"] == 1


def test_a_large_integer_keeps_its_digits_on_the_way_in_and_out(page):
    page.goto("/#/dags/export_ledger")
    press(page, "Trigger")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("year").fill("9007199254740993")
    dialog.get_by_text("Date and conf").click()
    dialog.get_by_label("Conf").fill('{"id": 12345678901234567891}')
    confirm(page, "Trigger")

    expect(page.get_by_role("log")).to_contain_text("('year', 9007199254740993)")
    expect(page.locator("pre.json")).to_contain_text('"id": 12345678901234567891')


def test_an_event_is_released_from_quarantine_and_replayed_where_a_pause_dropped_it(page, shop):
    page.goto("/#/dags?q=reorder")
    press(page, "Unpause")
    expect(page.get_by_role("button", name="Pause", exact=True)).to_be_visible()
    page.goto(f"/#/assets/{shop.assets['stock_levels'].id}")
    event = region(page, "Event")
    expect(region(page, "Events")).to_contain_text("dropped for reorder")

    press(event, "Release")
    confirm(page, "Release")
    expect(event).to_contain_text("The DAG was paused.")

    press(event, "Replay")
    confirm(page, "Replay")
    expect(event).to_contain_text("Its run: success")
    expect(event).to_contain_text("Before a replay: dropped")


def test_an_event_is_emitted_and_then_retracted(page, shop):
    page.goto(f"/#/assets/{shop.assets['customers'].id}")
    press(page, "Emit event")
    page.get_by_label("Extra").fill('{"rows": 7}')
    confirm(page, "Emit")
    event = region(page, "Event")
    expect(event).to_contain_text('"rows": 7')

    press(event, "Retract")
    page.get_by_label("Reason").fill("Half of the rows are missing")
    confirm(page, "Retract")

    expect(event).to_contain_text("retracted")
    expect(event).to_contain_text("Half of the rows are missing")


def test_a_waiting_run_is_cancelled_and_its_task_marked(page):
    page.goto("/")
    region(page, "Waiting").get_by_role("link", name="approval").first.click()
    expect(region(page, "Task")).to_contain_text("Waiting for: the signal cfo-approves")

    press(page, "Cancel run")
    confirm(page, "Cancel run")
    expect(status(page)).to_have_text("cancelled")

    press(page, "Mark")
    confirm(page, "Mark")
    expect(region(page, "Task").locator("header")).to_contain_text("success")
