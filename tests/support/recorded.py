"""What `tests/oracle/real_scheduler.py` records, in the terms of the test kit."""


def by_instance(by_task):
    """As in a `RunResult`: `load`, and `copy[0]`."""
    named = {}
    for task_id, value in by_task.items():
        mapped = isinstance(value, dict)
        named |= {f"{task_id}[{n}]": v for n, v in value.items()} if mapped else {task_id: value}
    return named
