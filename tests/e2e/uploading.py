"""Uploads whose events come in a known order."""

import time
from functools import partial

_DELIVERED_EVERY = 10


def is_delivered(stack, event):
    reasons = [each["reason"] or "" for each in stack.deliveries(event).values()]
    return reasons and not any(reason.endswith("on its way.") for reason in reasons)


def upload_in_turn(stack, asset_name, keys):
    """Each is put once the one before has its event. It returns when the last is delivered."""
    [asset] = stack.api.get("/assets", name_pattern=asset_name)["assets"]
    newest = {"asset_id": asset["id"], "order_by": "-timestamp", "limit": 1}

    def event_for(key):
        events = stack.api.get("/assets/events", **newest)["asset_events"]
        return next((event for event in events if event["extra"]["payload"]["key"] == key), None)

    for number, key in enumerate(keys, start=1):
        stack.put("landing", key)
        # Most are there by then, which spares the longer pause of `wait_until`.
        time.sleep(0.03)
        event = stack.wait_until(partial(event_for, key), f"the event for {key}")
        if number % _DELIVERED_EVERY == 0 or number == len(keys):
            stack.wait_until(partial(is_delivered, stack, event), f"the delivery of {key}")
