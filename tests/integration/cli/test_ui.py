"""`tidegate ui --stack`, in front of a server that checks signatures as API Gateway does."""

import hashlib
import hmac
import json
import os
import re
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

from tidegate_cli.client.gateway import Reply
from tidegate_cli.serving.proxy import LoopbackServer

REGION = "eu-west-1"
STAGE = "/_aws/execute-api/abc123/live"
STACK = """\
<DescribeStacksResponse><DescribeStacksResult><Stacks><member><Outputs><member>
<Description>Tidegate ApiUrl</Description>
<OutputValue>https://abc123.execute-api.eu-west-1.amazonaws.com/live/</OutputValue>
</member></Outputs></member></Stacks></DescribeStacksResult></DescribeStacksResponse>"""


def signature(request, secret, scope, signed):
    """Signature Version 4 from its specification, so that botocore does not check itself."""
    path, _, query = request.target.partition("?")
    headers = {name.lower(): value for name, value in request.headers.items()}
    pairs = sorted(
        [quote(unquote(part), safe="") for part in pair.split("=")]
        for pair in query.split("&")
        if pair
    )
    canonical = [
        request.method,
        quote(path),
        "&".join(map("=".join, pairs)),
        *(f"{name}:{headers[name]}" for name in signed.split(";")),
        "",
        signed,
        hashlib.sha256(request.body).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for text in (
        *scope.split("/"),
        f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}",
    ):
        key = hmac.digest(key, text.encode(), "sha256")
    return key.hex()


class Account:
    def __init__(self, credentials_file):
        self.credentials_file = credentials_file
        self.logins = 0
        self.current = None

    def log_in(self):
        self.logins += 1
        self.current = key = f"ASIA{self.logins}"
        self.credentials_file.write_text(
            f"[default]\naws_access_key_id={key}\naws_secret_access_key=secret-{key}\n"
            f"aws_session_token=token-{key}\n"
        )

    def __call__(self, request):
        if not request.target.startswith(STAGE):
            return Reply(200, {}, STACK.encode())
        key, scope, signed, given = re.fullmatch(
            r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)",
            request.headers["Authorization"],
        ).groups()
        if key != self.current:
            return refusal("ExpiredTokenException")
        if (
            not scope.endswith(f"/{REGION}/execute-api/aws4_request")
            or request.headers["X-Amz-Security-Token"] != f"token-{key}"
            or given != signature(request, f"secret-{key}", scope, signed)
        ):
            return refusal("InvalidSignatureException")
        heard = {"target": request.target.removeprefix(STAGE), "body": request.body.decode()}
        return Reply(200, {}, json.dumps(heard).encode())


def refusal(kind):
    return Reply(403, {"x-amzn-ErrorType": kind}, json.dumps({"message": kind}).encode())


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    account = Account(tmp_path_factory.mktemp("aws") / "credentials")
    account.log_in()
    with LoopbackServer(0) as server, server.serving(account):
        account.url = server.url
        yield account


def start_ui(account):
    environment = {
        "PYTHONUNBUFFERED": "1",
        "AWS_ENDPOINT_URL": account.url,
        "AWS_REGION": REGION,
        "AWS_SHARED_CREDENTIALS_FILE": str(account.credentials_file),
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = [Path(sys.executable).with_name("tidegate"), "ui", "--stack", "Shop", "--port", "0"]
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


@pytest.fixture(scope="module")
def ask(account):
    with start_ui(account) as ui:
        link = next(line for line in ui.stdout if "?token=" in line)
        port, token = re.search(r":(\d+)/\?token=(\S+)", link).groups()

        def ask(method, target, body=None):
            connection = HTTPConnection("127.0.0.1", int(port))
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            connection.request(method, target, body, headers)
            reply = connection.getresponse()
            content = json.loads(reply.read())
            connection.close()
            return reply.status, content

        yield ask
        ui.terminate()


@pytest.mark.parametrize(
    ("method", "target", "body"),
    [
        ("GET", "/api/v2/dags/~/dagRuns?state=queued&limit=5&state=failed", ""),
        ("GET", "/api/v2/dags/a/dagRuns/manual__2026-01-31T09%3A00%3A00%2B00%3A00", ""),
        ("GET", "/api/v2/assets?uri_pattern=s3%3A%2F%2F%EB%A7%A4%EC%B6%9C%20%2B%25&tag=", ""),
        ("POST", "/api/v2/assets/events", '{"extra": {"매출": 2.0}}'),
    ],
)
def test_a_request_reaches_the_api_with_a_valid_signature(ask, method, target, body):
    assert ask(method, target, body.encode()) == (200, {"target": target, "body": body})


def test_expired_credentials_are_named_and_a_new_login_is_taken_up(ask, account):
    account.current = None
    status, refused = ask("GET", "/api/v2/dags")
    assert (status, refused["detail"]) == (403, "Your AWS credentials have expired: log in again.")

    account.log_in()

    assert ask("GET", "/api/v2/dags")[0] == 200


def test_with_expired_credentials_it_does_not_start(account):
    account.current = None
    with start_ui(account) as ui:
        said = ui.stdout.read()
    account.log_in()

    assert ui.returncode == 1
    assert said.endswith("Your AWS credentials have expired: log in again.\n")
