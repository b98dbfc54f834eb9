import pytest

from tidegate import limits
from tidegate.control.assets.events import NewEvent, emit
from tidegate.control.views.paging import Selection, Sort, page_through
from tidegate.errors import Refused
from tidegate.model.manifest import AssetRef


def test_a_long_list_is_counted_up_to_the_limit_and_goes_on_by_cursor(api):
    new = NewEvent(asset=AssetRef(name="rates", uri="rates"))
    emitted = [emit(api.services, new).id for _ in range(limits.LIST_MATCHES)]
    whole = api.get("/assets/events", limit=500)
    assert (whole["total_entries"], whole["total_entries_limit"]) == (1000, None)
    assert len(whole["asset_events"]) == 100

    emitted += [emit(api.services, new).id for _ in range(5)]

    last = api.get("/assets/events", offset=990)
    rest = api.get("/assets/events", cursor=last["next_cursor"])
    assert [event["id"] for page in (last, rest) for event in page["asset_events"]] == emitted[990:]
    assert (rest["total_entries_limit"], rest["next_cursor"]) == (1000, None)
    assert api.send("GET", "/assets/events", offset=1000)[0] == 400


@pytest.mark.parametrize("order_by", ["run_after", "-run_after", "task_id"])
def test_pages_of_task_instances_join_up_across_runs(api, order_by):
    for run_id in ("a", "a+", "ab", "b"):
        api.trigger(dag_run_id=run_id)
        api.trigger("report", dag_run_id=run_id)
    path = "/dags/~/dagRuns/~/taskInstances"
    pages = api.pages(path, order_by=order_by, limit=5)
    paged = [one for page in pages for one in page["task_instances"]]
    assert paged == api.get(path, order_by=order_by)["task_instances"]
    assert len({one["id"] for one in paged}) == 12


def endless(after, descending):
    number = int(after or 0)
    while number := number + 1:
        yield f"{number:09}", number


def test_a_selective_filter_stops_reading_and_says_where_to_go_on():
    rare = {"keep": lambda number: number == limits.LIST_READS + 1, "limit": 10}
    first = page_through(endless, Selection(**rare))
    assert (first.entries, first.exact) == ([], False)
    second = page_through(endless, Selection(**rare, start=first.next))
    assert second.entries == [limits.LIST_READS + 1]


def test_a_page_that_does_not_count_reads_only_itself():
    read = []

    def source(after, descending):
        for row in endless(after, descending):
            read.append(row[1])
            yield row

    first = page_through(source, Selection(keep=bool, limit=3, count=False))
    second = page_through(source, Selection(keep=bool, limit=3, count=False, start=first.next))

    assert (first.entries, second.entries) == ([1, 2, 3], [4, 5, 6])
    assert (first.exact, second.exact) == (False, False)
    assert read == [1, 2, 3, 4, 4, 5, 6, 7]


def test_a_list_too_long_to_sort_is_refused():
    with pytest.raises(Refused, match="narrow"):
        page_through(endless, Selection(keep=bool, order=[Sort(str)], limit=10))


def test_a_reply_too_large_for_lambda_asks_for_a_smaller_page(api):
    for _ in range(100):
        api.emit(extra={"text": "x" * 63_000})
    status, reply = api.send("GET", "/assets/events", limit=100)
    assert (status, "smaller limit" in reply["detail"]) == (400, True)


@pytest.mark.parametrize("order_by", ["id", "-id", "name"])
def test_pages_of_assets_join_up_the_deployed_and_the_retired(serve, order_by):
    api = serve(assets=["a", "b", "c"])
    api.stack.deploy(assets=["c", "d", "e"])
    pages = api.pages("/assets", only_active="false", order_by=order_by, limit=2)
    keys = [one[order_by.strip("-")] for page in pages for one in page["assets"]]
    assert (keys, len(keys)) == (sorted(set(keys), reverse=order_by == "-id"), 5)
