"""What `[console]` adds to the stack."""

import pytest


@pytest.fixture(scope="module")
def client(full_stack):
    return full_stack.one("Cognito::UserPoolClient")


def test_by_default_nothing_is_hosted(stack):
    assert stack.all("Cognito::UserPool") == {}
    assert "ConsoleUrl" not in stack.outputs


def test_only_the_files_are_open_and_the_iam_route_stays_as_it_is(stack, full_stack):
    methods = full_stack.all("ApiGateway::Method")
    guards = sorted(
        (each["AuthorizationType"], each["HttpMethod"], "<ControlApi>" in str(each["Integration"]))
        for each in methods.values()
    )

    assert guards == [
        ("AWS_IAM", "ANY", True),
        ("COGNITO_USER_POOLS", "ANY", True),
        ("NONE", "GET", False),
        ("NONE", "GET", False),
    ]
    assert stack.all("ApiGateway::Method").items() <= methods.items()
    assert full_stack.one("ApiGateway::Authorizer")["ProviderARNs"] == ["<ConsolePeople>"]


def test_the_function_that_anyone_can_call_may_only_log(full_stack):
    allowed = full_stack.allowed(full_stack.functions["console"]["Role"])

    assert {action.partition(":")[0] for action in allowed} == {"logs"}


def test_nobody_signs_up_and_the_only_way_in_is_the_authorization_code(full_stack, client):
    pool = full_stack.one("Cognito::UserPool")

    assert pool["AdminCreateUserConfig"]["AllowAdminCreateUserOnly"] is True
    assert client["AllowedOAuthFlows"] == ["code"]
    assert client["AllowedOAuthScopes"] == ["openid", "email"]
    assert client["ExplicitAuthFlows"] == ["ALLOW_REFRESH_TOKEN_AUTH"]
    assert client["CallbackURLs"] == [full_stack.outputs["ConsoleUrl"]]


def test_an_identity_provider_replaces_passwords_and_its_secret_stays_out(full_stack, client):
    [(name, provider)] = full_stack.all("Cognito::UserPoolIdentityProvider").items()

    assert client["SupportedIdentityProviders"] == [name]
    secret = provider["ProviderDetails"]["client_secret"]
    assert secret.startswith("{{resolve:secretsmanager:shop/console:")


def test_workers_and_the_scheduler_know_where_links_lead(full_stack):
    for name in ("worker-default", "scheduler", "runner"):
        variables = full_stack.functions[name]["Environment"]["Variables"]
        assert f"{variables['TIDEGATE_CONSOLE_URL']}/" == full_stack.outputs["ConsoleUrl"]
