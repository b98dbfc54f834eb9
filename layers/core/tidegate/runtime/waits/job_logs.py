"""Lets Amazon's triggers for ECS and Glue go on in a job's log where the last slice stopped.

They keep their place in a local variable, so each slice would copy the whole log again.
"""

from inspect import signature
from typing import Any

from tidegate.sdk.waits.trigger import BaseTrigger

_METHOD, _TOKEN = "_forward_logs", "next_token"


def resume_job_logs(trigger: BaseTrigger, tokens: dict[str, str]) -> None:
    """`tokens` has CloudWatch's token for each log, and is kept up to date as the trigger runs."""
    forward = getattr(trigger, _METHOD, None)
    if not forward or _TOKEN not in signature(forward).parameters:
        return

    async def resuming(*args: Any, **kwargs: Any) -> Any:
        given = signature(forward).bind(*args, **kwargs).arguments
        log = " ".join(v for name, v in given.items() if name != _TOKEN and isinstance(v, str))
        if token := await forward(**given | {_TOKEN: tokens.get(log)}):
            tokens[log] = token
        return token

    setattr(trigger, _METHOD, resuming)
