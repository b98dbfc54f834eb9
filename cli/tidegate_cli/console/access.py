"""Keeps a site that acts with the user's credentials to whoever has its token."""

from secrets import compare_digest
from urllib.parse import parse_qs

from tidegate_cli.client.gateway import Reply, Request
from tidegate_cli.serving.proxy import Site, problem

_REFUSAL = (
    "Open the link that `tidegate ui` printed, or send its token as 'Authorization: Bearer TOKEN'."
)


def link(url: str, token: str) -> str:
    return f"{url}/?token={token}"


def requiring(token: str, port: int, site: Site) -> Site:
    """The token comes as a bearer token, or in the cookie that its link sets."""
    # A browser shares cookies among a host's ports, and two stacks may be open at once.
    cookie = f"tidegate-{port}"

    def among(offered: list[str]) -> bool:
        return any(compare_digest(one.encode(), token.encode()) for one in offered)

    def guarded(request: Request) -> Reply:
        path, _, query = request.target.partition("?")
        if path == "/" and among(parse_qs(query).get("token", [])):
            # The redirect takes the token out of the address, which can then be shared.
            keep = f"{cookie}={token}; Path=/; HttpOnly; SameSite=Lax"
            return Reply(303, {"Location": "/", "Set-Cookie": keep}, b"")
        if among(_offered(request, cookie)):
            return site(request)
        refusal = problem(401, _REFUSAL)
        return Reply(401, {**refusal.headers, "WWW-Authenticate": "Bearer"}, refusal.body)

    return guarded


def _offered(request: Request, cookie: str) -> list[str]:
    headers = {name.lower(): value for name, value in request.headers.items()}
    # `http.cookies` gives up at the first odd cookie, and other local servers leave such.
    pairs = (pair.strip().partition("=") for pair in headers.get("cookie", "").split(";"))
    offered = [value for name, _, value in pairs if name == cookie]
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    return [*offered, bearer.strip()] if scheme.lower() == "bearer" else offered
