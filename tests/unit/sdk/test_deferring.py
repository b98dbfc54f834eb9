"""When a provider's operator defers although nobody has told it to."""

import pytest

from tidegate import DAG, BaseOperator


def construct(
    self, *, deferrable=True, wait_for_completion=True, delete_job_after_completion=False, **kwargs
):
    BaseOperator.__init__(self, **kwargs)
    self.deferrable = deferrable


construct.__module__ = "airflow.providers.acme.operators"
JobOperator = type("JobOperator", (BaseOperator,), {"__init__": construct})
SFTPSensor = type("SFTPSensor", (BaseOperator,), {"__init__": construct})


class Renamed(JobOperator):
    pass


class GoesOnAfterwards(JobOperator):
    def execute(self, context):
        return len(super().execute(context))


class Resumes(GoesOnAfterwards):
    def execute_complete(self, context, event):
        return len(event)


@pytest.mark.parametrize(
    ("kind", "arguments", "defers"),
    [
        (JobOperator, {}, True),
        (JobOperator, {"deferrable": False}, False),
        (JobOperator, {"default_args": {"deferrable": False}}, False),
        (JobOperator, {"wait_for_completion": False}, False),
        (JobOperator, {"wait_for_completion": False, "deferrable": True}, True),
        (JobOperator, {"delete_job_after_completion": True}, False),
        (SFTPSensor, {}, False),
        (Renamed, {}, True),
        (GoesOnAfterwards, {}, False),
        (Resumes, {}, True),
    ],
)
def test_it_defers_unless_that_would_change_what_it_does(kind, arguments, defers):
    with DAG("d"):
        assert kind(task_id="t", **arguments).deferrable is defers
