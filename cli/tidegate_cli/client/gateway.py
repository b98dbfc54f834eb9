"""HTTP requests to a stack's API, signed where they go straight to its API Gateway."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import BotoCoreError, ClientError
from botocore.httpsession import URLLib3Session
from botocore.utils import get_environ_proxies

from tidegate.errors import TidegateError
from tidegate_cli.client.aws import Aws, DeployedStack

# API Gateway gives up after 29 seconds, and its answer says more than a time-out here would.
_TIMEOUT_SECONDS = 60
_AWS_DOMAINS = (".amazonaws.com", ".amazonaws.com.cn", ".amazonaws.eu", ".api.aws")


class Unreachable(TidegateError):
    """The API gave no answer."""


class Expired(TidegateError):
    """The credentials that sign the requests are no longer good."""


@dataclass(frozen=True)
class Request:
    method: str
    # The path and the query, percent-encoded.
    target: str
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes


class Gateway:
    def __init__(
        self, url: str, signer: Any = None, renew: Callable[[], Any] | None = None
    ) -> None:
        """`signer` is the boto3 session that signs each request. `renew` makes the next one."""
        self.url = url.rstrip("/")
        self._signer, self._renew = signer, renew
        proxies = get_environ_proxies(url) if url.startswith("https:") else {}
        self._http = URLLib3Session(proxies=proxies, timeout=_TIMEOUT_SECONDS)

    @classmethod
    def of_stack(
        cls, aws: Aws, stack: DeployedStack, renew: Callable[[], Any] | None = None
    ) -> "Gateway":
        endpoint_url = aws.client("cloudformation").meta.endpoint_url
        return cls(reachable_url(stack.outputs["ApiUrl"], endpoint_url), aws.session, renew)

    def send(self, request: Request) -> Reply:
        try:
            return self._send(request)
        except Expired:
            if not self._renew:
                raise
        # A session keeps the keys that it read, and the user may have logged in again since.
        self._signer = self._renew()
        return self._send(request)

    def _send(self, request: Request) -> Reply:
        path, _, query = request.target.partition("?")
        # A signature covers the query in this one spelling: %20 for a space, %3A for a colon.
        query = urlencode(parse_qsl(query, keep_blank_values=True), quote_via=quote)
        url = f"{self.url}{path}{'?' if query else ''}{query}"
        outgoing = AWSRequest(request.method, url, dict(request.headers), request.body)
        if self._signer:
            self._sign(outgoing)
        try:
            reply = self._http.send(outgoing.prepare())
            answer = Reply(reply.status_code, dict(reply.headers), reply.content)
        except BotoCoreError as error:
            raise Unreachable(f"The API did not answer: {error}") from None
        if reply.headers.get("x-amzn-ErrorType", "").startswith("ExpiredToken"):
            raise Expired("Your AWS credentials have expired: log in again.")
        return answer

    def _sign(self, request: AWSRequest) -> None:
        try:
            credentials = self._signer.get_credentials()
            keys = credentials and credentials.get_frozen_credentials()
            SigV4Auth(keys, "execute-api", self._signer.region_name).add_auth(request)
        # botocore raises RuntimeError when a refresh gives keys that have expired too.
        except (BotoCoreError, ClientError, RuntimeError) as error:
            raise Expired(
                f"Your AWS credentials cannot be renewed: log in again. {error}"
            ) from None


def reachable_url(api_url: str, endpoint_url: str) -> str:
    """An emulated stack's output names AWS's host, but its API is served by the emulator."""
    if (urlsplit(endpoint_url).hostname or "").endswith(_AWS_DOMAINS):
        return api_url
    api = urlsplit(api_url)
    api_id = api.netloc.partition(".")[0]
    return f"{endpoint_url.rstrip('/')}/_aws/execute-api/{api_id}{api.path}"
