"""A wake-up's schedule deletes itself when it fires, so it has to be seen while it exists."""

import threading
from contextlib import contextmanager, suppress


@contextmanager
def recording_schedules(stack):
    """Yields a dict, by name, that grows by each schedule that appears in the stack's group."""
    scheduler = stack.client("scheduler")
    group = stack.outputs["ScheduleGroup"]
    seen = {}
    done = threading.Event()

    def record():
        while not done.is_set():
            listed = scheduler.list_schedules(GroupName=group)["Schedules"]
            for name in {schedule["Name"] for schedule in listed} - seen.keys():
                with suppress(scheduler.exceptions.ResourceNotFoundException):
                    seen[name] = scheduler.get_schedule(GroupName=group, Name=name)
            done.wait(0.5)

    recorder = threading.Thread(target=record)
    recorder.start()
    try:
        yield seen
    finally:
        done.set()
        recorder.join()
