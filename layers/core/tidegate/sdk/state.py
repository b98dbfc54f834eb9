"""What DAG files import to work with `task_state_store`."""

from abc import ABC, abstractmethod
from datetime import timedelta
from typing import Any

from tidegate.sdk.context import Context
from tidegate.sdk.graph.operator import taking_default_args
from tidegate.sdk.logs import Logs

NEVER_EXPIRE = timedelta.max


class ResumableJobMixin(ABC, Logs):
    """For an operator that starts a job elsewhere. A retry goes on with the job of the last try."""

    external_id_key = "remote_job_id"
    durable = True

    @taking_default_args
    def __init__(self, *, durable: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.durable = durable

    def execute_resumable(self, context: Context) -> Any:
        store = context.get("task_state_store") if self.durable else None
        if store is not None and (job := store.get(self.external_id_key)):
            status = self.get_job_status(job, context)
            self.log.info("An earlier try started the job %s, which is %s.", job, status)
            if self.is_job_active(status):
                # As in Airflow, whose operators count on it.
                return self.poll_until_complete(job, context)
            if self.is_job_succeeded(status):
                return self.get_job_result(job, context)
        job = self.submit_job(context)
        if store is not None and job is not None:
            store.set(self.external_id_key, job)
        self.poll_until_complete(job, context)
        return self.get_job_result(job, context)

    @abstractmethod
    def submit_job(self, context: Context) -> Any:
        """Returns the job's id, as JSON."""

    @abstractmethod
    def get_job_status(self, external_id: Any, context: Context) -> str: ...

    @abstractmethod
    def is_job_active(self, status: str) -> bool: ...

    @abstractmethod
    def is_job_succeeded(self, status: str) -> bool: ...

    @abstractmethod
    def poll_until_complete(self, external_id: Any, context: Context) -> Any:
        """Raises if the job fails."""

    @abstractmethod
    def get_job_result(self, external_id: Any, context: Context) -> Any: ...
