"""The console in Chromium, over the real API and a stack in memory."""

import pytest

pytest.register_assert_rewrite("tests.support.browser")

from tests.console import stacks  # noqa: E402
from tests.support.browser import chromium, watched_page  # noqa: E402
from tidegate_cli.console.site import with_console  # noqa: E402
from tidegate_cli.serving.proxy import LoopbackServer, problem  # noqa: E402


# Playwright's event loop holds this thread while it is open, so it must not outlive its module.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def _shop():
    return stacks.shop()


@pytest.fixture
def shop(_shop, server):
    """Tests that change it each choose a DAG or an event of their own."""
    server.site = with_console(_shop)
    return _shop


@pytest.fixture(scope="module")
def _workshop():
    return stacks.workshop()


@pytest.fixture
def workshop(_workshop, server):
    """A second project, served to a person who has signed in."""
    server.site = with_console(_workshop)
    return _workshop


@pytest.fixture
def server():
    with LoopbackServer(0) as server, server.serving(lambda _: problem(503, "No stack is served.")):
        yield server


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.url, timezone_id="Asia/Seoul") as page:
        yield page
