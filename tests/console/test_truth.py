"""Places where a console could say what is not so."""

import re

import pytest
from playwright.sync_api import expect

from tests.console import stacks
from tests.support.browser import confirm, follow, forgive_refusals, press, region, status
from tidegate.loading import load_project
from tidegate.settings import load_settings
from tidegate_cli.console.site import with_console

BY_KIM = r" by kim@example\.com at \d{4}-\d\d-\d\d \d\d:\d\d:\d\d\."
SAYING = """\
from airflow.sdk import DAG, task

with DAG("mended"):
    task(lambda: {body}, task_id="work")()
"""


def preview_backfill(page, dag_id, first, last):
    page.goto(f"/#/dags/{dag_id}")
    press(page, "Backfill")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("First day").fill(first)
    dialog.get_by_label("Last day").fill(last)
    return dialog


def emit(page, asset, extra):
    page.goto(f"/#/assets/{asset.id}")
    press(page, "Emit event")
    page.get_by_label("Extra").fill(extra)
    press(page.get_by_role("dialog"), "Emit")


def test_clearing_after_a_file_was_mended_says_so_and_runs_the_new_code(page, server, tmp_path):
    served = stacks.of_source(tmp_path, SAYING.format(body="1 / 0"))
    server.site = with_console(served)
    page.goto(served.trigger("mended", "first"))
    press(page, "Clear task")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("1 task will run again")
    expect(dialog).not_to_contain_text("code has changed")
    press(dialog, "Close")

    (tmp_path / "dags/all.py").write_text(SAYING.format(body="print('It is mended')"))
    served.deploy()
    press(page, "Clear task")
    expect(dialog).to_contain_text("The code has changed since this run began.")
    confirm(page, "Clear")

    expect(page.get_by_role("log")).to_contain_text("It is mended")


def test_a_broken_file_is_named_on_every_page_until_it_is_mended(page, server, tmp_path):
    served = stacks.of_source(tmp_path, SAYING.format(body="1"))
    server.site = with_console(served)
    broken = tmp_path / "dags/broken.py"
    broken.write_text("from airflow.sdk import DAG\nwith DAG('<b>'\n")
    errors = load_project(tmp_path, load_settings(tmp_path)).errors
    broken.unlink()
    served.deploy(errors)

    for address in ("/", "/#/assets", "/#/dags/mended"):
        page.goto(address)
        expect(page.locator(".errors strong")).to_have_text("dags/broken.py:2")
    expect(page.locator(".errors pre")).to_contain_text("was never closed")
    expect(page.get_by_role("heading", level=1)).to_have_text("mended")

    served.deploy()
    follow(page.get_by_role("navigation", name="Sections"), "Assets")
    expect(page.locator(".errors")).to_have_count(0)


def test_cancelling_a_run_that_has_just_succeeded_leaves_it_alone(page, workshop):
    page.goto(workshop.trigger("dry_paint", "just_in_time"))
    press(page, "Cancel run")
    workshop.ask(
        "PATCH", "/dags/dry_paint/dagRuns/just_in_time/taskInstances/wait", {"new_state": "success"}
    )
    dialog = page.get_by_role("dialog")
    press(dialog, "Cancel run")

    expect(dialog.get_by_role("alert")).to_contain_text("This run has already ended")
    page.reload()
    expect(status(page)).to_have_text("success")
    forgive_refusals(page)


def test_a_waiting_task_that_is_marked_says_by_whom_and_its_try_has_ended(page, workshop):
    page.goto(workshop.trigger("dry_paint", "marked") + "?task=wait")
    press(page, "Mark")
    confirm(page, "Mark")

    task = region(page, "Task")
    expect(task.locator(".notice")).to_have_text(re.compile(f"^Marked success{BY_KIM}$"))
    expect(page.locator("main .bad")).to_have_count(0)
    expect(region(page, "Actions")).to_contain_text("Marked success by kim@example.com")
    tries = workshop.ask("GET", "/dags/dry_paint/dagRuns/marked/taskInstances/wait/tries")
    assert [made["duration"] < 60 for made in tries["task_instances"]] == [True]


@pytest.mark.parametrize("dag_id", ["dry_paint", "carve"], ids=["waiting", "running"])
def test_a_cancelled_run_says_by_whom_and_is_not_counted_as_failing(page, workshop, dag_id):
    page.goto(workshop.trigger(dag_id, "cancelled"))
    press(page, "Cancel run")
    expect(page.get_by_role("dialog")).to_contain_text("Tasks that run or wait are stopped")
    confirm(page, "Cancel run")

    expect(status(page)).to_have_text("cancelled")
    expect(region(page, "Task").locator(".notice")).to_have_text(re.compile(f"^Cancelled{BY_KIM}$"))
    expect(page.locator("main .bad")).to_have_count(0)
    page.goto(f"/#/dags/{dag_id}")
    expect(page.locator(".grid tbody").get_by_role("img", name="cancelled")).to_have_count(1)
    page.goto("/")
    expect(region(page, "Failing")).to_contain_text("mine_ore")
    expect(region(page, "Failing")).not_to_contain_text(dag_id)
    expect(region(page, "Recent failures")).not_to_contain_text(dag_id)


