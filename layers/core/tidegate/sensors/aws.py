"""Sensors for keys in S3, and for a job in any other AWS service."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from tidegate.errors import Invalid
from tidegate.sdk.context import Context
from tidegate.sdk.exceptions import AirflowFailException
from tidegate.sdk.waits.context import wait_context
from tidegate.sdk.waits.wait import Wait
from tidegate.sensors.base import (
    DONE,
    BaseSensorOperator,
    PokeReturnValue,
    WokenSensor,
    context_for,
)
from tidegate.triggers.s3_keys import (
    WantedKey,
    check_connection,
    wait_for_keys,
    wanted_keys,
)


class S3KeySensor(WokenSensor):
    """Done once every key exists, and `check_fn` accepts the list of what was found."""

    template_fields: Sequence[str] = ("bucket_key", "bucket_name")

    def __init__(
        self,
        *,
        bucket_key: str | Sequence[str],
        bucket_name: str | None = None,
        wildcard_match: bool = False,
        use_regex: bool = False,
        check_fn: Callable[..., bool] | None = None,
        metadata_keys: Sequence[str] | None = None,
        aws_conn_id: str | None = "aws_default",
        region_name: str | None = None,
        verify: bool | str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_connection(aws_conn_id)
        self.bucket_key = bucket_key
        self.bucket_name = bucket_name
        self.wildcard_match = wildcard_match
        self.use_regex = use_regex
        self.check_fn = check_fn
        self.metadata_keys = list(metadata_keys or ("Size", "Key"))
        self.region_name = region_name
        self.verify = verify

    def look(self, context: Context) -> PokeReturnValue | Wait:
        s3 = wait_context().aws("s3", region_name=self.region_name, verify=self.verify)
        keys = wanted_keys(self.bucket_name, self.bucket_key, self.wildcard_match, self.use_regex)
        unmet = [key for key in keys if not self._is_met(key, s3, context)]
        return wait_for_keys(unmet) if unmet else DONE

    def _is_met(self, key: WantedKey, s3: Any, context: Context) -> bool:
        if not self.check_fn:
            return next(key.objects(s3), None) is not None
        files = [self._metadata(key, listed, s3) for listed in key.objects(s3)]
        return bool(files and self.check_fn(files, **context_for(self.check_fn, context)))

    def _metadata(self, key: WantedKey, listed: dict[str, Any], s3: Any) -> dict[str, Any]:
        if listed.keys() < {*listed, *self.metadata_keys}:
            listed = listed | s3.head_object(Bucket=key.real_bucket, Key=listed["Key"])
        names = listed if "*" in self.metadata_keys else self.metadata_keys
        return {name: listed.get(name) for name in names}


class AwsSensor(BaseSensorOperator):
    """Polls a boto3 `call`, and compares what the JMESPath `query` finds in its answer.

    Or it makes one attempt of a boto3 `waiter` with each poke. It returns the state found.
    """

    template_fields: Sequence[str] = ("arguments",)

    def __init__(
        self,
        *,
        service: str,
        arguments: Mapping[str, Any] | None = None,
        call: str | None = None,
        query: str | None = None,
        success: Any = None,
        failure: Any = (),
        waiter: str | None = None,
        region_name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        given = [bool(call), bool(query), success is not None]
        if any(given) or failure if waiter else not all(given):
            raise Invalid("AwsSensor takes either waiter=, or call= with query= and success=.")
        if query:
            _check_query(query)
        self.service = service
        self.arguments = arguments or {}
        self.call = call
        self.query = query
        self.success = _states(success)
        self.failure = _states(failure)
        self.waiter = waiter
        self.region_name = region_name

    def poke(self, context: Context) -> bool | PokeReturnValue:
        import jmespath

        client = wait_context().aws(self.service, region_name=self.region_name)
        if self.waiter:
            return self._waiter_is_done(client.get_waiter(self.waiter))
        if self.call not in client.meta.method_to_api_mapping:
            raise Invalid(f"boto3's {self.service} client has no call {self.call!r}.")
        state = jmespath.search(str(self.query), getattr(client, str(self.call))(**self.arguments))
        self.log.info("%s is %r", self.query, state)
        if state in self.failure:
            raise AirflowFailException(f"{self.query} of {self.service} {self.call} is {state!r}.")
        return PokeReturnValue(state in self.success, state)

    def _waiter_is_done(self, waiter: Any) -> bool:
        from botocore.exceptions import WaiterError

        try:
            waiter.wait(**self.arguments, WaiterConfig={"MaxAttempts": 1})
        except WaiterError as error:
            # The reason is all that tells a waiter's endings apart.
            reason = str(error.kwargs["reason"])
            if reason.startswith("Max attempts exceeded"):
                return False
            if "terminal failure state" in reason:
                raise AirflowFailException(str(error)) from None
            raise
        return True

    def _waiting_for(self) -> str:
        if self.waiter:
            return f"the {self.service} waiter {self.waiter}"
        return f"{self.query} of {self.service} {self.call} to be one of {self.success}"


def _states(given: object) -> list[Any]:
    return list(given) if isinstance(given, Collection) and not isinstance(given, str) else [given]


def _check_query(query: str) -> None:
    import jmespath

    try:
        jmespath.compile(query)
    except ValueError:
        raise Invalid(f"query must be JMESPath, such as 'JobRun.JobRunState': {query!r}") from None
