"""What a task was given, did and waits for."""

from playwright.sync_api import expect

from tests.support.browser import confirm, follow, press, region, status


def test_a_task_shows_its_rendered_arguments_and_its_xcoms(page, workshop):
    page.goto(workshop.trigger("build_chairs", "blue", conf={"colour": "blue"}))
    follow(region(page, "Timeline"), "finish.paint")
    task = region(page, "Task")

    follow(task, "Arguments")
    expect(task.locator("dl > div").filter(has_text="bash_command")).to_contain_text("echo blue")

    follow(task, "XComs")
    expect(task.locator("dl > div")).to_have_text(["return_valueblue"])


def test_a_mapped_instance_has_its_name_and_shows_its_input(page, workshop):
    page.goto(workshop.trigger("build_chairs", "named"))
    follow(region(page, "Timeline"), "saw [ash]")
    task = region(page, "Task")
    expect(task.get_by_role("heading")).to_have_text("saw [ash]")

    follow(task, "Arguments")
    expect(task.locator("dl > div").first).to_have_text("kind (mapped)ash")

    follow(task, "XComs")
    expect(task.locator("dl")).to_contain_text('"length": 2.0')


def test_a_task_links_to_its_operators_pages_and_to_the_events_it_published(page, workshop):
    page.goto(workshop.trigger("build_chairs", "linked") + "?task=order")
    task = region(page, "Task")
    ticket = task.get_by_role("link", name="Ticket")
    expect(ticket).to_have_attribute("href", "https://tickets.example.com/linked")

    follow(region(page, "Timeline"), "deliver")
    expect(task.get_by_role("heading")).to_have_text("deliver")
    follow(task, "Events published")
    follow(task, "chairs")

    expect(region(page, "Event")).to_contain_text("build_chairs \u203a deliver")


def test_a_wait_says_when_it_gives_up_and_a_retry_when_it_starts(page, workshop):
    page.goto(workshop.trigger("dry_paint", "waits"))
    expect(region(page, "Task")).to_contain_text("It gives up in 2h")

    page.goto(workshop.trigger("glue", "retries"))
    expect(region(page, "Task")).to_contain_text("Try 2 starts in 3h")


def test_a_runs_counts_each_open_their_list(page, workshop):
    page.goto(workshop.trigger("dry_paint", "counted"))
    counts = page.get_by_role("navigation", name="Tasks by state")
    expect(counts.get_by_role("link")).to_have_text(["All 2", "1 deferred", "1 not started"])

    follow(counts, "1 not started")

    expect(page.locator("a.lane")).to_have_text(["stack"])


def test_a_run_says_that_its_dag_is_paused(page, workshop):
    page.goto(workshop.trigger("glue", "held"))
    workshop.pause("glue")
    try:
        page.reload()
        expect(page.locator("main")).to_contain_text("Its DAG is paused, so it starts no task")
    finally:
        workshop.pause("glue", False)


def test_a_run_says_that_its_queue_has_no_worker(page, workshop):
    page.goto(workshop.trigger("carve", "unserved"))
    workshop.clock.sleep(11)
    page.reload()

    expect(page.locator("main")).to_contain_text("tidegate worker --profile bench")


def test_the_inbox_answers_a_task_that_waits_for_a_person(page, workshop):
    run = workshop.trigger("inspect", "batch_7")
    page.goto("/")
    follow(page.get_by_role("navigation", name="Sections"), "Inbox")
    row = page.get_by_role("row").filter(has_text="May batch 7 ship?")
    expect(row).to_contain_text("in 2d")
    press(row, "Answer")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("strong")).to_have_text("two")
    dialog.get_by_label("Scrap").check()
    dialog.get_by_label("discount").fill("15")
    confirm(page, "Answer")

    expect(page.locator("main")).to_contain_text("No task waits for an answer.")
    page.goto(run)
    expect(status(page)).to_have_text("success")
    expect(page.get_by_role("log")).to_contain_text("['Scrap'] {'discount': 15}")


def test_a_dag_shows_its_names_groups_docs_source_and_durations(page, workshop):
    workshop.trigger("build_chairs", "timed")
    page.goto("/#/dags/build_chairs?tab=graph")
    tabs = page.get_by_role("navigation", name="Views")
    expect(page.get_by_role("heading", level=1)).to_have_text("Chairs, built")
    frame = page.get_by_role("group", name="finish").bounding_box()
    inner = page.get_by_role("link", name="Sand it down").bounding_box()
    assert frame["x"] < inner["x"] < inner["x"] + inner["width"] < frame["x"] + frame["width"]

    follow(tabs, "Docs")
    expect(region(page, "Documentation").locator("strong")).to_have_text("before")
    follow(tabs, "Source")
    expect(region(page, "Source")).to_contain_text('with TaskGroup("finish") as finish:')
    follow(tabs, "Durations")
    page.get_by_role("group", name="Durations").get_by_role("link").last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("timed")


def test_pools_and_the_names_of_variables_and_connections_are_listed(page, workshop):
    page.goto("/#/resources")
    expect(page.locator("tbody td")).to_have_text(["furnace", "2", "0", "0"])

    follow(page, "Variables")
    expect(page.locator("tbody tr")).to_contain_text(["kiln_degrees"])
    follow(page, "Connections")
    expect(page.locator("tbody tr")).to_contain_text(["sawmill"])
