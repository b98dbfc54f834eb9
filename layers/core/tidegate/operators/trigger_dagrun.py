"""A task that starts a run of another DAG."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.sdk.context import Context
from tidegate.sdk.definitions import refuse
from tidegate.sdk.operator import BaseOperator
from tidegate.sdk.params import NOTSET, Unset


class TriggerDagRunOperator(BaseOperator):
    """The run is created together with this task's success, so a repeated try starts no second."""

    template_fields: Sequence[str] = (
        "trigger_dag_id",
        "trigger_run_id",
        "logical_date",
        "run_after",
        "conf",
        "skip_when_already_exists",
    )

    def __init__(
        self,
        *,
        trigger_dag_id: str,
        trigger_run_id: str | None = None,
        conf: dict[str, Any] | str | None = None,
        logical_date: datetime | str | Unset | None = NOTSET,
        run_after: datetime | str | None = None,
        reset_dag_run: bool = False,
        skip_when_already_exists: bool = False,
        fail_when_dag_is_paused: bool = False,
        note: str | None = None,
        wait_for_completion: bool = False,
        # These four only qualify the wait.
        poke_interval: float = 60,
        allowed_states: Sequence[str] | None = None,
        failed_states: Sequence[str] | None = None,
        deferrable: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if wait_for_completion:
            refuse(
                "wait_for_completion is not supported. Give the other DAG's last task an outlet, "
                "and schedule what follows on that asset."
            )
        self.trigger_dag_id = trigger_dag_id
        self.trigger_run_id = trigger_run_id
        self.conf = conf
        self.logical_date = logical_date
        self.run_after = run_after
        self.reset_dag_run = reset_dag_run
        self.skip_when_already_exists = skip_when_already_exists
        self.fail_when_dag_is_paused = fail_when_dag_is_paused
        self.note = note

    def execute(self, context: Context) -> None:
        from tidegate.model.orders import RunToTrigger
        from tidegate.scheduling.run_ids import check_custom_run_id, dated_run_id

        instance = context["ti"]
        run_after = _moment("run_after", self.run_after)
        if self.logical_date is NOTSET:
            logical_date = None if run_after else instance.start_date
        else:
            logical_date = _moment("logical_date", self.logical_date)
        if self.trigger_run_id:
            check_custom_run_id(run_id := str(self.trigger_run_id), "operator_triggered")
        else:
            moment = run_after or logical_date or instance.start_date
            run_id = dated_run_id("operator_triggered", moment)
        # A template gives text.
        skip = str(self.skip_when_already_exists).lower() in ("true", "1")
        instance.trigger(
            RunToTrigger(
                dag_id=str(self.trigger_dag_id),
                run_id=run_id,
                logical_date=logical_date,
                run_after=run_after,
                conf=_conf(self.conf),
                note=self.note,
                if_exists="reset" if self.reset_dag_run else "skip" if skip else "fail",
                fail_if_paused=self.fail_when_dag_is_paused,
            )
        )
        instance.xcom_push("trigger_run_id", run_id)
        self.log.info("Asking for run %s of %s", run_id, self.trigger_dag_id)


def _moment(name: str, given: datetime | str | None) -> datetime | None:
    """One with no offset is in UTC."""
    import pendulum

    try:
        if isinstance(given, str):
            given = datetime.fromisoformat(given.strip())
        return None if given is None else pendulum.instance(given).in_timezone("UTC")
    except (AttributeError, TypeError, ValueError):
        raise Invalid(f"{name} must be a datetime or ISO 8601 text, not {given!r}.") from None


def _conf(given: dict[str, Any] | str | None) -> dict[str, Any]:
    try:
        conf = json.loads(given) if isinstance(given, str) else given or {}
        text = json.dumps({**conf}, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError) as error:
        raise Invalid(f"conf must be a dict of JSON values: {error}.") from None
    if len(text) > limits.CONF_BYTES:
        raise Invalid(f"conf has {len(text):,} bytes. The limit is {limits.CONF_BYTES:,}.")
    return dict(json.loads(text))
