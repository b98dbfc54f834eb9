"""The hosted console, through the emulator's Cognito, authorizer and gateway."""

import base64
import json
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.e2e.harness import running_dev, tidegate
from tests.support.browser import chromium, press, status, watched_page
from tidegate_cli.client.gateway import Gateway, Request

pytestmark = pytest.mark.slow

PASSWORD = "A-long-enough-passw0rd"
DAGS = """\
from airflow.sdk import DAG, Asset, task

with DAG("hello", schedule=Asset("ledger", publishers=["user:lee@example.com"])):

    @task
    def greet(ti):
        print("Hello from", ti.log_url)

    greet()
"""
ROUTES = [("GET", "/dags"), ("GET", "/version"), ("GET", "/nowhere"), ("POST", "/signals")]


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    project = tmp_path_factory.mktemp("hosted")
    (project / "dags").mkdir()
    (project / "dags/hello.py").write_text(DAGS)
    (project / "tidegate.toml").write_text('stack = "hosted"\n[console]\nhosted = true\n')
    with running_dev(project) as dev:
        dev.url = dev.stack.outputs["ConsoleUrl"]
        yield dev


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def users(dev, *words):
    done = tidegate("users", *words, "--json", "--project", dev.project)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@contextmanager
def signed_in(browser, dev, email, role, address=""):
    invitation = users(dev, "invite", email, "--role", role)
    with watched_page(browser, dev.stack.endpoint_url) as page:
        page.goto(invitation["url"] + address)
        page.get_by_label("Username").fill(email)
        page.get_by_label("Password").fill(invitation["temporary_password"])
        press(page, "Sign in")
        page.get_by_label("New password", exact=True).fill(PASSWORD)
        page.get_by_label("Confirm new password").fill(PASSWORD)
        press(page, "Update password")
        expect(page.get_by_role("button", name="Sign out")).to_contain_text(email)
        # The emulator's own pages have no icon.
        page.errors.clear()
        yield page


def tokens_of(page):
    return json.loads(page.evaluate("Object.values(localStorage).find((one) => one[0] === '{')"))


def age_token(page):
    page.evaluate(
        """() => {
          const name = Object.keys(localStorage).find((one) => one.startsWith("tokens"));
          localStorage[name] = JSON.stringify({ ...JSON.parse(localStorage[name]), until: 0 });
        }"""
    )


def answers(dev, token, routes=ROUTES, body=b"{}"):
    headers = {"Authorization": token} if token else {}
    gateway = Gateway(f"{dev.url}api/v2")
    return {gateway.send(Request(*route, headers, body)).status for route in routes}


def token_from(dev, pool, **client_options):
    """A real token of an operator of that pool."""
    cognito = dev.stack.client("cognito-idp")
    user = {"UserPoolId": pool, "Username": f"{time.monotonic_ns()}@example.com"}
    cognito.admin_create_user(**user, MessageAction="SUPPRESS")
    cognito.admin_set_user_password(**user, Password=PASSWORD, Permanent=True)
    cognito.admin_add_user_to_group(**user, GroupName="operators")
    client = cognito.create_user_pool_client(
        UserPoolId=pool,
        ClientName="test",
        ExplicitAuthFlows=["ALLOW_ADMIN_USER_PASSWORD_AUTH"],
        **client_options,
    )
    return cognito.admin_initiate_auth(
        UserPoolId=pool,
        ClientId=client["UserPoolClient"]["ClientId"],
        AuthFlow="ADMIN_USER_PASSWORD_AUTH",
        AuthParameters={"USERNAME": user["Username"], "PASSWORD": PASSWORD},
    )["AuthenticationResult"]["IdToken"]


def test_an_operator_signs_in_at_a_link_and_what_they_do_bears_their_name(browser, dev):
    with signed_in(browser, dev, "ana@example.com", "operator", "#/dags/hello") as page:
        assert page.url == f"{dev.url}#/dags/hello"
        press(page, "Trigger")
        press(page.get_by_role("dialog"), "Trigger")

        expect(status(page)).to_have_text("success")
        expect(page.get_by_role("region", name="Run")).to_contain_text("ana@example.com")
        expect(page.get_by_role("log")).to_contain_text(f"Hello from {dev.url}#/dags/hello/runs/")
        emitting = [("POST", "/assets/events")]
        assert answers(dev, tokens_of(page)["id"], emitting, b'{"asset_name": "ledger"}') == {403}


def test_a_viewer_reads_and_takes_no_action(browser, dev):
    with signed_in(browser, dev, "kim@example.com", "viewer", "#/dags/hello") as page:
        press(page, "Pause")

        expect(page.get_by_role("status")).to_contain_text("kim@example.com is a viewer")
        assert not dev.stack.api.get("/dags/hello")["is_paused"]
        assert [error for error in page.errors if "403" not in error] == []
        page.errors.clear()


def test_a_session_is_renewed_until_its_person_is_removed(browser, dev):
    with signed_in(browser, dev, "lee@example.com", "operator") as page:
        age_token(page)
        page.reload()
        expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
        assert tokens_of(page)["until"] > 0
        emitting = [("POST", "/assets/events")]
        assert answers(dev, tokens_of(page)["id"], emitting, b'{"asset_name": "ledger"}') == {200}

        users(dev, "remove", " Lee@example.com")
        age_token(page)

        expect(page.get_by_label("Username")).to_be_visible()
        assert "lee@example.com" not in str(users(dev, "list"))
        page.errors.clear()


def test_signing_out_forgets_the_tokens_and_a_planted_answer_signs_nobody_in(browser, dev):
    with signed_in(browser, dev, "sam@example.com", "viewer") as page:
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Username")).to_be_visible()
        assert page.evaluate("localStorage.length") == 0

        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{dev.url}?code=someone-elses&state=guessed")

        expect(page.get_by_label("Username")).to_be_visible()
        assert not [url for url in asked if url.endswith("/oauth2/token")]
        page.errors.clear()


def test_no_route_answers_without_a_current_token_of_the_stacks_own_pool(dev):
    cognito, own = dev.stack.client("cognito-idp"), dev.stack.outputs["UserPool"]
    other = cognito.create_user_pool(PoolName="other")["UserPool"]["Id"]
    cognito.create_group(UserPoolId=other, GroupName="operators")
    good = token_from(dev, own)
    head, claims, signature = good.split(".")
    longer = json.loads(base64.urlsafe_b64decode(f"{claims}==")) | {"exp": 2**33}
    forged = base64.urlsafe_b64encode(json.dumps(longer).encode()).decode().rstrip("=")
    brief = token_from(dev, own, IdTokenValidity=1, TokenValidityUnits={"IdToken": "seconds"})
    time.sleep(2)

    assert answers(dev, good, ROUTES[:2]) == {200}
    for token in (None, "Bearer x", f"{head}.{forged}.{signature}", brief, token_from(dev, other)):
        assert answers(dev, token) == {401}


def test_inviting_again_gives_a_new_password_and_keeps_or_changes_the_role(dev):
    first = users(dev, "invite", "Noa@Example.com", "--role", "operator")
    again = users(dev, "invite", "noa@example.com")
    assert again["role"] == "operator"
    assert again["temporary_password"] != first["temporary_password"]

    users(dev, "invite", "noa@example.com", "--role", "viewer")

    listed = [one for one in users(dev, "list")["users"] if one["email"] == "noa@example.com"]
    assert listed == [{"email": "noa@example.com", "role": "viewer", "has_signed_in": False}]
    unknown = tidegate("users", "remove", "nobody@example.com", "--project", dev.project)
    assert (unknown.returncode, "is not among the people" in unknown.stderr) == (1, True)
