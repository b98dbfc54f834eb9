"""Counts, not times. The benchmarks measure the same at full size."""

import pytest

from benchmarks import contention, cost, scale

pytestmark = pytest.mark.slow


def test_reads_do_not_grow_with_the_number_of_dags_or_past_runs():
    few, many, most = scale.reads(10, 10), scale.reads(200, 2_000), scale.reads(1_000, 6_000)
    scheduling = [name for name in few if not name.startswith("GET")]
    assert [few[name] for name in scheduling] == [most[name] for name in scheduling]
    # A list counts its first 1,000 matches, so it stops growing there.
    assert many == most


def test_a_fan_out_and_a_backlog_are_linear_and_no_item_is_written_by_every_run():
    (few, _), (many, most_writes) = scale.fan_out(40), scale.fan_out(400)
    assert many[1] <= 12 * few[1]
    assert most_writes < 400 / 5
    assert scale.backlog(1_000)[1] <= 1.1 * 5 * scale.backlog(200)[1]


def test_the_path_and_the_price_of_a_task_stay_within_their_targets(tmp_path):
    stack = cost.MeteredStack(tmp_path)
    stack.usage_of_run("producer")
    assert len(cost.calls_on_the_path(stack)) <= 9
    thousand = cost.further_tasks(stack)
    # Two handovers, at five transitions each.
    assert thousand["state transitions"] == 3 * 1_000 + 10
    assert cost.dollars(thousand) < 0.12
    assert cost.dollars(cost.idle_month(stack)) < 1


def test_ten_times_as_wide_a_map_costs_at_most_twelve_times_the_conflicts_and_reads():
    (few_conflicts, few_items, _), (conflicts, items, _) = map(contention.on_average, (52, 512))
    assert conflicts <= 12 * few_conflicts
    assert items <= 12 * few_items


def test_the_steps_of_a_run_share_one_read_of_the_release():
    assert scale.release_reads(tasks=1) == scale.release_reads(tasks=50) == 3
