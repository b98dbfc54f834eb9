"""Human-in-the-loop tasks: they ask a person, and hold no worker until there is an answer."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, TypedDict
from urllib.parse import urlencode

from tidegate.errors import Invalid
from tidegate.sdk.context import Context, get_current_context
from tidegate.sdk.exceptions import AirflowException
from tidegate.sdk.graph.branching import BranchMixIn, SkipMixin
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.params import ParamsDict, param_specs
from tidegate.sdk.secrets.lookup import masked
from tidegate.sdk.values import Callbacks, callback_list, duration, optional
from tidegate.sdk.waits.context import wait_context
from tidegate.sdk.waits.wait import TaskWaiting
from tidegate.triggers.answers import AnswerTrigger, reply_to, wait_for_answer

if TYPE_CHECKING:
    from tidegate.model.prompts import Prompt

__all__ = [
    "ApprovalOperator",
    "HITLBranchOperator",
    "HITLEntryOperator",
    "HITLOperator",
    "HITLRejectException",
    "HITLTimeoutError",
    "HITLTriggerEventError",
    "HITLTriggerEventSuccessPayload",
    "HITLUser",
    "InputResponse",
    "request_input",
]

_RESULT = ("chosen_options", "params_input", "responded_at", "responded_by_user")
_SUMMARY = ("subject", "body", "options", "defaults", "multiple", "assigned_users")


class HITLUser(TypedDict):
    id: str
    name: str


class InputResponse(TypedDict):
    chosen_options: list[str]
    params_input: dict[str, Any]
    responded_at: datetime
    responded_by_user: HITLUser | None
    timedout: bool


class HITLTriggerEventSuccessPayload(TypedDict, total=False):
    """What a subclass's `execute_complete` is given, and returns."""

    chosen_options: list[str]
    params_input: dict[str, Any]
    responded_at: datetime
    responded_by_user: HITLUser | None
    timedout: bool


Users = HITLUser | Sequence[HITLUser] | None


class HITLTriggerEventError(Exception):
    """The wait ended with no answer."""


class HITLTimeoutError(HITLTriggerEventError):
    """Nobody answered in time, and there are no defaults."""


class HITLRejectException(AirflowException):
    """The answer was Reject, and the task has `fail_on_reject`."""


