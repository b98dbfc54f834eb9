import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.console import stacks
from tests.console.stacks import MARKUP
from tests.support.browser import press, region, status
from tidegate_cli.console.site import with_console
from tidegate_cli.serving.proxy import problem

pytestmark = pytest.mark.usefixtures("shop")


def run_address(page, dag_id, state):
    found = page.request.get(f"/api/v2/dags/{dag_id}/dagRuns?state={state}&limit=1").json()
    return f"/#/dags/{dag_id}/runs/{quote(found['dag_runs'][0]['dag_run_id'], safe='')}"


def refresh(page):
    """As when the reader comes back to the tab."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def test_a_late_asset_leads_to_the_log_that_explains_it_in_two_clicks(page):
    page.goto("/")
    region(page, "Late or held").get_by_role("link", name="exchange_rates").click()
    page.get_by_role("link", name="Its last run failed").click()

    expect(page.get_by_role("log")).to_contain_text("ConnectionError: The bank refused try 2")


def test_a_dag_shows_its_why_tree_its_ticks_and_its_tasks(page):
    page.goto("/#/dags/daily_revenue")
    missing = region(page, "Why").locator(".tree li li", has=page.get_by_label("missing"))
    expect(missing).to_have_text([re.compile("^exchange_rates")])

    page.goto("/#/dags/sync_customers")
    expect(region(page, "Coming ticks").get_by_role("listitem")).to_have_count(5)
    expect(
        page.get_by_role("link", name=re.compile("export in .*: 3 success")).first
    ).to_be_visible()

    page.get_by_role("link", name="Graph").click()
    expect(page.locator(".node")).to_have_count(6)
    expect(page.locator(".edge")).to_have_count(5)

    page.goto("/#/dags/sessions")
    expect(region(page, "Runs")).to_contain_text("2026-01-04")


def test_the_timeline_tells_working_from_waiting(page):
    page.goto(run_address(page, "sync_customers", "success"))

    def spans(task):
        lane = region(page, "Timeline").get_by_role("link", name=task)
        lane.wait_for()
        titles = lane.locator(".span").evaluate_all("spans => spans.map(span => span.title)")
        return [title.partition(" for ")[0] for title in titles]

    assert spans("let_replicas_settle")[-3:] == ["Try 1 worked", "Deferred", "Try 1 worked"]
    assert spans("export [1]") == ["Try 1 worked", "Waited to start try 2", "Try 2 worked"]


def test_hostile_text_stays_text_on_every_page_that_shows_it(page, shop):
    asset = shop.assets[MARKUP].id
    places = {
        "/#/dags": ".tag",
        "/#/dags/hostile": "h1",
        "/#/dags/hostile?tab=graph": ".node",
        run_address(page, "hostile", "failed"): ".log",
        "/#/assets": "td",
        f"/#/assets/{asset}": "h1",
        f"/#/lineage?asset={asset}": ".node",
    }
    for address, selector in places.items():
        page.goto(address)
        expect(page.locator(selector, has_text=MARKUP).first).to_be_visible()
        assert page.locator("main img, .injected").count() == 0

    page.goto("/#/dags/hostile")
    press(page, "Trigger")
    expect(page.get_by_label(MARKUP, exact=True)).to_have_value(MARKUP)
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>'")
    assert all("Trusted" in error for error in page.errors)
    page.errors.clear()


def test_the_keyboard_finds_a_dag_walks_its_grid_and_opens_a_task(page):
    page.goto("/")
    page.get_by_role("heading", name="Overview").wait_for()
    page.keyboard.press("/")
    page.keyboard.type("load_or")
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="load_orders").wait_for()

    in_grid = "document.activeElement.closest('.grid') !== null"
    assert any(page.keyboard.press("Tab") or page.evaluate(in_grid) for _ in range(12))
    for key in ("ArrowLeft", "ArrowDown", "Enter"):
        page.keyboard.press(key)

    expect(page.get_by_role("log")).to_contain_text("validate is done")
    expect(region(page, "Events consumed")).to_contain_text("batch-3.csv")
    clear = page.get_by_role("button", name="Clear task")
    clear.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("2 tasks will run again")
    page.keyboard.press("Escape")
    expect(clear).to_be_focused()


def test_the_page_refreshes_itself_and_keeps_scroll_focus_and_an_open_dialog(page, shop):
    page.clock.install()
    page.set_viewport_size({"width": 1280, "height": 400})
    page.goto(f"/#/assets/{shop.assets['clicks'].id}")
    press(page, "Emit event")
    extra = page.get_by_label("Extra")
    extra.fill('{"half": ')
    page.evaluate("scrollTo(0, 90)")

    shop.upload("clicks/day=2026-02-01/late.json")
    page.clock.fast_forward(5_000)

    expect(page.locator("main")).to_contain_text("late.json")
    expect(extra).to_be_focused()
    expect(extra).to_have_value('{"half": ')
    assert page.evaluate("scrollY") == 90


def test_the_choice_of_zone_and_theme_is_applied_and_remembered(page):
    page.goto("/#/dags/archive")
    tick = region(page, "Coming ticks").locator("time").first
    expect(tick).to_contain_text("00:00")
    background = "getComputedStyle(document.documentElement).backgroundColor"
    light = page.evaluate(background)

    for name in ("Time UTC", "Theme Auto", "Theme Light"):
        press(page, name)
    page.reload()

    expect(tick).to_contain_text("09:00")
    assert page.evaluate(background) != light


def test_an_outage_keeps_the_page_and_says_so_and_a_wrong_name_is_not_found(page, server):
    page.goto("/#/dags/fetch_rates")
    expect(status(page)).to_be_visible()
    working = server.site

    server.site = lambda request: problem(502, "The API did not answer.")
    refresh(page)
    expect(page.get_by_role("alert")).to_have_text(
        "This page is out of date. The API did not answer."
    )
    expect(region(page, "Grid")).to_be_visible()

    server.site = working
    page.goto("/#/dags/nope")
    expect(page.locator("main")).to_contain_text("There is no DAG 'nope'.")
    expect(page.get_by_role("alert")).to_be_empty()
    assert all("Failed to load resource" in error for error in page.errors)
    page.errors.clear()


def test_each_empty_page_says_what_to_do(page, server, tmp_path):
    server.site = with_console(stacks.of_source(tmp_path, "from airflow.sdk import DAG\n"))
    advice = {"": "tidegate init", "dags": "dags/", "assets": "outlets=", "lineage": "outlets="}

    for name, words in {**advice, "backfills": "choose Backfill"}.items():
        page.goto(f"/#/{name}")
        expect(page).to_have_title(
            f"{'DAGs' if name == 'dags' else name.title() or 'Overview'} · Tidegate"
        )
        expect(page.locator(".empty")).to_contain_text(words)


@pytest.mark.slow
def test_a_thousand_dags_are_paged_filtered_and_drawn_as_a_neighbourhood(page, server, tmp_path):
    server.site = with_console(stacks.of_source(tmp_path, stacks.CROWD))
    page.goto("/#/dags")
    expect(page.get_by_text("of 1,000")).to_be_visible()
    expect(page.locator("tbody tr")).to_have_count(50)

    page.get_by_role("searchbox").press_sequentially("G_099")
    expect(page.locator("tbody tr")).to_have_count(10)
    expect(page.get_by_role("searchbox")).to_have_value("G_099")

    page.get_by_role("link", name="Lineage").click()
    expect(page.locator(".node")).to_have_count(80)
    page.get_by_role("searchbox").fill("dag_0999")
    page.get_by_role("link", name="dag_0999").click()
    # Itself and its table, and the six DAGs that it descends from, each with a table.
    expect(page.locator(".node")).to_have_count(14)
    expect(page.locator(".node[aria-current]")).to_be_in_viewport()


@pytest.mark.slow
def test_a_run_with_more_instances_than_a_page_opens_on_the_one_that_failed(page, server, tmp_path):
    server.site = with_console(stacks.of_source(tmp_path, stacks.WIDE))
    page.goto("/#/dags/wide")
    press(page, "Trigger")
    press(page.get_by_role("dialog"), "Trigger")

    expect(region(page, "Task").get_by_role("heading")).to_have_text("divide [102]")
    expect(page.get_by_role("log")).to_contain_text("ZeroDivisionError")
    expect(region(page, "Timeline").get_by_role("link", name="divide [102]")).to_be_in_viewport()
    region(page, "Timeline").get_by_role("link", name="divide [101]").click()
    expect(page.get_by_role("log")).to_contain_text("line 1499")

    page.get_by_role("link", name=re.compile(r"Show \d+ earlier lines")).click()
    expect(page.get_by_role("log").get_by_text("line 0", exact=True)).to_have_count(1)
