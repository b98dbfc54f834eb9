"""`[console]`: where the console is, and who signs people in to it."""

from typing import Annotated

from pydantic import (
    AfterValidator,
    model_validator,
)

from tidegate.settings.values import Table, matching

_HttpsUrl = Annotated[str, matching(r"https://\S+", "an address that starts with https://")]
_ConsoleUrl = Annotated[
    str,
    AfterValidator(lambda url: url.strip().rstrip("/")),
    matching(r"https?://[^\s?#]{1,200}", "an address such as https://tidegate.example.com"),
]


class IdentityProvider(Table):
    """The team's own sign-in, by SAML or else by OpenID Connect."""

    metadata_url: _HttpsUrl | None = None
    issuer: _HttpsUrl | None = None
    client_id: str | None = None
    # In Secrets Manager.
    client_secret_name: str | None = None
    email_claim: str = "email"

    @model_validator(mode="after")
    def _one_protocol(self) -> "IdentityProvider":
        openid = (self.issuer, self.client_id, self.client_secret_name)
        if any(openid) if self.metadata_url else not all(openid):
            raise ValueError(
                "give either metadata_url, for SAML, or issuer, client_id and "
                "client_secret_name, for OpenID Connect"
            )
        return self


class Console(Table):
    hosted: bool = False
    # Where links lead, if not to the hosted console.
    url: _ConsoleUrl | None = None
    identity_provider: IdentityProvider | None = None

    @model_validator(mode="after")
    def _signs_in_only_where_hosted(self) -> "Console":
        if self.identity_provider and not self.hosted:
            raise ValueError("identity_provider needs hosted = true")
        return self
