"""What those who have signed in to the hosted console may do."""

import re

import pytest

from tests.support.world import asset
from tidegate.model.manifest import AssetSpec


def signed_in(api, groups, email="Ana@example.com"):
    api.claims = {"sub": "1", "email": email} | ({"cognito:groups": groups} if groups else {})
    return api


def routes(api):
    for path, methods in api.get("/openapi.json")["paths"].items():
        for method in methods:
            yield method.upper(), re.sub(r"\{.+?\}", "1", path.removeprefix("/api/v2"))


def test_a_viewer_reads_and_may_take_no_action(api):
    actions = [(method, path) for method, path in routes(api) if method != "GET"]
    before = dict(api.stack.store.records)

    signed_in(api, "viewers")

    assert api.get("/dags")["total_entries"] == 3
    assert ("POST", "/assets/events") in actions
    for method, path in actions:
        status, reply = api.send(method, path, {})
        assert (status, "ana@example.com is a viewer" in reply["detail"]) == (403, True), path
    assert api.stack.store.records == before


@pytest.mark.parametrize("groups", [None, "eu-west-1_abc_SAML", "former-operators"])
def test_someone_with_no_role_gets_nothing_from_any_route(api, groups):
    every = [*routes(api), ("GET", "/openapi.json")]

    signed_in(api, groups)

    assert {api.send(method, path)[0] for method, path in every} == {403}


@pytest.mark.parametrize("groups", ["operators", "viewers,operators", "[operators viewers]"])
def test_an_operator_acts_and_is_recorded(api, groups):
    run = signed_in(api, groups).trigger()

    assert run["triggering_user_name"] == "user:ana@example.com"


@pytest.mark.parametrize(
    ("pattern", "email", "status"),
    [
        ("user:Ana@example.com", "ana@Example.com", 200),
        ("user:*@example.com", "ana@example.com", 200),
        ("*", "ana@example.com", 200),
        ("user:*@example.com", "ana@example.org", 403),
        ("arn:aws:iam::*:role/erp", "ana@example.com", 403),
        ("*:role/erp", "arn:aws:iam::123456789012:role/erp", 403),
    ],
)
def test_an_operator_must_be_among_an_assets_publishers(serve, pattern, email, status):
    api = serve(assets=(AssetSpec(ref=asset("orders"), publishers=(pattern,)),))

    signed_in(api, "operators", email)

    assert api.send("POST", "/assets/events", {"asset_name": "orders"})[0] == status
