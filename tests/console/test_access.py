import json
from http.client import HTTPConnection

import pytest
from playwright.sync_api import expect

from tests.support.browser import watched_page
from tidegate_cli.client.gateway import Reply
from tidegate_cli.console import access
from tidegate_cli.console.site import with_console
from tidegate_cli.serving.proxy import LoopbackServer

TOKEN = "the-token"


@pytest.fixture(scope="module")
def guarded():
    def api(request):
        body = {"backfills": [], "total_entries": 0, "target": request.target}
        return Reply(200, {}, json.dumps(body).encode())

    with LoopbackServer(0) as server:
        site = access.requiring(TOKEN, server.server_port, with_console(api))
        with server.serving(site):
            yield server


def ask(server, target, **headers):
    connection = HTTPConnection("127.0.0.1", server.server_port)
    connection.request("GET", target, headers=headers)
    reply = connection.getresponse()
    reply.body = reply.read()
    connection.close()
    return reply


@pytest.mark.parametrize(
    "target", ["/", "/?token=", "/?token=%C3%A9", f"/api/v2/dags?token={TOKEN}"]
)
@pytest.mark.parametrize("offered", ["", "Bearer", "Bearer wrong", "Bearer é", f"Basic {TOKEN}"])
def test_without_the_token_nothing_is_served(guarded, target, offered):
    reply = ask(guarded, target, Authorization=offered)

    assert reply.status == 401
    assert b"Open the link that `tidegate ui` printed" in reply.body


def test_the_token_is_taken_as_a_bearer_token_or_as_a_cookie_among_odd_ones(guarded):
    cookies = f'other={{"a": 1}}; tidegate-{guarded.server_port}={TOKEN}'

    assert ask(guarded, "/api/v2/dags", authorization=f"bearer {TOKEN}").status == 200
    assert ask(guarded, "/api/v2/dags", Cookie=cookies).status == 200


@pytest.mark.parametrize("header", [{"Host": "shop.example"}, {"Origin": "http://127.0.0.1:1"}])
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(guarded, header):
    assert ask(guarded, "/", Authorization=f"Bearer {TOKEN}", **header).status == 403


def test_only_the_consoles_own_files_are_served_and_under_a_strict_policy(guarded):
    bearer = {"Authorization": f"Bearer {TOKEN}"}

    assert "default-src 'none'" in ask(guarded, "/", **bearer).headers["Content-Security-Policy"]
    handed_on = json.loads(ask(guarded, "/static/../site.py", **bearer).body)
    assert handed_on["target"] == "/static/../site.py"


def test_the_link_opens_the_console_and_leaves_the_token_out_of_the_address(browser, guarded):
    with watched_page(browser, guarded.url) as page:
        page.goto(access.link(guarded.url, TOKEN) + "#/backfills")

        expect(page.get_by_role("heading")).to_have_text("Backfills")
        assert page.url == f"{guarded.url}/#/backfills"
        assert page.evaluate("document.cookie") == ""
