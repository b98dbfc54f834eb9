"""No test can reach a real AWS account.

This process and all that it starts have only made-up credentials, and this process can connect
only to loopback.
"""

import os
import sys

from tidegate_cli.local import sandbox

LOOPBACK = {"127.0.0.1", "::1", "localhost"}


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host is not None and host not in LOOPBACK:
        raise RuntimeError(f"A test tried to reach {host}.")


def pytest_configure():
    # No endpoint is set, because moto recognizes a call by AWS's own host names.
    sandbox.seal(os.environ, endpoint_url=None)
    os.environ.pop("TIDEGATE_STAGE", None)
    sys.addaudithook(refuse_other_hosts)
