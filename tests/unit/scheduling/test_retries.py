from datetime import timedelta

from tests.support.world import task
from tidegate.scheduling.retries import retry_delay

MINUTE = timedelta(minutes=1)


def test_without_backoff_the_delay_is_constant():
    assert retry_delay(task("t", retry_delay=MINUTE), 9, "any") == MINUTE


def test_backoff_grows_by_its_factor_with_a_jitter_below_the_delay():
    backing_off = task("t", retry_delay=MINUTE, retry_backoff=3)
    delays = {retry_delay(backing_off, 3, f"run {number}") for number in range(50)}
    assert len(delays) > 25
    assert all(9 * MINUTE <= delay < 18 * MINUTE for delay in delays)


def test_backoff_is_capped():
    assert retry_delay(task("t", retry_backoff=2), 5_000, "any") == timedelta(hours=24)
    assert retry_delay(task("t", retry_backoff=2, max_retry_delay=MINUTE), 4, "any") == MINUTE
