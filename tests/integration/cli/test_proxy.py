import http.client
import json

import pytest

from tidegate import limits
from tidegate.errors import NotFound, Refused
from tidegate_cli.client.api import Api, route
from tidegate_cli.client.aws import Aws
from tidegate_cli.client.gateway import Gateway, Reply, reachable_url
from tidegate_cli.serving.proxy import LoopbackServer, forward_to, problem


@pytest.fixture
def received():
    return []


@pytest.fixture
def proxy(received):
    """The proxy, in front of a server that stands where API Gateway would."""

    def api_gateway(request):
        received.append(request)
        if "missing" in request.target:
            return problem(404, "There is no DAG named 'missing'.")
        return Reply(200, {"Content-Type": "application/json", "Set-Cookie": "a=b"}, b'{"ok": 1}')

    with LoopbackServer(0) as behind, behind.serving(api_gateway), LoopbackServer(0) as server:
        gateway = Gateway(f"{behind.url}/stage/", Aws.emulated(behind.url).session)
        with server.serving(forward_to(gateway)):
            yield server


def send(server, method, target, headers=None, body=None):
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
    connection.request(method, target, body, headers or {})
    reply = connection.getresponse()
    content = json.loads(reply.read())
    connection.close()
    return reply.status, content


def test_a_request_is_signed_and_the_callers_token_stays_behind(proxy, received):
    headers = {"Authorization": "Bearer anything", "Cookie": "secret=1"}

    assert send(proxy, "POST", "/api/v2/dags", headers, b"{}") == (200, {"ok": 1})

    [request] = received
    assert (request.method, request.target, request.body) == ("POST", "/stage/api/v2/dags", b"{}")
    assert request.headers["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=test/")
    assert "Cookie" not in request.headers


def test_the_path_keeps_its_encoding_and_the_query_its_meaning(proxy, received):
    Api(Gateway(proxy.url)).get(route("runs", "a/b+c 100%"), uri="s3://b/x y+z", unset=None)

    assert received[0].target == (
        "/stage/api/v2/runs/a%2Fb%2Bc%20100%25?uri=s3%3A%2F%2Fb%2Fx%20y%2Bz"
    )


@pytest.mark.parametrize(
    ("target", "headers", "status"),
    [
        ("/api/v2/dags", {"Host": "other.invalid"}, 403),
        ("/api/v2/dags", {"Origin": "https://other.invalid"}, 403),
        ("/api/v2/dags", {"Origin": "http://127.0.0.1:1"}, 403),
        ("/api/v2/dags", {"Origin": "null"}, 403),
        ("/api/%2E%2E/other", {}, 400),
        ("/api/v2/dags", {"Content-Length": "many"}, 411),
        ("/api/v2/dags", {"Content-Length": str(limits.REQUEST_BYTES + 1)}, 413),
    ],
)
def test_a_foreign_or_malformed_request_is_not_forwarded(proxy, received, target, headers, status):
    assert send(proxy, "POST", target, headers)[0] == status
    assert received == []


def test_the_servers_own_pages_may_call_it(proxy):
    own = f"localhost:{proxy.server_port}"

    assert send(proxy, "GET", "/api/v2/dags", {"Host": own, "Origin": f"http://{own}"})[0] == 200


def test_the_client_raises_the_sentence_of_the_api(proxy):
    with pytest.raises(NotFound, match=r"^There is no DAG named 'missing'\.$"):
        Api(Gateway(proxy.url)).get("/dags/missing")


def test_a_port_in_use_is_refused_with_the_way_out(proxy):
    with pytest.raises(Refused, match="--port 0"):
        LoopbackServer(proxy.server_port)


def test_only_an_emulated_stack_has_its_api_on_the_endpoint():
    output = "https://ab12.execute-api.eu-west-1.amazonaws.com/api/"

    assert reachable_url(output, "https://cloudformation.eu-west-1.amazonaws.com") == output
    assert (
        reachable_url(output, "http://127.0.0.1:4566")
        == "http://127.0.0.1:4566/_aws/execute-api/ab12/api/"
    )
