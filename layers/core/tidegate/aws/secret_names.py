"""The names of a stack's variables and connections. Neither call can return a value."""

from collections.abc import Callable, Iterator
from typing import Any

from tidegate.model.secret_names import KeptName, Kind, Place, Prefixes


class AwsSecretNames:
    def __init__(self, prefixes: Prefixes, client: Callable[[str], Any]) -> None:
        self._prefixes, self._client = prefixes, client

    def listed(self, kind: Kind) -> Iterator[KeptName]:
        for place in self._prefixes.read(kind):
            for entry in self._entries(place):
                if entry["Name"].startswith(place.folder):
                    yield KeptName(
                        name=place.key_of(entry["Name"]),
                        kept_in=place.service,
                        updated_at=entry.get("LastModifiedDate") or entry.get("LastChangedDate"),
                    )

    def _entries(self, place: Place) -> Any:
        if place.service == "Secrets Manager":
            secrets = self._client("secretsmanager").get_paginator("list_secrets")
            named = {"Key": "name", "Values": [place.folder]}
            return secrets.paginate(Filters=[named]).search("SecretList[]")
        parameters = self._client("ssm").get_paginator("describe_parameters")
        under = {"Key": "Name", "Option": "BeginsWith", "Values": [place.folder]}
        return parameters.paginate(ParameterFilters=[under], MaxResults=50).search("Parameters[]")
