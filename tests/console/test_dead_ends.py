"""In a large project every name can be found, and every count leads to its list."""

import pytest
from playwright.sync_api import expect

from tests.console import stacks
from tests.support.browser import follow, forgive_refusals, press, region, watched_page
from tidegate_cli.console.site import with_console

SOURCE = """\
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset


def never(event):
    return False


customers = Asset("customers", uri="s3://lake/people")
held = Asset("held", checks=[never])

with DAG("load", dag_display_name="Nightly import"):
    others = [Asset(f"active_customers_{n}") for n in range(7)]
    EmptyOperator(task_id="load", outlets=[customers, *others], inlets=[held])

for n in range(45):
    with DAG(f"report_{n:02}", schedule=customers):
        EmptyOperator(task_id="write", outlets=[Asset(f"sheet_{n:02}")])
"""


@pytest.fixture(scope="module")
def _large(tmp_path_factory):
    return stacks.of_source(tmp_path_factory.mktemp("large"), SOURCE)


@pytest.fixture
def large(_large, server):
    server.site = with_console(_large)
    return _large


def test_search_puts_the_exact_name_first_and_knows_uris_and_display_names(page, large):
    page.goto("/")
    press(page, "Search /")
    box, matches = page.get_by_role("combobox"), page.get_by_role("option")

    box.fill("s3://lake/peo")
    expect(matches).to_have_text(["customersasset"])
    box.fill("nightly")
    expect(matches).to_have_text(["Nightly importDAG"])
    box.fill("customers")
    expect(matches.first).to_have_text("customersasset")
    matches.filter(has_text="All 8 assets").click()
    expect(page.locator("tbody tr")).to_have_count(8)


def test_a_lineage_that_is_cut_gives_its_total_marks_its_cuts_and_lists_the_rest(page, large):
    page.goto(f"/#/lineage?asset={large.assets['customers'].id}")

    expect(page.locator(".about")).to_contain_text("The nearest 79 of 92")
    expect(page.locator(".beyond")).to_have_count(13)
    everything = region(page, "All of them, nearest first")
    follow(everything, "Next")
    expect(everything.get_by_role("link", name="sheet_44")).to_be_visible()


def test_a_count_of_more_opens_the_rest(page, large):
    page.goto(f"/#/assets/{large.assets['customers'].id}")

    region(page, "About").get_by_text("+35 more").click()

    expect(page.get_by_role("link", name="report_44")).to_be_visible()


def test_held_events_past_ten_lead_to_all_of_them(page, large):
    for number in range(11):
        large.emit("held", number=number)
    page.goto("/")

    follow(region(page, "Late or held"), "All in quarantine")

    expect(page.locator("tbody tr")).to_have_count(11)


def test_an_unknown_id_in_an_address_is_said(page, workshop):
    run = "/#/dags/mine_ore/runs/first"
    for address, said in {
        f"{run}?task=drill": "This run has no task drill.",
        f"{run}?task=dig&index=3": "This run has no task dig [3].",
        f"{run}?task=dig&try=9": "This task has no try 9.",
        "/#/dags/mine_ore?tab=gantt": "This page has no tab “gantt”.",
        "/#/lineage?dag=mine_gold": "No deployed DAG is “mine_gold”.",
        f"/#/assets/{workshop.assets['ore'].id}?event=7": "no asset event with the id 7",
    }.items():
        page.goto(address)
        expect(page.locator("main")).to_contain_text(said)
    forgive_refusals(page)


def test_on_a_phone_the_bar_is_small_and_a_question_can_be_answered(browser, server, workshop):
    workshop.trigger("inspect", "by_phone")

    with watched_page(browser, server.url, viewport={"width": 375, "height": 667}) as page:
        page.goto("/#/inbox")
        expect(page.get_by_role("button", name="Answer")).to_be_in_viewport(ratio=1)
        assert page.locator("#bar").bounding_box()["height"] < 667 / 4
    workshop.ask("POST", "/dags/inspect/dagRuns/by_phone/cancel")


def test_on_a_phone_a_backfills_buttons_are_in_reach(browser, server, workshop):
    workshop.pause("oil")
    dates = {"from_date": "2024-01-01T00:00:00", "to_date": "2024-01-09T00:00:00"}
    workshop.ask("POST", "/backfills", {"dag_id": "oil", **dates})

    with watched_page(browser, server.url, viewport={"width": 375, "height": 667}) as page:
        page.goto("/#/backfills")
        for name in ("Pause", "Cancel"):
            expect(page.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)
        page.goto("/#/dags/sweep")
        press(page, "Backfill")
        page.get_by_label("First day").fill("2024-01-01")
        page.get_by_label("Last day").fill("2024-12-31")
        expect(page.get_by_role("dialog")).to_contain_text("366 runs")
        expect(page.get_by_role("button", name="Start backfill")).to_be_in_viewport(ratio=1)
