from hashlib import md5
from random import Random

from tests.e2e.uploading import upload_in_turn

HOURS = [f"2026-03-02T{hour:02}" for hour in range(24)]


def test_a_day_is_rolled_up_once_its_last_hour_has_come_and_again_when_one_is_corrected(stack):
    *early, last = Random(7).sample(HOURS, len(HOURS))
    uploads = [*early[:12], *early[3:6], *early[12:]]
    upload_in_turn(stack, "hours", [f"hourly/{hour}.csv" for hour in uploads])
    assert stack.runs("rollup") == []

    stack.put("landing", f"hourly/{last}.csv")
    [run] = stack.wait_for_runs("rollup", 1)
    versions = dict.fromkeys(HOURS, md5(b"content").hexdigest())
    assert stack.returned(run, "versions") == {"day": "2026-03-02", "hours": versions}

    stack.put("landing", f"hourly/{HOURS[5]}.csv", b"corrected")
    _, rerun = stack.wait_for_runs("rollup", 2)
    versions[HOURS[5]] = md5(b"corrected").hexdigest()
    assert stack.returned(rerun, "versions") == {"day": "2026-03-02", "hours": versions}
