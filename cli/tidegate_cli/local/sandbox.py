"""An environment in which no AWS client, in this process or a child, can reach a real account."""

import os
from collections.abc import MutableMapping

from tidegate_cli.client.aws import LOCAL_KEY, LOCAL_REGION


def seal(environment: MutableMapping[str, str], endpoint_url: str | None) -> None:
    for name in [name for name in environment if name.startswith(("AWS_", "CDK_DEFAULT_"))]:
        del environment[name]
    unproxied = environment.get("no_proxy") or environment.get("NO_PROXY")
    unproxied = ",".join(filter(None, [unproxied, "127.0.0.1", "localhost"]))
    environment.update(
        AWS_ACCESS_KEY_ID=LOCAL_KEY,
        AWS_SECRET_ACCESS_KEY=LOCAL_KEY,
        AWS_REGION=LOCAL_REGION,
        AWS_DEFAULT_REGION=LOCAL_REGION,
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        NO_PROXY=unproxied,
        no_proxy=unproxied,
    )
    if endpoint_url:
        environment["AWS_ENDPOINT_URL"] = endpoint_url
