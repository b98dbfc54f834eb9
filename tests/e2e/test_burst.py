from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

EVENTS = 40


def most_at_once(spans):
    return max(sum(start <= moment < end for start, end in spans) for moment, _ in spans)


@pytest.mark.slow
def test_forty_events_at_once_give_forty_runs_and_never_more_than_two_at_a_time(stack):
    with ThreadPoolExecutor(EVENTS) as pool:
        posted = list(pool.map(lambda number: stack.emit("burst", number=number), range(EVENTS)))

    runs = stack.wait_for_runs("two_at_a_time", EVENTS, timeout=240)

    consumed = [[event["id"] for event in stack.consumed(run)] for run in runs]
    assert sorted(consumed) == sorted([event["id"]] for event in posted)
    recorded = [
        [datetime.fromisoformat(run[end]) for end in ("start_date", "end_date")] for run in runs
    ]
    assert most_at_once(recorded) == 2
    assert most_at_once([stack.returned(run, "take_a_moment") for run in runs]) <= 2
