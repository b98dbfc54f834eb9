"""No test can reach a real AWS account, unless `--aws-account` names one.

Otherwise this process and all that it starts have only made-up credentials, and this process can
connect only to loopback.
"""

import os
import re
import sys
from argparse import ArgumentTypeError
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tidegate_cli.local import sandbox

TESTS = Path(__file__).parent
LOOPBACK = {"127.0.0.1", "::1", "localhost"}
# These need no `tidegate dev`, no file of this machine and no bucket but the stack's own, and stay
# within a new account's concurrency.
FIT_FOR_AN_ACCOUNT = {
    TESTS / "e2e" / f"test_{topic}.py"
    for topic in ("conditions", "crashes", "example", "faults", "graphs")
}


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host is not None and host not in LOOPBACK:
        raise RuntimeError(f"A test tried to reach {host}.")


def loopback_url(text):
    address = urlsplit(text)
    if address.scheme not in ("http", "https") or address.hostname not in LOOPBACK:
        raise ArgumentTypeError(f"{text!r} is not on loopback, as http://127.0.0.1:4566 is")
    return text.rstrip("/")


def account_id(text):
    if not re.fullmatch(r"[0-9]{12}", text):
        raise ArgumentTypeError(f"{text!r} is not an account's twelve digits")
    return text


def pytest_addoption(parser):
    group = parser.getgroup("tidegate", "where the end-to-end tests deploy")
    group.addoption(
        "--endpoint-url",
        type=loopback_url,
        metavar="URL",
        help="to an empty emulator that you run on loopback",
    )
    group.addoption(
        "--aws-account",
        type=account_id,
        metavar="ID",
        help="with the CDK and your credentials, to this real account; or, with --endpoint-url, "
        "to this account of the emulator",
    )


def pytest_configure(config):
    os.environ.pop("TIDEGATE_STAGE", None)
    if config.getoption("aws_account") and not config.getoption("endpoint_url"):
        return
    # No endpoint is set, because moto recognizes a call by AWS's own host names.
    sandbox.seal(os.environ, endpoint_url=None)
    sys.addaudithook(refuse_other_hosts)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    # A folder's tests share what is slow to start, so one process runs them all. Slow tests share
    # only within a file.
    for item in items:
        path = item.path.relative_to(TESTS)
        group = path.as_posix() if item.get_closest_marker("slow") else path.parts[0]
        item.add_marker(pytest.mark.xdist_group(group))

    def fits(item):
        needs = item.fixturenames
        return item.path in FIT_FOR_AN_ACCOUNT and "stack" in needs and "dev" not in needs

    if config.getoption("aws_account"):
        config.hook.pytest_deselected(items=[item for item in items if not fits(item)])
        items[:] = filter(fits, items)
