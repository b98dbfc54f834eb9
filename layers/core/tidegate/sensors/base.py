"""What all sensors share. Whatever its mode, a sensor pokes once and then gives its worker back."""

import inspect
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, NoReturn

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.sdk.configuration.options import is_from_airflow
from tidegate.sdk.context import Context, get_current_context, is_running
from tidegate.sdk.exceptions import (
    AirflowFailException,
    AirflowSensorTimeout,
    AirflowSkipException,
    AirflowTaskTimeout,
)
from tidegate.sdk.graph.branching import SkipMixin
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.providers import is_providers
from tidegate.sdk.values import duration, optional
from tidegate.sdk.waits.wait import TaskWaiting, Wait

# Past this many doublings a pause is longer than any timeout.
_MOST_DOUBLINGS = 20


@dataclass
class PokeReturnValue:
    is_done: bool
    xcom_value: Any = None

    def __bool__(self) -> bool:
        return bool(self.is_done)


def _run_can_wait() -> bool:
    """After a wait the task starts from its top. Code from Airflow expects that only of sensors."""
    if not is_running():
        return False
    return not is_from_airflow() or isinstance(get_current_context()["task"], BaseSensorOperator)


class BaseSensorOperator(BaseOperator):
    """A subclass says in `poke` whether what it waits for has happened."""

    deferrable = False
    # Set by Airflow's `@poke_mode_only`.
    keeps_state = False
    valid_modes: Sequence[str] = ("poke", "reschedule")
    # In Airflow 2 it is a `SkipMixin`. As a base here, a subclass could not name that first.
    skip = SkipMixin.skip

    def __init__(
        self,
        *,
        poke_interval: timedelta | float = 60,
        timeout: timedelta | float = timedelta(days=limits.WAIT_DAYS),
        soft_fail: bool = False,
        mode: str = "poke",
        exponential_backoff: bool = False,
        max_wait: timedelta | float | None = None,
        silent_fail: bool = False,
        never_fail: bool = False,
        deferrable: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if mode not in self.valid_modes:
            raise Invalid(f"mode must be 'poke' or 'reschedule', not {mode!r}.")
        if soft_fail and never_fail:
            raise Invalid("never_fail includes soft_fail. Give one of the two.")
        self.poke_interval = duration("poke_interval", poke_interval).total_seconds()
        self.timeout = duration("timeout", timeout).total_seconds()
        self.soft_fail = soft_fail
        self.mode = mode
        self.exponential_backoff = exponential_backoff
        self.max_wait = optional(duration, "max_wait", max_wait)
        self.silent_fail = silent_fail
        self.never_fail = never_fail
        # A subclass may have set it already.
        self.deferrable = self.deferrable or deferrable

    @property
    def reschedule(self) -> bool:
        return self.mode == "reschedule"

    @property
    def remembers(self) -> bool:
        """Whether the next poke gets the attributes that this one sets, as providers expect."""
        return self.keeps_state or (self.mode == "poke" and is_providers(type(self).poke))

    def poke(self, context: Context) -> bool | PokeReturnValue:
        raise NotImplementedError(f"{type(self).__name__} must define poke(self, context).")

    def execute(self, context: Context) -> Any:
        before = dict(vars(self))
        answer = self.poke(context) if _run_can_wait() else self._poke_until_true(context)
        if answer:
            return answer.xcom_value if isinstance(answer, PokeReturnValue) else None
        changed = [
            name
            for name, value in vars(self).items()
            if not name.startswith("_") and name in before and value is not before[name]
        ]
        if changed and not self.remembers:
            self.log.warning(
                "poke has changed self.%s, but each poke gets a fresh sensor. "
                "What the next one needs belongs in an XCom.",
                changed[0],
            )
        raise TaskWaiting(self._wait())

    def _poke_until_true(self, context: Context) -> Any:
        """For a test or another task that calls `execute` itself."""
        give_up_at, pokes = time.monotonic() + self.timeout, 0
        while True:
            with suppress(TaskWaiting):
                if answer := self.judged(lambda: self.poke(context)):
                    return answer
            if time.monotonic() > give_up_at:
                self.time_out(f"The sensor has waited {self.timeout:g} seconds.", retry=False)
            time.sleep(self.pause_after(pokes := pokes + 1).total_seconds())

    def _wait(self) -> Wait:
        return Wait(f"{self._waiting_for()}, by polling", polled=True)

    def _waiting_for(self) -> str:
        return f"the poke of {self.operator_name} to be true"

    def pause_after(self, pokes: int) -> timedelta:
        if not self.exponential_backoff:
            return timedelta(seconds=self.poke_interval)
        seconds = max(self.poke_interval, 1) * 2 ** min(pokes - 1, _MOST_DOUBLINGS)
        pause = timedelta(seconds=min(seconds, self.timeout))
        return min(pause, self.max_wait or pause)

    def judged(self, call: Callable[[], Any]) -> Any:
        """Applies the `*_fail` arguments to a poke, to a trigger and to what follows its event."""
        try:
            return call()
        except AirflowSkipException:
            raise
        except (AirflowFailException, AirflowTaskTimeout) as error:
            if self.soft_fail or self.never_fail:
                raise AirflowSkipException(str(error)) from error
            raise
        except Exception as error:
            if self.silent_fail:
                self.log.exception("The poke failed, which silent_fail takes for 'not yet'")
                what = f"a poke that does not fail with {type(error).__name__}"
                raise TaskWaiting(Wait(what, polled=True)) from error
            if self.never_fail:
                raise AirflowSkipException(str(error)) from error
            raise

    def time_out(self, message: str, *, retry: bool) -> NoReturn:
        if self.soft_fail or self.never_fail:
            raise AirflowSkipException(message)
        raise AirflowTaskTimeout(message) if retry else AirflowSensorTimeout(message)


class WokenSensor(BaseSensorOperator):
    """A sensor that knows what will end its wait, and so need not poll."""

    _pending: Wait | None = None

    def look(self, context: Context) -> PokeReturnValue | Wait:
        raise NotImplementedError

    def poke(self, context: Context) -> bool | PokeReturnValue:
        found = self.look(context)
        self._pending = found if isinstance(found, Wait) else None
        return False if isinstance(found, Wait) else found

    def _wait(self) -> Wait:
        if self._pending is None:
            return super()._wait()
        if type(self).poke is WokenSensor.poke:
            return self._pending
        # Nothing announces what a subclass's own poke may accept.
        return replace(self._pending, until=None, polled=True)


DONE = PokeReturnValue(True)


def context_for(check: Callable[..., Any], context: Context) -> dict[str, Any]:
    """The context values that a function names after its first parameter."""
    first, *rest = inspect.signature(check).parameters.values()
    if any(each.kind is each.VAR_KEYWORD for each in rest):
        return {name: value for name, value in context.items() if name != first.name}
    return {each.name: context[each.name] for each in rest if each.name in context}
