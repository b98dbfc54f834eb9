"""How a timer gets to its second.

EventBridge Scheduler fires anywhere in the minute it is given. So it is given a minute that ends
before the timer is due, and a Wait state takes the rest.
"""

from datetime import datetime, timedelta

_MINUTE = timedelta(minutes=1)
# Whether AWS fires a schedule that is already in the past is not documented.
_TIME_TO_CREATE = timedelta(seconds=5)
# A tick this soon after the one before it must be armed together with that one to get a schedule.
LEAD = 2 * _MINUTE + _TIME_TO_CREATE


def wake_up_time(due_at: datetime, now: datetime) -> datetime | None:
    """When to have EventBridge call, or None if `due_at` is so near that only a Wait is left."""
    moment = (due_at - _MINUTE).replace(second=0, microsecond=0)
    return moment if moment > now + _TIME_TO_CREATE else None


def whole_second(moment: datetime) -> datetime:
    """Rounded up, so that a Wait state that drops the fraction does not end early."""
    return moment + timedelta(microseconds=-moment.microsecond % 1_000_000)
