from datetime import timedelta

import pytest

from tests.support.waiting_room import NOON, Room, dag_of
from tidegate import DAG, BaseOperator, TaskGroup, task
from tidegate.sensors import TimeDeltaSensor
from tidegate.triggers.files import FileTrigger
from tidegate.triggers.runs import WorkflowTrigger

HOUR = 3600


class Defers(BaseOperator):
    def __init__(self, trigger, **kwargs):
        super().__init__(**kwargs)
        self.trigger = trigger

    def execute(self, context):
        self.defer(trigger=self.trigger, method_name="resume")

    def resume(self, context, event):
        return event


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ({"allowed_states": ["failed"]}, "success"),
        ({"allowed_states": ["success"], "failed_states": ["failed"]}, "failed"),
        ({"external_task_ids": ["g.slow"], "allowed_states": ["success"]}, "success"),
        (
            {
                "external_task_group_id": "g",
                "allowed_states": ["success"],
                "skipped_states": ["failed"],
            },
            "skipped",
        ),
    ],
)
def test_a_workflow_trigger_is_woken_by_the_other_run(arguments, status):
    with DAG("other") as other, TaskGroup("g"):
        slow = TimeDeltaSensor(task_id="slow", delta=timedelta(hours=1))
        slow >> task(lambda: 1 / 0, task_id="fails")()
    trigger = WorkflowTrigger("other", logical_dates=[NOON], **arguments)
    room = Room(dag_of(Defers, trigger=trigger), other).start()
    assert room.start("other", logical_date=NOON).task().state == "deferred"
    assert room.after(days=1).returned() == {"status": status}
    assert room.moments() == [0, HOUR]


def test_a_file_trigger_looks_again_until_its_pattern_names_a_file(tmp_path):
    trigger = FileTrigger(f"{tmp_path}/*.csv", poke_interval=HOUR)
    room = Room(dag_of(Defers, trigger=trigger)).start().after(minutes=90)
    assert room.task().state == "deferred"
    (tmp_path / "a.csv").touch()
    assert room.after(days=1).returned() is True
    assert room.moments() == [0, HOUR, 2 * HOUR]