class HITLOperator(BaseOperator):
    """Its result is the answer: `chosen_options`, `params_input`, and who gave it when."""

    template_fields: Sequence[str] = ("subject", "body")

    def __init__(
        self,
        *,
        subject: str,
        options: list[str],
        body: str | None = None,
        defaults: str | list[str] | None = None,
        multiple: bool = False,
        notifiers: Callbacks = None,
        assigned_users: Users = None,
        response_timeout: timedelta | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.subject = subject
        self.body = body
        self.options = options
        self.defaults = [defaults] if isinstance(defaults, str) else defaults
        self.multiple = multiple
        self.notifiers = callback_list("notifiers", notifiers)
        self.assigned_users = _users(assigned_users)
        self.response_timeout = optional(duration, "response_timeout", response_timeout)
        if self.execution_timeout and not self.response_timeout:
            # Before Airflow 3.3, that was how to limit the wait.
            self.response_timeout, self.execution_timeout = self.execution_timeout, None
        # Subclasses add to it, for Airflow's listeners.
        self.hitl_summary_extra: dict[str, Any] = {}
        self.validate_options()
        self.validate_params()
        self.validate_defaults()

    @property
    def serialized_params(self) -> dict[str, dict[str, Any]]:
        return {name: param.dump() for name, param in ParamsDict(self.params).items()}

    @property
    def hitl_summary(self) -> dict[str, Any]:
        asked = {name: getattr(self, name) for name in _SUMMARY}
        return asked | {
            "serialized_params": self.serialized_params or None,
            **self.hitl_summary_extra,
        }

    def validate_options(self) -> None:
        # A subclass may have its options come from another task, as a template field.
        if "options" not in self.template_fields:
            _check_options(self.options, self.defaults, self.multiple)

    def validate_params(self) -> None:
        """For a subclass's own rules about the form."""

    def validate_defaults(self) -> None:
        """For a subclass's own rules. `validate_options` has compared them with the options."""

    def validate_chosen_options(self, chosen_options: list[str]) -> None:
        """For a subclass's own rules. An answer that is no option has been refused already."""

    def validate_params_input(self, params_input: Mapping[str, Any]) -> None:
        """For a subclass's own rules. An answer that breaks a schema has been refused already."""

    def process_trigger_event_error(self, event: dict[str, Any]) -> None:
        raise HITLTimeoutError(event["error"])

    def execute(self, context: Context) -> Any:
        prompt = _prompt(
            self.subject,
            self.body,
            self.options,
            self.defaults,
            self.multiple,
            self.params,
            self.assigned_users,
            self.response_timeout,
        )
        for notifier in self.notifiers:
            notifier(context)
        self.defer(trigger=AnswerTrigger(prompt), method_name="execute_complete")

    def execute_complete(self, context: Context, event: dict[str, Any]) -> Any:
        if "error" in event:
            self.process_trigger_event_error(event)
        _take(event, self)
        self.validate_chosen_options(event["chosen_options"])
        self.validate_params_input(event["params_input"])
        return {name: event[name] for name in _RESULT}

    def generate_link_to_ui(
        self,
        *,
        task_instance: Any,
        base_url: str | None = None,
        options: str | list[str] | None = None,
        params_input: dict[str, Any] | None = None,
    ) -> str:
        """Opens the question in the console. `base_url` is Airflow's address, and is not used."""
        chosen = [options] if isinstance(options, str) else options or []
        if strangers := sorted(set(chosen) - set(self.options)):
            raise Invalid(f"{strangers[0]!r} is not one of the task's options.")
        if strangers := sorted(set(params_input or ()) - set(self.params)):
            raise Invalid(f"{strangers[0]!r} is not one of the task's params.")
        filled = [("_options", each) for each in chosen]
        filled += [("params_input", json.dumps(params_input))] if params_input else []
        return "&".join(filter(None, [task_instance.log_url, urlencode(filled)]))

    @staticmethod
    def generate_link_to_ui_from_context(*, context: Context, **filled: Any) -> str:
        if not isinstance(task := context["task"], HITLOperator):
            raise Invalid(f"Task {task.task_id} is no HITLOperator, so it has no such link.")
        return task.generate_link_to_ui(task_instance=context["ti"], **filled)


class ApprovalOperator(HITLOperator, SkipMixin):
    """Reject skips the tasks that follow, but for teardowns."""

    APPROVE = "Approve"
    REJECT = "Reject"

    def __init__(
        self,
        *,
        ignore_downstream_trigger_rules: bool = False,
        fail_on_reject: bool = False,
        **kwargs: Any,
    ) -> None:
        if fixed := sorted(kwargs.keys() & {"options", "multiple"}):
            raise Invalid(f"An ApprovalOperator takes no {fixed[0]}. Use a HITLOperator.")
        super().__init__(options=[self.APPROVE, self.REJECT], multiple=False, **kwargs)
        self.ignore_downstream_trigger_rules = ignore_downstream_trigger_rules
        self.fail_on_reject = fail_on_reject

    def execute_complete(self, context: Context, event: dict[str, Any]) -> Any:
        result = super().execute_complete(context, event)
        if result["chosen_options"] != [self.APPROVE]:
            if self.fail_on_reject:
                raise HITLRejectException("The answer was Reject.")
            everything = self.ignore_downstream_trigger_rules
            following = self.get_flat_relatives() if everything else self.downstream_list
            self.skip(context["ti"], [task for task in following if not task.is_teardown])
        return result


class HITLBranchOperator(HITLOperator, BranchMixIn):
    """Each option is the id of a task to follow, or `options_mapping` gives that id."""

    def __init__(self, *, options_mapping: dict[str, str] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.options_mapping = options_mapping or {}
        for option, task_id in self.options_mapping.items():
            if option not in self.options or not isinstance(task_id, str):
                raise Invalid(
                    f"options_mapping leads from options to task ids, not {option!r}: {task_id!r}."
                )

    def execute_complete(self, context: Context, event: dict[str, Any]) -> Any:
        chosen = super().execute_complete(context, event)["chosen_options"]
        return self.do_branch(context, [self.options_mapping.get(each, each) for each in chosen])


class HITLEntryOperator(HITLOperator):
    """A form, with the one option OK unless it is given others."""

    OK = "OK"

    def __init__(self, **kwargs: Any) -> None:
        if "options" not in kwargs:
            kwargs = {"options": [self.OK], "defaults": [self.OK], **kwargs}
        super().__init__(**kwargs)


def request_input(
    *,
    subject: str,
    options: list[str],
    body: str | None = None,
    defaults: str | list[str] | None = None,
    multiple: bool = False,
    params: Mapping[str, Any] | None = None,
    notifiers: Callbacks = None,
    assigned_users: Users = None,
    timeout: timedelta | None = None,
    key: str | None = None,
) -> InputResponse:
    """Ask from inside a task. Once there is an answer, the task runs again from its top.

    Each call then returns the answer to its `key`, which by default is the subject.
    """
    context, kept = get_current_context(), wait_context().kept
    answers: dict[str, Any] = kept.setdefault("answers", {})
    if (asked := kept.pop("asked", None)) is not None:
        answers[asked] = _take(reply_to(context["ti"]), context["task"])
    key = subject if key is None else key
    if key in answers:
        answer: InputResponse = answers[key]
        return answer
    defaults = [defaults] if isinstance(defaults, str) else defaults
    timeout = optional(duration, "timeout", timeout)
    users = _users(assigned_users)
    prompt = _prompt(subject, body, options, defaults, multiple, params or {}, users, timeout)
    for notifier in callback_list("notifiers", notifiers):
        notifier(context)
    kept["asked"] = key
    raise TaskWaiting(wait_for_answer(prompt))


def _take(event: dict[str, Any], task: BaseOperator) -> dict[str, Any]:
    if "error" in event:
        raise HITLTimeoutError(event["error"])
    by = event["responded_by_user"]
    task.log.info("%s: %s", f"{by['id']} chose" if by else "By default", event["chosen_options"])
    return event


def _users(given: Users) -> list[HITLUser]:
    users: Iterable[Any] = [given] if isinstance(given, Mapping | str) else given or []
    if not all(isinstance(each, Mapping) and {"id", "name"} <= each.keys() for each in users):
        raise Invalid('Each of assigned_users is a dict, as in {"id": "kim@x.org", "name": "Kim"}.')
    return list(users)


def _check_options(options: Any, defaults: list[str] | None, multiple: bool) -> None:
    is_list = isinstance(options, list | tuple)
    if not (is_list and options and all(isinstance(each, str) for each in options)):
        raise Invalid(f"options must be a list with at least one text, not {options!r:.80}.")
    if strangers := [each for each in defaults or () if each not in options]:
        raise Invalid(f"The default {strangers[0]!r} is not one of the options.")
    if defaults and len(defaults) > 1 and not multiple:
        raise Invalid("Several defaults need multiple=True.")


def _prompt(
    subject: object,
    body: object,
    options: list[str],
    defaults: list[str] | None,
    multiple: bool,
    params: Mapping[str, Any],
    users: Sequence[HITLUser],
    timeout: timedelta | None,
) -> Prompt:
    from tidegate.model.prompts import Prompt, Respondent  # The model is slow to import.

    _check_options(options, defaults, multiple)
    return Prompt(
        subject=masked(str(subject)),
        body=None if body is None else masked(str(body)),
        options=tuple(options),
        defaults=tuple(defaults) if defaults else None,
        multiple=bool(multiple),
        params=param_specs(params),
        assigned=tuple(Respondent(id=str(each["id"]), name=str(each["name"])) for each in users),
        timeout=timeout,
    )