def test_a_backfill_of_a_paused_dag_says_that_it_waits(page, workshop):
    workshop.pause("sweep")
    preview_backfill(page, "sweep", "2024-03-01", "2024-03-02")
    confirm(page, "Start backfill")

    expect(page.get_by_role("status")).to_have_text("The backfill waits until the DAG is unpaused.")
    expect(page.locator("tbody")).to_contain_text("waits for its paused DAG")
    workshop.pause("sweep", False)


def test_a_backfill_of_a_daily_step_previews_the_dags_own_ticks(page, workshop):
    dialog = preview_backfill(page, "oil", "2024-03-01", "2024-03-02")

    expect(dialog.locator(".dates time")).to_have_text(["2024-03-01 06:00", "2024-03-02 06:00"])


def test_a_preview_has_all_its_dates_in_the_dags_zone(page, workshop):
    dialog = preview_backfill(page, "sweep", "2024-11-01", "2024-11-14")

    expect(dialog).to_contain_text("dates, in Asia/Seoul")
    days = [f"2024-11-{day:02} 00:00" for day in range(1, 15)]
    expect(dialog.locator(".dates time")).to_have_text(days)


def test_after_a_lost_reply_a_corrected_event_is_recorded_and_a_repeat_is_not(page, workshop):
    def lose_reply(route):
        route.fetch()
        route.abort()

    page.route("**/api/v2/assets/events", lose_reply, times=2)
    emit(page, workshop.assets["timber"], '{"planks": 1}')
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("alert")).to_contain_text("It may have done this all the same.")
    page.get_by_label("Extra").fill('{"planks": 2.0}')
    press(dialog, "Emit")
    expect(dialog.get_by_role("alert")).to_contain_text("It may have done this all the same.")
    confirm(page, "Emit")

    extras = region(page, "Events").locator(".brief").filter(has_text="planks")
    expect(extras).to_have_text(['{"planks":2.0}', '{"planks":1}'])
    forgive_refusals(page)


def test_an_event_that_a_paused_consumer_dropped_says_so_in_its_row(page, workshop):
    workshop.pause("build_fence")
    emit(page, workshop.assets["timber"], '{"logs": 3}')

    row = region(page, "Events").get_by_role("row").filter(has_text="logs")
    expect(row).to_contain_text("dropped for build_fence")
    expect(row).to_contain_text("build_shed")
    workshop.pause("build_fence", False)


@pytest.mark.parametrize(
    ("asset", "error"), [("ingots", "The shaft is flooded"), ("nails", "The forge is cold")]
)
def test_the_failure_behind_a_late_asset_is_two_clicks_away(page, workshop, asset, error):
    page.goto("/")
    follow(region(page, "Late or held"), asset)
    follow(page, "Its last run failed.")

    expect(page.get_by_role("log")).to_contain_text(error)


def test_a_late_asset_leads_to_an_event_that_is_in_quarantine_upstream(page, workshop):
    workshop.emit("sand", grains=0)
    page.goto(f"/#/assets/{workshop.assets['glass'].id}")
    expect(page.locator(".notice")).to_contain_text("The check has_grains returned False.")
    follow(page, "Its newest event is in quarantine.")

    expect(page.get_by_role("button", name="Release")).to_be_visible()


def test_the_trigger_form_follows_its_params_and_keeps_values_as_typed(page, workshop):
    page.goto("/#/dags/quote")
    press(page, "Trigger")
    dialog = page.get_by_role("dialog")
    due = dialog.get_by_label("due")
    expect(due).to_have_attribute("type", "date")
    expect(due).to_have_attribute("required", "")
    due.fill("2027-01-31")
    dialog.get_by_label("Price per chair").fill("2.0")
    dialog.get_by_label("remark").fill("no arms")
    dialog.get_by_text("Date and conf").click()
    dialog.get_by_label("Conf").fill('{"price": 9}')
    press(dialog, "Trigger")
    expect(dialog.get_by_role("alert")).to_contain_text("Give price in the form's own field")

    dialog.get_by_label("Conf").fill("")
    confirm(page, "Trigger")

    expect(page.get_by_role("log")).to_contain_text(
        "[('due', '2027-01-31'), ('price', 2.0), ('remark', 'no arms')]"
    )
